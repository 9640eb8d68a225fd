"""The warehouses that a target's `type` can name."""

from __future__ import annotations

from importlib import import_module
from importlib.util import find_spec

from airflow_dbtlite.errors import CompileError, did_you_mean
from airflow_dbtlite.warehouses.base import Warehouse

_CLASSES = {"postgres": "PostgresWarehouse", "duckdb": "DuckDBWarehouse", "snowflake": "SnowflakeWarehouse"}


def warehouse_class(type: str) -> type[Warehouse]:
    """Return the class of a warehouse type, without importing its driver."""
    if type not in _CLASSES:
        hint = did_you_mean(str(type), _CLASSES, f"Use one of: {', '.join(_CLASSES)}.")
        raise CompileError(f"The warehouse type '{type}' is not supported.{hint}")
    found: _WarehouseClass = getattr(import_module(f"{__package__}.{type}.session"), _CLASSES[type])
    if found.driver and find_spec(found.driver) is None:
        raise CompileError(f"The {type} driver is not installed. Run: pip install 'airflow-dbtlite[{type}]'")
    return found


_WarehouseClass = type[Warehouse]
