"""A digest of all that a project's files decide about a node, by which two versions of it are compared."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from typing import Any

import yaml

from airflow_dbtlite.manifest.cache import digest
from airflow_dbtlite.manifest.nodes import Node
from airflow_dbtlite.manifest.store import Manifest

_BUILT_IN = "dbt"
_NO_EFFECT = frozenset({"meta", "tags", "docs", "group", "access"})
# What a text calls, and what it quotes: the name of a dispatched macro, of a var or of a materialization.
_NAME = re.compile(r"""(\w+)\s*\(|["']([\w:.-]+)(?=["'])""")
_AFFIXES = re.compile(r"^[a-z]+__|^materialization_|^snapshot_(?=.*_strategy$)|^get_incremental_(?=.*_sql$)")


class Fingerprints:
    """Covers a node's code and config, the macros and vars that they name, and its ephemeral parents."""

    def __init__(self, manifest: Manifest) -> None:
        self._manifest = manifest
        self.of = cache(self._of)
        self._texts = cache(self._texts_of)

    def _of(self, key: str) -> str | None:
        """Return None for a node that this version lacks."""
        if not self._manifest.has(key):
            return None
        node = self._manifest.node(key)
        config = {name: value for name, value in node.config.items() if name not in _NO_EFFECT}
        config |= {"wap": True} if node.is_wap else {}
        parents = map(self._manifest.node, sorted(set(node.parents)))
        read = [self.of(p.unique_id) if p.is_ephemeral else p.relation_name for p in parents]
        own = f"{node.raw_code} {config} {node.generic_test} {node.freshness}"
        return digest(own, node.checksum, node.relation_name, _declared(node), read, self._named_by(node))[:8]

    def code(self, node: Node) -> str:
        """Cover a node's text, and the macros and vars that it and its config name."""
        return digest(node.raw_code, node.generic_test, _declared(node), self._named_by(node))

    def text_reached_by(self, node: Node) -> str:
        """Return a node's text, followed by that of the macros and vars that it names."""
        return "\n".join([node.raw_code, *(text for _, text in self._reached(_names_in(node.raw_code)))])

    def _named_by(self, node: Node) -> list[str]:
        config = [value for name, value in node.config.items() if name not in _NO_EFFECT]
        names = {
            *_names_in(f"{node.raw_code} {config} {node.generic_test} {node.freshness}"),
            *self._overrides,
        }
        names |= {f"test_{node.generic_test.name}"} if node.generic_test else set()
        return [identity for identity, _ in self._reached(names)]

    def _reached(self, names: Iterable[str]) -> list[tuple[str, str]]:
        seen, waiting = set(names), list(names)
        found = []
        while waiting:
            for identity, text, named in self._texts(waiting.pop()):
                found.append((identity, text))
                waiting += named - seen
                seen |= named
        return sorted(found)

    def _texts_of(self, name: str) -> list[tuple[str, str, set[str]]]:
        """Return the digest and text of each macro and var that a name may mean, with the names in it."""
        texts = [self._manifest.macro(*macro).macro_sql for macro in self._macros.get(name, ())]
        texts += [f"{name} {values[name]!r}" for values in self._vars if name in values]
        return [(digest(text), text, _names_in(text)) for text in texts]

    @cached_property
    def _macros(self) -> dict[str, list[tuple[str, str]]]:
        """The project's and the packages' macros, by each name under which a text may reach them."""
        found = defaultdict(list)
        for package, names in self._manifest.header.macro_names.items():
            for name in names if package != _BUILT_IN else ():
                bare = _AFFIXES.sub("", name)
                has_suffix = bare != name and "__" not in name  # an adapter's name, `strategy` or `sql`
                for alias in {name, bare.rpartition("_")[0] if has_suffix else bare}:
                    found[alias].append((package, name))
        return found

    @cached_property
    def _overrides(self) -> set[str]:
        """The built-in macros that the project replaces. What its naming macros do shows in the names."""
        names, settings = self._manifest.header.macro_names, self._manifest.settings
        built_in = {"ref", "source", *names[_BUILT_IN]}
        return {
            name
            for package in {settings.name, *settings.dispatch.get(_BUILT_IN, ())} - {_BUILT_IN}
            for name in (full.rpartition("__")[2] for full in names.get(package, ()))
            if name in built_in and not name.startswith(("generate_", "test_", "materialization_"))
        }

    @cached_property
    def _vars(self) -> list[dict[str, Any]]:
        settings = self._manifest.settings
        declared = [yaml.load(text, yaml.CSafeLoader) or {} for text in settings.vars.values()]
        scoped = (values.get(package) for values in declared for package in settings.package_roots)
        return [*declared, *(values for values in scoped if isinstance(values, dict))]


def _names_in(text: str) -> set[str]:
    return {called or quoted for called, quoted in _NAME.findall(text)}


def _declared(node: Node) -> list[object]:
    """Return what a property file adds that changes a build. A description does not."""

    def parts() -> Iterator[object]:
        if node.resource_type == "unit_test":
            yield node.details
        if node.resource_type == "function":
            yield [node.details[key] for key in ("arguments", "returns", "overloads")]
        if (node.config.get("contract") or {}).get("enforced"):
            yield node.details.get("constraints")
            yield [(name, c.get("data_type"), c.get("constraints")) for name, c in node.columns.items()]

    return list(parts())
