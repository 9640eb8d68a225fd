"""Warnings for misspelt or misplaced keys. dbt lets a project add its own, so these are not errors."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from functools import lru_cache

from airflow_dbtlite.compiler.config import DEFAULTS
from airflow_dbtlite.errors import CompileError, did_you_mean
from airflow_dbtlite.project.yaml.entries import Entry

_DESCRIBED = frozenset({"name", "description", "config", "meta", "tests", "data_tests"})
_LOADED = _DESCRIBED | {"tags", "freshness", "loaded_at_field", "loaded_at_query", "quoting"}
_NODE = _DESCRIBED | {"columns", "docs", "group", "access"}
# By the key of the list that holds the entry.
_KEYS = {
    "models": _NODE | {"versions", "latest_version", "constraints", "deprecation_date", "time_spine"},
    "seeds": _NODE,
    "snapshots": _NODE | {"relation"},
    "sources": _LOADED | {"tables", "database", "schema", "loader", "overrides"},
    "tables": _LOADED | {"columns", "identifier", "external"},
    "columns": _DESCRIBED | {"tags", "data_type", "constraints", "quote", "granularity"},
}
_CONFIGS = frozenset(key for defaults in DEFAULTS.values() for key in defaults) | {"pre_hook", "post_hook"}
_BELONG_IN_CONFIG = frozenset({"materialized", "enabled", "schema", "alias", "unique_key", "column_types"})


def misspelt_properties(file: Entry, sections: Collection[str]) -> Iterator[CompileError]:
    yield from _near_misses(file, frozenset({*sections, "version", "anchors"}))
    for section in ("models", "seeds", "snapshots", "sources"):
        yield from _entries(file, section)


def _entries(parent: Entry, key: str) -> Iterator[CompileError]:
    known = _KEYS[key]
    misplaced = frozenset() if key == "columns" else _BELONG_IN_CONFIG - known
    for entry in parent.children(key):
        if not known.issuperset(entry.data):
            yield from _near_misses(entry, known)
            for stray in sorted(misplaced.intersection(entry.data)):
                yield entry.error(f"`{stray}` does nothing here. Put it under `config`.", stray)
        for below in ("tables", "columns"):
            if below in known and below in entry:
                yield from _entries(entry, below)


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
