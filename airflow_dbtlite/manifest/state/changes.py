"""How a node differs from the one of the same id in another run's manifest."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from datetime import datetime
from functools import cached_property
from typing import Any

from msgspec.json import decode

from airflow_dbtlite.errors import CompileError
from airflow_dbtlite.manifest.documents import CODE_SECTIONS, SECTIONS, node_document
from airflow_dbtlite.manifest.nodes import Node
from airflow_dbtlite.manifest.state import contracts
from airflow_dbtlite.manifest.state.artifacts import Document, Entry, StateManifest
from airflow_dbtlite.manifest.store import Manifest

Warn = Callable[[str, str], None]  # a message, and dbt's name for its kind
_PLACE = ("database", "schema", "alias")
_UNCOMPARED = frozenset({*_PLACE, "tags", "group"})
# What counts, beside the config, in the kinds of resource that have no code.
_FIELDS = {
    "source": ("fqn", "quoting", "freshness", "loaded_at_field", "external"),
    "exposure": ("fqn", "type", "owner", "maturity", "url", "description", "label"),
    "metric": ("type", "description", "label"),
    "semantic_model": (
        "model",
        "description",
        "defaults",
        "entities",
        "dimensions",
        "measures",
        "primary_entity",
        "group",
    ),
    "saved_query": ("query_params", "description", "label", "group", "tags"),
    "unit_test": ("checksum",),
}


class Changes:
    """Each public method tells whether a node differs in the way of one `state:modified.*`."""

    def __init__(
        self, manifest: Manifest, state: StateManifest, unenforced: Collection[str], warn: Warn
    ) -> None:
        self._manifest, self._state, self._unenforced, self._warn = manifest, state, unenforced, warn
        self._compares_values = state.dbt_version < (1, 12)

    def earlier(self, node: Node) -> Any:
        return getattr(self._state, SECTIONS[node.resource_type], {}).get(node.unique_id)

    def anything(self, node: Node) -> bool:
        if (old := self.earlier(node)) is None:
            return True
        if not isinstance(old, Entry):
            return self._declaration(node, old) or self.configs(node) or self.relation(node)
        # The contract comes first, since its check also reports what breaks.
        if self.contract(node) or old.fqn != list(node.fqn) or self.configs(node) or self.macros(node):
            return True
        if node.generic_test:
            return False
        return (
            self.body(node)
            or self.relation(node)
            or self.persisted_descriptions(node)
            or _interface(node, old)
        )

    def body(self, node: Node) -> bool:
        if SECTIONS[node.resource_type] not in CODE_SECTIONS or (old := self.earlier(node)) is None:
            return SECTIONS[node.resource_type] in CODE_SECTIONS
        if node.resource_type != "seed":
            return not node.generic_test and old.raw_code.replace("\r\n", "\n").strip() != node.raw_code
        checksum = node_document(node, self._manifest.settings, copy=False)["checksum"]
        is_changed = bool(checksum != decode(old.checksum))
        if checksum["name"] == "path":
            message = f"The seed '{node.name}' is over 1 MiB, so a change to its rows is not seen."
            self._warn(message, "SeedIncreased" if is_changed else "SeedExceedsLimitSamePath")
        return is_changed

    def configs(self, node: Node) -> bool:
        if node.resource_type == "unit_test" or (old := self.earlier(node)) is None:
            return node.resource_type != "unit_test"
        ignored = _UNCOMPARED if SECTIONS[node.resource_type] in CODE_SECTIONS else ("group",)
        return any(key not in ignored for key in self._differing_keys(node, old))

    def relation(self, node: Node) -> bool:
        has_one = node.resource_type == "source" or SECTIONS[node.resource_type] in CODE_SECTIONS
        if not has_one or (old := self.earlier(node)) is None:
            return has_one
        if isinstance(old, Entry):
            return not set(_PLACE).isdisjoint(self._differing_keys(node, old))
        flag = self._manifest.settings.flags.get("state_modified_compare_more_unrendered_values", True)
        if flag and "unrendered_schema" in old:
            is_moved = any(
                old[key] != node.details[key] for key in ("unrendered_database", "unrendered_schema")
            )
        else:
            is_moved = (old["database"], old["schema"]) != (node.database, node.schema)
        return is_moved or old["identifier"] != node.alias

    def persisted_descriptions(self, node: Node) -> bool:
        if SECTIONS[node.resource_type] not in CODE_SECTIONS or (old := self.earlier(node)) is None:
            return SECTIONS[node.resource_type] in CODE_SECTIONS
        persisted = node.config.get("persist_docs") or {}
        if persisted.get("relation") and old.description != node.description:
            return True
        return bool(persisted.get("columns")) and _descriptions(decode(old.columns)) != _descriptions(
            node.columns
        )

    def macros(self, node: Node) -> bool:
        return not self._changed_macros.isdisjoint(node.macros)

    def contract(self, node: Node) -> bool:
        if SECTIONS[node.resource_type] not in CODE_SECTIONS or (old := self.earlier(node)) is None:
            return SECTIONS[node.resource_type] in CODE_SECTIONS
        if node.resource_type != "model" or contracts.is_same(old, node):
            return False
        if breaks := list(contracts.breaking_changes(old, node, self._unenforced)):
            self._report(node.name, self._manifest.settings.file_of(node), node.version, breaks)
        return True

    def check_removals(self) -> None:
        for key, old in self._state.nodes.items():
            if old.resource_type == "model" and key not in self._manifest.nodes and not contracts.may_go(old):
                self._report(
                    old.name, old.original_file_path, old.version, ["it was deleted, renamed or disabled"]
                )

    def _report(self, name: str, path: str, version: object, breaks: list[str]) -> None:
        error = CompileError(f"A breaking change to the contract of '{name}': {'; '.join(breaks)}.", path)
        if version is not None:
            error.message += " Make it in a new version of the model."
            raise error
        self._warn(str(error), "UnversionedBreakingChange")

    def _differing_keys(self, node: Node, old: Entry | Document) -> list[str]:
        before = old.unrendered_config if isinstance(old, Entry) else old.get("unrendered_config") or {}
        now = node.details.get("unrendered_config", {})
        if before == now:
            return []
        keys = [
            key
            for key in before.keys() | now.keys()
            if key not in before or key not in now or before[key] != now[key]
        ]
        if not self._compares_values:
            return keys
        # An earlier release wrote other forms there, or none. Then only a change of value shows.
        values = decode(old.config) if isinstance(old, Entry) else old.get("config", {})
        spelt = (key.replace("_", "-") if key in ("pre_hook", "post_hook") else key for key in keys)
        keys = [*spelt, *(() if before else (key for key in values if key in node.config))]
        return [key for key in keys if _stated(values.get(key)) != _stated(node.config.get(key))]

    def _declaration(self, node: Node, old: Document) -> bool:
        new, fields = node_document(node, self._manifest.settings), _FIELDS[node.resource_type]
        if node.resource_type == "exposure" and set(old["depends_on"]["nodes"]) != set(node.parents):
            return True
        if node.resource_type == "saved_query" and _exports(old) != _exports(new):
            return True
        return any(_stated(old.get(key)) != _stated(new.get(key)) for key in fields)

    @cached_property
    def _changed_macros(self) -> set[str]:
        """The macros that are new or edited, and their callers. Each engine has its own built-in ones."""
        macros, before = self._manifest.macros(), self._state.macros
        changed = {
            macro.unique_id
            for macro in macros
            if macro.package_name != "dbt"
            and (
                macro.unique_id not in before
                or before[macro.unique_id].macro_sql.replace("\r\n", "\n") != macro.macro_sql
            )
        }
        calls = {macro.unique_id: macro.details["depends_on"]["macros"] for macro in macros}
        while callers := {key for key, called in calls.items() if not changed.isdisjoint(called)} - changed:
            changed |= callers
        return changed


def _interface(node: Node, old: Entry) -> bool:
    """Tell whether a ref or a call would find another model or function."""
    if node.resource_type == "function":
        before = [old.arguments, old.returns, [o | {"compiled_body": None} for o in old.overloads]]
        return bool(
            _stated(before) != _stated([node.details[key] for key in ("arguments", "returns", "overloads")])
        )
    if node.resource_type != "model":
        return False
    dates = {
        date and datetime.fromisoformat(date)
        for date in (old.deprecation_date, node.details.get("deprecation_date"))
    }
    access = (old.access or "protected") != node.config["access"]
    return access or len(dates) > 1 or str(old.latest_version) != str(node.latest_version)


def _exports(saved_query: Document) -> list[Any]:
    return [(export["name"], export.get("unrendered_config", {})) for export in saved_query["exports"]]


def _descriptions(columns: Mapping[str, Any]) -> dict[str, str]:
    return {name: column.get("description", "") for name, column in columns.items()}


def _stated(value: Any) -> Any:
    """Leave out what is empty: one release writes a key that another lacks."""
    if isinstance(value, dict):
        return {key: kept for key, item in value.items() if (kept := _stated(item)) is not None} or None
    if isinstance(value, list):
        return list(map(_stated, value)) or None
    return None if value == "" else value
