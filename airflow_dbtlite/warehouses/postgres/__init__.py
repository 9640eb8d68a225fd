"""The plug-in for PostgreSQL."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote

from airflow_dbtlite.warehouses.plugin import AssetName, AssetNamespace, WarehousePlugin

if TYPE_CHECKING:
    from airflow_dbtlite.warehouses.relation import Relation


def _asset_name(namespace: AssetNamespace, relation: Relation) -> AssetName:
    names = [
        name if not name or relation.quote_policy.get_part(part) else name.lower()
        for part, name in relation.path.to_dict().items()
    ]
    if not namespace.host:
        return None, names
    host = namespace.host.lower().strip("[]")
    host = f"[{host}]" if ":" in host else quote(host, safe="$")
    return f"postgres://{host}:{namespace.port or 5432}", names


plugin = WarehousePlugin(
    type="postgres",
    warehouse=f"{__name__}.warehouse:PostgresWarehouse",
    macros=Path(__file__).with_name("macros"),
    profile_prompts={
        "host": {"default": "localhost"},
        "port": {"default": 5432, "type": "int"},
        "user": {},
        "password": {"hide_input": True},
        "dbname": {},
        "schema": {"hint": "to build in"},
        "threads": {"default": 4, "type": "int"},
    },
    hook=f"{__name__}.hook:connect",
    conn_types=("postgres", "postgresql"),
    default_conn_id="postgres_default",
    default_schema="public",
    connection_members=("user", "host", "port"),
    database_members=("database", "dbname"),
    asset_name=_asset_name,
    lineage_namespace="postgres://{host}:{port}",
)
