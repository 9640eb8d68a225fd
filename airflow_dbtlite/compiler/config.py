"""Layering a node's config: defaults, dbt_project.yml, its property file, then its own `config()` calls."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from airflow_dbtlite.project.yaml.entries import Entry, plain

_SHARED: dict[str, Any] = {"enabled": True, "tags": [], "meta": {}}
_NAMED = _SHARED | {"alias": None, "schema": None, "database": None, "group": None, "static_analysis": None}
_BUILT: dict[str, Any] = _NAMED | {
    "materialized": "view",
    "incremental_strategy": None,
    "batch_size": None,
    "lookback": 1,
    "begin": None,
    "persist_docs": {},
    "post-hook": [],
    "pre-hook": [],
    "quoting": {},
    "column_types": {},
    "full_refresh": None,
    "unique_key": None,
    "on_schema_change": "ignore",
    "on_configuration_change": "apply",
    "grants": {},
    "packages": [],
    "docs": {"show": True, "node_color": None},
    "contract": {"enforced": False, "alias_types": True},
    "event_time": None,
    "concurrent_batches": None,
}
_SNAPSHOT_COLUMNS = ("dbt_valid_to", "dbt_valid_from", "dbt_scd_id", "dbt_updated_at", "dbt_is_deleted")
DEFAULTS: dict[str, dict[str, Any]] = {
    "model": _BUILT
    | {
        "access": "protected",
        "freshness": None,
        "on_error": None,
        "latest_version_pointer": {"enabled": None, "alias": None},
    },
    "analysis": _BUILT,
    "operation": _BUILT,
    "function": _BUILT
    | {"materialized": "function", "type": "scalar", "snowflake": {"quote_args": True}}
    | dict.fromkeys(("volatility", "runtime_version", "entry_point")),
    "seed": _BUILT | {"materialized": "seed", "delimiter": ",", "quote_columns": None},
    "snapshot": _BUILT
    | {"materialized": "snapshot", "snapshot_meta_column_names": dict.fromkeys(_SNAPSHOT_COLUMNS)}
    | dict.fromkeys(("strategy", "target_schema", "target_database", "updated_at", "check_cols"))
    | {"dbt_valid_to_current": None},
    "test": _NAMED
    | {"schema": "dbt_test__audit", "materialized": "test", "severity": "ERROR", "fail_calc": "count(*)"}
    | {"warn_if": "!= 0", "error_if": "!= 0"}
    | dict.fromkeys(("store_failures", "store_failures_as", "where", "limit", "sql_header")),
    "source": _SHARED | {"event_time": None, "static_analysis": None},
    "unit_test": _SHARED | {"static_analysis": None},
    "exposure": _SHARED,
    "metric": _SHARED | {"group": None},
    "semantic_model": {"enabled": True, "meta": {}, "group": None},
    "saved_query": {
        "enabled": True,
        "meta": {},
        "group": None,
        "export_as": None,
        "schema": None,
        "cache": {"enabled": False},
    },
}
PROJECT_SECTIONS = {
    "function": ("functions",),
    "seed": ("seeds",),
    "snapshot": ("snapshots",),
    "test": ("tests", "data_tests"),
    "source": ("sources",),
    "unit_test": ("unit_tests",),
    "exposure": ("exposures",),
    "metric": ("metrics",),
    "semantic_model": ("semantic-models",),
    "saved_query": ("saved-queries",),
}
UPDATED = frozenset({"meta", "quoting", "column_types", "docs", "contract", "latest_version_pointer"})
MAPPINGS = UPDATED | {"persist_docs", "grants"}
SWITCHES = frozenset({"enabled", "full_refresh", "store_failures", "quote_columns"})
TEXTS = frozenset({"materialized", "alias", "schema", "database", "group", "where", "warn_if", "error_if"})
CHOICES = {
    "severity": ("warn", "error"),
    "access": ("private", "protected", "public"),
    "volatility": ("deterministic", "stable", "non-deterministic"),
    "on_error": ("skip_children", "continue"),
}


def project_sections(resource_type: str, flags: Mapping[str, Any]) -> tuple[str, ...]:
    """Return the keys of dbt_project.yml that configure a kind of node."""
    if resource_type == "analysis" and flags.get("require_corrected_analysis_fqns"):
        return ("analyses",)
    return PROJECT_SECTIONS.get(resource_type, ("models",))


def project_layers(project: Entry, sections: Iterable[str], fqn: Sequence[str]) -> Iterator[Entry]:
    """Yield what a dbt_project.yml says at each level of a node's path, outermost first."""
    for section in sections:
        if section not in project.data:
            continue
        level = project.child(section)
        for step in (*fqn, None):
            for key, value in level.data.items():
                if str(key).startswith("+") or not isinstance(value, dict):
                    yield Entry({str(key).lstrip("+ "): value}, level.path, level.line_at(key))
            if step is None or not isinstance(level.data.get(step), dict):
                break
            level = level.child(step)


def layer(resource_type: str, layers: Iterable[Entry]) -> dict[str, Any]:
    """Merge layers, lowest first. Values are never changed in place, so nodes may share them."""
    defaults = DEFAULTS[resource_type]
    config = dict(defaults)
    for entry in layers:
        for written, value in entry.data.items():
            key = written.replace("_", "-") if written in ("pre_hook", "post_hook") else written
            is_own = key in CHOICES and key not in defaults  # dbt has it only for other kinds of node
            config[key] = plain(value) if is_own else _merged(key, config.get(key), entry, written)
            if key == "meta" and "wap" in config and "wap" in (value or ()) and "wap" not in entry.data:
                config["wap"] = config["meta"]["wap"]  # the nearer setting wins, however it is written
    if resource_type == "test":
        _settle_failure_storage(config)
    elif config.get("on_schema_change", "") is None:
        config["on_schema_change"] = defaults.get("on_schema_change")
    return config


def _merged(key: str, old: Any, entry: Entry, written: str) -> Any:
    if key in ("tags", "packages"):
        return list(dict.fromkeys([*(old or ()), *entry.texts(written)]))
    if key in ("pre-hook", "post-hook"):
        return [*(old or ()), *hooks(entry, written)]
    if key == "latest_version_pointer" and isinstance(entry.data[key], bool):
        return {**(old or {}), "enabled": entry.data[key]}
    if key not in MAPPINGS:
        return _checked(entry, key)
    new = plain(entry.child(key).data)
    if key == "grants":
        return _merged_grants(old or {}, Entry(new, entry.path, entry.line_at(key)))
    return {**(old or {}), **new} if key in UPDATED else new


def _merged_grants(old: dict[str, list[str]], new: Entry) -> dict[str, list[str]]:
    grants = dict(old)
    for key in new.data:
        kept = grants.get(key[1:], []) if key.startswith("+") else []
        grants[key.removeprefix("+")] = [*kept, *new.texts(key)]
    return grants


def _checked(entry: Entry, key: str) -> Any:
    value = entry.data[key]
    if value is None and key not in ("enabled", "materialized", "severity"):
        return None
    if key == "static_analysis" and isinstance(value, bool):  # YAML reads `on` and `off` so
        return "on" if value else "off"
    if key in SWITCHES and not isinstance(value, bool):
        raise entry.error(f"`{key}` must be true or false, not {value!r}. After Jinja, add `| as_bool`.", key)
    if key in TEXTS and not isinstance(value, str):
        if not isinstance(value, dict | list | bool):
            return str(value)
        raise entry.error(f"`{key}` must be text, not {value!r}. Put it in quotes.", key)
    if key in CHOICES and str(value).lower() not in CHOICES[key]:
        raise entry.error(f"`{key}` must be {' or '.join(CHOICES[key])}, not {value!r}.", key)
    return plain(value)


def hooks(entry: Entry, key: str) -> list[dict[str, Any]]:
    value = entry.get(key, [])
    found = []
    for hook in value if isinstance(value, list) else [value]:
        fields = _hook_fields(hook) if isinstance(hook, str) else hook
        if not isinstance(fields, dict) or not isinstance(fields.get("sql"), str):
            raise entry.error(f"Each `{key}` must be SQL in quotes, or a mapping with `sql`.", key)
        found.append({"sql": fields["sql"], "transaction": fields.get("transaction", True), "index": None})
    return found


def _hook_fields(text: str) -> Any:
    """Read a hook's text as a mapping. `before_begin()` and its siblings give theirs as JSON."""
    try:
        return json.loads(text) if text.lstrip().startswith('{"') else {"sql": text}
    except ValueError:
        return {"sql": text}


def _settle_failure_storage(config: dict[str, Any]) -> None:
    """Make `store_failures` and `store_failures_as` agree. The second decides where it is given."""
    if config["store_failures_as"]:
        config["store_failures"] = config["store_failures_as"] != "ephemeral"
    elif config["store_failures"] is not None:
        config["store_failures_as"] = "table" if config["store_failures"] else "ephemeral"
