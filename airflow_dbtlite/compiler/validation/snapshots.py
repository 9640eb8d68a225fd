"""The settings that a snapshot must have. Each error points at the line that set the value."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from airflow_dbtlite.compiler.config import DEFAULTS
from airflow_dbtlite.errors import CompileError, did_you_mean
from airflow_dbtlite.manifest.nodes import Node, Problem
from airflow_dbtlite.project.files import Warn
from airflow_dbtlite.project.yaml.entries import Entry
from airflow_dbtlite.templating.adapter.snapshots import hard_deletes_mode

Fault = tuple[str, str]  # the config key to blame, and the message
_TEXTS = ("strategy", "updated_at", "target_schema", "target_database", "dbt_valid_to_current")
_RENAMES = "snapshot_meta_column_names"
_COLUMNS = list(DEFAULTS["snapshot"][_RENAMES])


def checked_snapshot(node: Node, layers: Sequence[Entry], note: Warn) -> Node:
    def error(key: str, fault: str) -> CompileError:
        message = f"In the snapshot '{node.name}': {fault}"
        setter = next((layer for layer in reversed(layers) if key in layer), None)
        return setter.error(message, key) if setter else CompileError(message)

    config = node.config
    for fault in (*_type_faults(config), *_strategy_faults(config), *_rename_faults(config[_RENAMES])):
        raise error(*fault)
    for column in config[_RENAMES] or ():
        if column not in _COLUMNS:
            hint = did_you_mean(str(column), _COLUMNS, f"Use {', '.join(_COLUMNS)}.")
            note(error(_RENAMES, f"`{_RENAMES}` has no column '{column}'.{hint}"))
    try:
        hard_deletes_mode(config)
    except CompileError as found:  # as in dbt, this fails only the snapshot
        return replace(node, problems=(*node.problems, Problem(found.message, node.line)))
    return node


def _is_names(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(name and isinstance(name, str) for name in value)


def _type_faults(config: Mapping[str, Any]) -> Iterator[Fault]:
    if config["materialized"] != "snapshot":
        yield "materialized", f"`materialized` cannot be '{config['materialized']}'. Remove it."
    for key in _TEXTS:
        if not isinstance(config[key], str | None):
            yield key, f"`{key}` must be text, not {config[key]!r}. Put it in quotes."
    if not isinstance(legacy := config.get("invalidate_hard_deletes"), bool | None):
        yield "invalidate_hard_deletes", f"`invalidate_hard_deletes` must be true or false, not {legacy!r}."


def _strategy_faults(config: Mapping[str, Any]) -> Iterator[Fault]:
    strategy, key, checked = config["strategy"], config["unique_key"], config["check_cols"]
    if not strategy:
        yield "strategy", "`strategy` is missing. Set it to timestamp or check."
    if not _is_names([key] if isinstance(key, str) else key):
        yield "unique_key", "`unique_key` must name the column, or list the columns, that identify a row."
    if strategy == "timestamp" and not config["updated_at"]:
        yield "strategy", "the timestamp strategy needs `updated_at`: the column with a row's time of change."
    if strategy == "timestamp" and checked:
        yield "check_cols", "the timestamp strategy takes no `check_cols`. Remove them, or use check."
    if strategy == "check" and checked is None:
        yield "strategy", "the check strategy needs `check_cols`: a list of columns, or 'all'."
    if strategy == "check" and checked != "all" and not _is_names(checked):
        yield "check_cols", f"`check_cols` must be a list of columns, or 'all', not {checked!r}."


def _rename_faults(renamed: Any) -> Iterator[Fault]:
    if renamed is None:
        return
    if not isinstance(renamed, dict) or not all(isinstance(name, str | None) for name in renamed.values()):
        yield _RENAMES, f"`{_RENAMES}` must map columns to new names, as {{dbt_valid_to: ended_at}}."
        return
    names = [renamed.get(column) or column for column in _COLUMNS]
    for name in names:
        if names.count(name) > 1:
            yield _RENAMES, f"`{_RENAMES}` gives two columns the name '{name}'. Change one."
