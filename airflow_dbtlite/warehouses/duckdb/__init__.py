"""The plug-in for DuckDB."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

from airflow_dbtlite.warehouses.plugin import AssetName, AssetNamespace, WarehousePlugin

if TYPE_CHECKING:
    from airflow_dbtlite.warehouses.relation import Relation


def _asset_name(namespace: AssetNamespace, relation: Relation) -> AssetName:
    # The connection's file is the database, whether or not a Target spells its name out.
    attached = None if relation.database == namespace.database else relation.database
    return None, [name and name.lower() for name in (attached, relation.schema, relation.identifier)]


def _external_files(*arguments: Any) -> dict[str, Any]:
    from airflow_dbtlite.warehouses.duckdb.files import external_files

    return external_files(*arguments)


plugin = WarehousePlugin(
    type="duckdb",
    warehouse=f"{__name__}.warehouse:DuckDBWarehouse",
    driver="duckdb",
    macros=Path(__file__).with_name("macros"),
    adapter_methods={"external_files": _external_files},
    behavior_flags=("duckdb_float_as_double",),
    profile_prompts={"path": {"default": "dev.duckdb"}},
    hook=f"{__name__}.hook:connect",
    conn_types=("duckdb",),
    default_conn_id="duckdb_default",
    default_schema="main",
    connection_members=("path",),
    asset_name=_asset_name,
    lineage_namespace="duckdb://{path}",
)
