"""`adapter.behavior`: the switches under `flags:` in dbt_project.yml that change what a macro does."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from airflow_dbtlite.warehouses.plugin import WarehousePlugin

_SHARED = ("enable_truthy_nulls_equals_macro", "require_batched_execution_for_custom_microbatch_strategy")


@dataclass(frozen=True)
class Switch:
    setting: bool

    @property
    def no_warn(self) -> bool:
        return self.setting

    def __bool__(self) -> bool:
        return self.setting


def switches(flags: Mapping[str, Any], plugins: Iterable[WarehousePlugin]) -> dict[str, Switch]:
    """Return the behavior flags by name. Each is off unless the project sets it."""
    names = (*_SHARED, *(name for plugin in plugins for name in plugin.behavior_flags))
    return {name: Switch(bool(flags.get(name))) for name in names}
