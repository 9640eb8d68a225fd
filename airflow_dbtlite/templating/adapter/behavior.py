"""`adapter.behavior`: the switches under `flags:` in dbt_project.yml that change what a macro does."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

_OFF_UNLESS_SET = (
    "duckdb_float_as_double",
    "enable_truthy_nulls_equals_macro",
    "require_batched_execution_for_custom_microbatch_strategy",
    "snowflake_default_transient_dynamic_tables",
)


@dataclass(frozen=True)
class Switch:
    setting: bool

    @property
    def no_warn(self) -> bool:
        return self.setting

    def __bool__(self) -> bool:
        return self.setting


def switches(flags: Mapping[str, Any]) -> dict[str, Switch]:
    return {name: Switch(bool(flags.get(name))) for name in _OFF_UNLESS_SET}
