"""Merging a source table's freshness settings, key by key, through its config layers."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from typing import Any

from airflow_dbtlite.errors import CompileError, did_you_mean
from airflow_dbtlite.manifest.nodes import Freshness, Threshold
from airflow_dbtlite.project.files import Warn
from airflow_dbtlite.project.yaml.entries import Entry

CLOCKS = ("loaded_at_field", "loaded_at_query")
FRESHNESS_KEYS = ("freshness", *CLOCKS)
THRESHOLDS = ("warn_after", "error_after")
PERIODS = ("minute", "hour", "day")


def merge_freshness(
    layers: Iterable[Entry], warn: Warn, note: Warn
) -> tuple[Freshness | None, dict[str, Any]]:
    """Return the check, if there is one, and the settings as dbt shows them."""
    rules: dict[str, Any] | None = _no_rules()
    clock: dict[str, str | None] = dict.fromkeys(CLOCKS)
    for layer in layers:
        for key in clock:
            if layer.get(key):
                # The two are alternatives, so the nearer one replaces the other.
                clock = dict.fromkeys(clock) | {key: layer.text(key)}
            elif key in layer:
                clock[key] = None
        for error in unknown_keys(layer):
            note(error)
        if "freshness" in layer:
            rules = (
                None
                if layer.get("freshness") is None
                else _merge(rules or _no_rules(), layer.child("freshness"), warn, note)
            )
    shown = {"freshness": rules, **clock}
    warn_after, error_after = (_threshold(rules[key]) if rules else None for key in THRESHOLDS)
    if not rules or not (warn_after or error_after):
        return None, shown
    return Freshness(warn_after, error_after, rules["filter"], **clock), shown


def _no_rules() -> dict[str, Any]:
    return {key: {"count": None, "period": None} for key in THRESHOLDS} | {"filter": None}


def _merge(rules: dict[str, Any], entry: Entry, warn: Warn, note: Warn) -> dict[str, Any]:
    merged = dict(rules)
    if "filter" in entry:
        merged["filter"] = entry.text("filter") or None
    for key in THRESHOLDS:
        if key in entry:
            merged[key] = (
                None
                if entry.get(key) is None
                else _merge_threshold(rules[key] or {}, entry.child(key), warn, note)
            )
    return merged


def unknown_keys(owner: Entry) -> Iterator[CompileError]:
    """Find those in the owner's `freshness`. A misspelt one removes the check."""
    rules = owner.child("freshness")
    limits = ((rules.child(key), ("count", "period")) for key in THRESHOLDS)
    for entry, known in ((rules, (*THRESHOLDS, "filter")), *limits):
        for key in entry.data:
            if key not in known:
                advice = did_you_mean(str(key), known, f"It takes {', '.join(known)}.")
                yield entry.error(f"Freshness has no key '{key}' here.{advice}", key)


def _merge_threshold(inherited: dict[str, Any], entry: Entry, warn: Warn, note: Warn) -> dict[str, Any]:
    count, period = entry.get("count"), entry.get("period")
    if period is not None and period not in PERIODS:
        advice = did_you_mean(str(period), PERIODS)
        raise entry.error(f"`period` must be minute, hour or day, not '{period}'.{advice}", "period")
    if count is not None and not str(count).isdecimal():
        if type(count) not in (int, float) or not math.isfinite(count):
            raise entry.error(f"`count` must be a whole number, not {count!r}.", "count")
        note(entry.error(f"`count` should be a whole number from 0. This counts as {int(count)}.", "count"))
    if count is not None and period is not None:
        return {"count": int(count), "period": period}
    if count is not None or period is not None:
        warn(entry.error("A limit needs both `count` and `period`, so this one is not used."))
    return {"count": None, "period": None} | inherited


def _threshold(rule: dict[str, Any] | None) -> Threshold | None:
    complete = rule and rule["count"] is not None and rule["period"]
    return Threshold(rule["count"], rule["period"]) if rule and complete else None
