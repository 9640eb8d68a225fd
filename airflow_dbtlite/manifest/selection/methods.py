"""dbt's selector methods: which nodes `method:value` names."""

from __future__ import annotations

import glob
import os
from collections.abc import Callable, Iterable, Mapping
from fnmatch import fnmatchcase
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, Any, get_args

from airflow_dbtlite.errors import CompileError, did_you_mean
from airflow_dbtlite.manifest.nodes import Node, ResourceType, Version

if TYPE_CHECKING:
    from airflow_dbtlite.manifest.store import Manifest

Predicate = Callable[[Node], bool]
ByState = Callable[[str, str], Predicate]  # for a method of NEEDS_STATE, and its value
BY_NAME = ("source", "exposure", "metric", "semantic_model", "saved_query", "unit_test")
CONFIGURABLE = ("model", "seed", "snapshot", "test", "analysis", "operation", "source", "function")
NEEDS_STATE = ("state", "result", "source_status")

# The methods that hold a pattern against some labels of each node.
LABELS: dict[str, Callable[[Node], Iterable[str]]] = {
    "tag": lambda node: node.tags,
    "package": lambda node: [node.package_name],
    "file": lambda node: [(path := PurePosixPath(node.original_file_path)).name, path.stem],
    "group": lambda node: [node.group] if node.group else [],
    "test_name": lambda node: (
        [node.generic_test.name] if node.generic_test else [node.name] * (node.resource_type == "unit_test")
    ),
}
# The methods that take one of a fixed set of words.
CHOICES: dict[str, dict[str, Predicate]] = {
    "test_type": {
        "data": lambda node: node.resource_type == "test",
        "unit": lambda node: node.resource_type == "unit_test",
        "generic": lambda node: node.generic_test is not None,
        "schema": lambda node: node.generic_test is not None,
        "singular": lambda node: node.resource_type == "test" and node.generic_test is None,
    },
    "version": {
        "latest": lambda node: _against_latest(node) == 0,
        "prerelease": lambda node: _against_latest(node) == 1,
        "old": lambda node: _against_latest(node) == -1,
        "none": lambda node: node.resource_type == "model" and node.version is None,
    },
}
METHODS = (
    "fqn",
    "selector",
    "path",
    "config",
    "resource_type",
    "access",
    *LABELS,
    *CHOICES,
    *BY_NAME,
    *NEEDS_STATE,
    "function",
)


def check_method(method: str) -> None:
    name = method.partition(".")[0]
    if name not in METHODS:
        hint = did_you_mean(name, METHODS, f"There are: {', '.join(sorted(METHODS))}.")
        raise CompileError(f"'{name}' is not a selector method.{hint}")


class Methods:
    """Finds the nodes of a manifest that one `method:value` matches."""

    def __init__(
        self, manifest: Manifest, nodes: Mapping[str, Node], by_state: ByState | None = None
    ) -> None:
        self._manifest, self._by_state = manifest, by_state
        self._nodes = [node for node in nodes.values() if node.resource_type != "group"]

    def match(self, method: str, value: str) -> set[str]:
        matches = self._predicate(method, value)
        return {node.unique_id for node in self._nodes if matches(node)}

    def hint(self, method: str, value: str) -> str:
        """Return a sentence on why a criterion matches nothing, or nothing if it does match."""
        if method in NEEDS_STATE or self.match(method, value):
            return ""
        if any(map(self._predicate(method, value), self._manifest.disabled())):
            return " What it names is disabled."
        return did_you_mean(value, {name for node in self._nodes for name in _known_values(method, node)})

    def _predicate(self, method: str, value: str) -> Predicate:
        method, *keys = method.split(".")
        if method == "package" and value == "this":
            value = self._manifest.settings.name
        if method in LABELS:
            return lambda node: any(fnmatchcase(label, value) for label in LABELS[method](node))
        if method in CHOICES:
            return CHOICES[method][_one_of(method, value, CHOICES[method])]
        if method in NEEDS_STATE:
            if self._by_state is None:
                raise CompileError(
                    f"'{method}:{value}' needs another run's artifacts: the command line's --state."
                )
            return self._by_state(method, value)
        if method in (*BY_NAME, "function"):
            return _by_name(method, value)
        if method == "path":
            return self._by_path(value)
        if method == "config":
            return lambda node: node.resource_type in CONFIGURABLE and _config_has(node.config, keys, value)
        if method == "resource_type":
            _one_of(method, value, get_args(ResourceType))
            return lambda node: node.resource_type == value
        if method == "access":
            return lambda node: node.resource_type == "model" and _access(node) == value
        return lambda node: node.resource_type != "source" and _fqn_matches(node, value)

    def _by_path(self, pattern: str) -> Predicate:
        root = self._manifest.project_dir
        pattern = os.path.relpath(root / pattern, root)
        if pattern.partition("/")[0] == "..":  # no node is there, and `/**` would walk the whole disk
            return lambda _: False
        found = glob.glob(pattern, root_dir=root, recursive=True)  # noqa: PTH207  # Path.glob refuses "." and "/x"
        paths = {PurePosixPath(os.path.relpath(root / path, root)) for path in found}

        def matches(node: Node) -> bool:
            file = PurePosixPath(node.original_file_path)
            properties = [PurePosixPath(node.patch_path.partition("://")[2])] if node.patch_path else []
            return not paths.isdisjoint([file, *file.parents, *properties])

        return matches


def _one_of(method: str, value: str, choices: Iterable[str]) -> str:
    if value not in choices:
        raise CompileError(f"'{method}:{value}' cannot be selected. Use one of: {', '.join(choices)}.")
    return value


def _known_values(method: str, node: Node) -> Iterable[str]:
    if method in LABELS:
        return LABELS[method](node)
    if method == "path":
        return [node.original_file_path, *map(str, PurePosixPath(node.original_file_path).parents)]
    if node.source_name:
        return [node.source_name, f"{node.source_name}.{node.name}"] if method == "source" else []
    if method == "fqn":
        return [node.name, *node.fqn]
    return [node.name] if method == node.resource_type else []


def _fqn_matches(node: Node, value: str) -> bool:
    wanted = value.split(".")
    if node.resource_type == "model" and node.version is not None:
        if fnmatchcase(node.name, value) or "_".join(wanted[-2:]) == "_".join(node.fqn[-2:]):
            return True
    elif fnmatchcase(node.fqn[-1], value):
        return True
    parts = ".".join(node.fqn).split(".")
    return _starts_with(parts, wanted) or _starts_with(parts[1:], wanted)


def _starts_with(parts: list[str], wanted: list[str]) -> bool:
    """Tell whether an fqn starts with the parts in `wanted`.

    From its first wildcard on, `wanted` is one pattern for the rest, in which `*` crosses dots.
    """
    if len(parts) < len(wanted):
        return False
    for index, part in enumerate(wanted):
        if any(sign in part for sign in "*?[]"):
            return fnmatchcase(".".join(parts[index:]), ".".join(wanted[index:]))
        if part != parts[index]:
            return False
    return True


def _by_name(resource_type: str, value: str) -> Predicate:
    wanted = value.split(".")
    form = ["package", "source", "table"] if resource_type == "source" else ["package", "name"]
    if len(wanted) > len(form):
        raise CompileError(
            f"'{resource_type}:{value}' has too many dots. The longest form is {'.'.join(form)}."
        )
    if resource_type == "source" and len(wanted) == 1:
        wanted.append("*")

    def matches(node: Node) -> bool:
        names = [node.package_name, *filter(None, [node.source_name]), node.name]
        return node.resource_type == resource_type and all(map(fnmatchcase, names[-len(wanted) :], wanted))

    return matches


def _config_has(setting: Any, keys: list[str], value: str) -> bool:
    for key in keys:
        if not isinstance(setting, dict) or key not in setting:
            return False
        setting = setting[key]
    return any(
        str(item).lower() == value.lower()
        if isinstance(item, bool) or keys == ["severity"]
        else item == value
        for item in (setting if isinstance(setting, list) else [setting])
    )


def _access(node: Node) -> object:
    return node.details.get("access") or node.config.get("access", "protected")


def _against_latest(node: Node) -> int | None:
    """Return -1, 0 or 1 for a model's version that is before, at or after its latest."""
    if node.resource_type != "model" or node.version is None or node.latest_version is None:
        return None
    return _compare(node.version, node.latest_version)


def _compare(first: Version, second: Version) -> int:
    try:
        return (float(first) > float(second)) - (float(first) < float(second))
    except ValueError:
        return (str(first) > str(second)) - (str(first) < str(second))
