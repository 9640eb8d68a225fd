"""Warnings for misspelt or misplaced keys. dbt lets a project add its own, so these are not errors."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from functools import lru_cache

from airflow_dbtlite.compiler.config import DEFAULTS
from airflow_dbtlite.errors import CompileError, did_you_mean
from airflow_dbtlite.project.yaml.entries import Entry

_DESCRIBED = frozenset({"name", "description", "config", "meta", "tests", "data_tests"})
_LOADED = _DESCRIBED | {"tags", "freshness", "loaded_at_field", "loaded_at_query", "quoting"}
_NODE = _DESCRIBED | {"columns", "docs", "group", "access", "quote_columns"}
# By the key of the list that holds the entry.
_KEYS = {
    "models": _NODE
    | {
        "versions",
        "latest_version",
        "constraints",
        "deprecation_date",
        "time_spine",
        "metrics",
        "semantic_model",
    },
    "seeds": _NODE,
    "snapshots": _NODE | {"relation"},
    "sources": _LOADED | {"tables", "database", "schema", "loader", "overrides"},
    "tables": _LOADED | {"columns", "identifier", "external"},
    "columns": _DESCRIBED | {"tags", "data_type", "constraints", "quote", "granularity"},
}
_CONFIGS = frozenset(key for defaults in DEFAULTS.values() for key in defaults) | {"pre_hook", "post_hook"}
_BELONG_IN_CONFIG = frozenset({"materialized", "enabled", "schema", "alias", "unique_key", "column_types"})


def misspelt_sections(file: Entry, sections: Collection[str]) -> Iterator[CompileError]:
    return _near_misses(file, frozenset({*sections, "version", "anchors"}))


def misspelt_properties(entry: Entry, key: str) -> Iterator[CompileError]:
    """Check an entry of the list under `key`, and its tables and columns."""
    if not (known := _KEYS.get(key)):
        return
    if not known.issuperset(entry.data):
        yield from _near_misses(entry, known)
        for stray in sorted((_BELONG_IN_CONFIG - known).intersection(() if key == "columns" else entry.data)):
            yield entry.error(f"`{stray}` does nothing here. Put it under `config`.", stray)
    for below in ("tables", "columns"):
        for child in entry.children(below) if below in known and below in entry else ():
            yield from misspelt_properties(child, below)


def misspelt_configs(layers: Iterable[Entry]) -> Iterator[CompileError]:
    for layer in layers:
        if not _CONFIGS.issuperset(layer.data):
            yield from _near_misses(layer, _CONFIGS)


def _near_misses(entry: Entry, known: frozenset[str]) -> Iterator[CompileError]:
    for key in entry.data:
        if key not in known and (advice := _advice(str(key), known)):
            yield entry.error(f"dbt has no `{key}` here.{advice}", key)


@lru_cache(maxsize=1024)
def _advice(key: str, known: frozenset[str]) -> str:
    return did_you_mean(key, sorted(known), likeness=0.85)
