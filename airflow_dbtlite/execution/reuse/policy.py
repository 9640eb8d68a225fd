"""What a node's config says about reuse."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from msgspec import Struct

from airflow_dbtlite.errors import CompileError
from airflow_dbtlite.manifest.nodes import Node

_SECONDS = {"second": 1, "minute": 60, "hour": 3_600, "day": 86_400, "week": 604_800}
_DURATION = re.compile(r"(\d+(?:\.\d+)?)\s*([a-z]+)")
# The values of dbt's other settings under `state` that ask for what is not done here.
_REFUSED = {"execute_hooks_on_any_reuse": "true", "compare_unrendered_code": "true", "pre_clone": "always"}


class Policy(Struct, frozen=True):
    is_off: bool
    is_trusted: bool  # its SQL counts as deterministic, whatever it reads
    least_age: float  # in seconds: until then, new data is no reason to build
    needs_all: bool  # every input must have new data


def policy_of(node: Node) -> Policy:
    state, after = _mapping(node.config, "state"), _mapping(_mapping(node.config, "freshness"), "build_after")
    for key, value in _REFUSED.items():
        if str(state.get(key)).lower() == value:
            raise CompileError(f"`state.{key}: {value}` is not supported. Remove it, or run without reuse.")
    ages = [0.0]
    if state.get("lag_tolerance"):
        ages.append(_seconds("state.lag_tolerance", state["lag_tolerance"]))
    if after.get("count"):
        ages.append(_seconds("freshness.build_after", f"{after['count']} {after.get('period')}"))
    modes = {
        str(mode).lower() for mode in (state.get("require_fresh_data_from"), after.get("updates_on")) if mode
    }
    if odd := modes - {"any", "all"}:
        raise CompileError(f"`require_fresh_data_from` and `updates_on` take any or all, not '{min(odd)}'.")
    is_trusted = node.setting("assume_deterministic") == "true"
    is_test = node.resource_type == "test"
    return Policy(
        node.setting("reuse") == "false",
        is_trusted,
        0 if is_test else max(ages),
        "all" in modes and not is_test,
    )


def _mapping(config: Mapping[str, Any], key: str) -> Mapping[str, Any]:
    if not isinstance(value := config.get(key) or {}, Mapping):
        raise CompileError(f"`{key}` must be a mapping, not {value!r}.")
    return value


def _seconds(name: str, written: object) -> float:
    if str(written).strip() == "0":
        return 0
    if found := _DURATION.fullmatch(str(written).strip().lower()):
        for unit, seconds in _SECONDS.items():
            if found[2] in (unit[0], unit, f"{unit}s"):
                return float(found[1]) * seconds
    raise CompileError(f"`{name}` is {written!r}. Give a number and a unit, such as 45m, 4h or 7d.")
