"""What property files say of models, seeds, snapshots, analyses and singular tests."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from msgspec.structs import replace

from airflow_dbtlite.compiler import unrendered
from airflow_dbtlite.compiler.properties import Item, Properties, constraints_of
from airflow_dbtlite.compiler.resources.data_tests import Tested, tests_of
from airflow_dbtlite.errors import did_you_mean
from airflow_dbtlite.manifest.nodes import Node, Ref, Version
from airflow_dbtlite.project.files import Warn
from airflow_dbtlite.project.packages import SQL
from airflow_dbtlite.project.yaml.entries import Entry, plain

KINDS = {
    "models": "model",
    "seeds": "seed",
    "snapshots": "snapshot",
    "analyses": "analysis",
    "data_tests": "test",
    "functions": "function",
}
CONFIG_BESIDE = ("meta", "docs", "group", "access")  # dbt takes these beside `config` too


@dataclass(frozen=True)
class Patch:
    """A property file's entry for a node, or for a model's version.

    `entries` has the model's entry, then its version's.
    """

    kind: str
    item: Item
    entries: Sequence[Entry]
    columns: Sequence[Entry]
    stem: str  # the name of the file that defines the node
    version: Version | None = None
    latest_version: Version | None = None

    @property
    def name(self) -> str:
        return self.item.entry.name

    def last_with(self, *keys: str) -> Entry:
        """Return the entry that decides these keys: the version's if it has one, else the model's."""
        return next((e for e in reversed(self.entries) if any(key in e for key in keys)), self.entries[0])

    @property
    def config(self) -> Iterator[Entry]:
        for entry in self.entries:
            yield from (
                Entry({k: entry.data[k]}, entry.path, entry.line_at(k)) for k in CONFIG_BESIDE if entry.get(k)
            )
            yield entry.child("config")

    def unrendered_config(self, *, keeps_jinja: bool) -> dict[str, Any]:
        values: dict[str, Any] = {}
        for layer in self.config:
            values = unrendered.overlaid(values, plain(layer.data))
        written = self.item.written
        if written and self.version is not None:
            position = self.item.entry.children("versions").index(self.entries[-1])
            listed = written.get("versions")
            written = Entry(listed[position], written.path) if isinstance(listed, list) else None
        config = written.get("config") if written and keeps_jinja else None
        return unrendered.overlaid(values, plain(config)) if isinstance(config, dict) else values


class Patches:
    """All the patches of a project: matches each to its node, and applies it."""

    def __init__(self, properties: Properties) -> None:
        self.properties = properties
        self._all = [
            patch
            for section, kind in KINDS.items()
            for item in properties.section(section)
            for patch in _patches(kind, item)
        ]

    def of_kind(self, kind: str) -> list[Patch]:
        return [patch for patch in self._all if patch.kind == kind]

    def match(self, nodes: Sequence[tuple[Node, bool]], warn: Warn, note: Warn) -> dict[int, Patch]:
        """Return patches by position among `nodes`, each of which comes with whether it is enabled.

        A patch prefers an enabled node to a disabled one, and then its own package's to another's.
        """
        positions: dict[tuple[str, str], list[int]] = defaultdict(list)
        for position, (node, _) in enumerate(nodes):
            positions[node.resource_type, node.name].append(position)
        matched: dict[int, Patch] = {}
        for patch in self._all:
            entry, package = patch.item.entry, patch.item.package.name
            ranked = [
                (not nodes[position][1], nodes[position][0].package_name != package, position)
                for position in positions.get((patch.kind, patch.stem), ())
            ]
            if len(ranked) > 1 and min(ranked)[0] and entry.child("config").get("enabled") is True:
                note(entry.error(f"dbt refuses this: it enables the first of several nodes '{patch.stem}'."))
            if not ranked:
                advice = did_you_mean(patch.stem, {name for _, name in positions} - {patch.stem})
                warn(
                    entry.error(f"This describes a {patch.kind} '{patch.stem}' that does not exist.{advice}")
                )
            elif (first := matched.setdefault(min(ranked)[2], patch)) is not patch:
                place = f"{first.item.entry.path}:{first.item.entry.line}"
                if patch.kind == "test":
                    note(entry.error(f"'{patch.stem}' is also described in {place}. This one is used."))
                    matched[min(ranked)[2]] = patch
                    continue
                if first.item.package is patch.item.package or min(ranked)[:2] == (False, False):
                    raise entry.error(f"'{patch.stem}' is also described in {place}. Keep one.")
                warn(entry.error(f"'{patch.stem}' is already described in {place}, so this is not used."))
        return matched

    def apply(self, node: Node, patch: Patch) -> Node:
        package = patch.item.package
        node = replace(
            node,
            patch_path=patch.item.patch_path,
            description=self.properties.description(package, patch.last_with("description")),
            columns=self.properties.columns(package, patch.columns),
        )
        if blocks := self.properties.doc_blocks(package, patch.last_with("description")):
            node = replace(node, details=node.details | {"doc_blocks": blocks})
        if node.resource_type != "model":
            return node
        details: dict[str, Any] = {
            "constraints": [
                {**c, "columns": c.get("columns", [])} for c in constraints_of(patch.last_with("constraints"))
            ],
            "deprecation_date": _deprecation_date(patch),
            "time_spine": _time_spine(patch.item.entry),
        }
        node = replace(node, details=node.details | details)
        if patch.version is None:
            return node
        return replace(
            node,
            name=patch.name,
            unique_id=f"model.{node.package_name}.{patch.name}.v{patch.version}",
            fqn=(*node.fqn[:-1], patch.name, f"v{patch.version}"),
            version=patch.version,
            latest_version=patch.latest_version,
        )

    def tested(self) -> Iterator[Tested]:
        for patch in self._all:
            if patch.kind in ("model", "seed", "snapshot"):
                versioned = "" if patch.version is None else f", version='{patch.version}'"
                yield Tested(
                    item=patch.item,
                    name=patch.name if patch.version is None else f"{patch.name}_v{patch.version}",
                    call=f"ref('{patch.name}'{versioned})",
                    file_key_name=f"{patch.kind}s.{patch.name}",
                    target=Ref(patch.name, None, patch.version),
                    tests=tests_of(patch.last_with("tests", "data_tests")),
                    columns=patch.columns,
                    quote_columns=bool(patch.item.entry.get("quote_columns")),
                )


def _patches(kind: str, item: Item) -> Iterator[Patch]:
    entry = item.entry
    columns = entry.children("columns")
    versions = entry.children("versions") if kind == "model" else []
    if not versions:
        yield Patch(kind, item, [entry], columns, entry.name)
        return
    numbers = [_number(version) for version in versions]
    latest = entry.get("latest_version", max(numbers, key=_version_order))
    if len(set(map(str, numbers))) < len(numbers):
        raise entry.error(f"'{entry.name}' lists a version twice.", "versions")
    if str(latest) not in map(str, numbers):
        raise entry.error(
            f"The latest_version {latest} is not among the versions of '{entry.name}'.", "latest_version"
        )
    stems = {file.stem for file in item.package.files("models", (*SQL, ".py"))}
    for number, version in zip(numbers, versions, strict=True):
        stem = version.text("defined_in", f"{entry.name}_v{number}")
        if stem not in stems and str(number) == str(latest):
            stem = entry.name
        yield Patch(kind, item, [entry, version], _version_columns(columns, version), stem, number, latest)


def _deprecation_date(patch: Patch) -> str | None:
    """Return a patch's `deprecation_date`.

    A version inherits its model's date only if it is the latest. A time without a zone is local.
    """
    entry = (
        patch.last_with("deprecation_date") if patch.version == patch.latest_version else patch.entries[-1]
    )
    if not (text := entry.text("deprecation_date")):
        return None
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise entry.error(f"'{text}' is not a date. Write it as 2030-01-31.", "deprecation_date") from None
    return (moment if moment.tzinfo else moment.astimezone()).isoformat()


def _time_spine(entry: Entry) -> dict[str, Any] | None:
    return (
        {"custom_granularities": [], **plain(entry.child("time_spine").data)}
        if entry.get("time_spine")
        else None
    )


def _number(version: Entry) -> Version:
    if not isinstance(number := version.get("v"), str | int | float):
        raise version.error("Each version needs a `v`, such as `- v: 1`.")
    return number


def _version_order(version: Version) -> tuple[bool, float, str]:
    try:
        return False, float(version), ""
    except ValueError:
        return True, 0, str(version)


def _version_columns(shared: Sequence[Entry], version: Entry) -> list[Entry]:
    listed = version.children("columns")
    own = [column for column in listed if "name" in column]
    rule = next((column for column in listed if "name" not in column), Entry({}, version.path))
    include = rule.texts("include") if "include" in rule else ["*"]
    left_out = {*rule.texts("exclude"), *(column.name for column in own)}
    kept = [
        c for c in shared if c.name not in left_out and (include in (["*"], ["all"]) or c.name in include)
    ]
    return [*kept, *own]
