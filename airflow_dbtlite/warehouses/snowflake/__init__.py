"""The plug-in for Snowflake."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from airflow_dbtlite.warehouses.outcome import StatementError
from airflow_dbtlite.warehouses.plugin import AssetName, AssetNamespace, WarehousePlugin

if TYPE_CHECKING:
    from airflow_dbtlite.warehouses.relation import Relation


def _asset_name(namespace: AssetNamespace, relation: Relation) -> AssetName:
    from airflow_dbtlite.warehouses.snowflake.relation import stored_path

    server = namespace.account and f"snowflake://{quote(namespace.account, safe='$')}"
    return server, list(stored_path(relation).to_dict().values())


def _unless_missing(_adapter: object, read: Callable[..., Any], *args: Any) -> Any:
    """Return no rows where Snowflake answers a question about a missing object with an error."""
    try:
        return read(*args)
    except StatementError as error:
        if error.code not in ("02000", "42S02"):
            raise
        return []


plugin = WarehousePlugin(
    type="snowflake",
    warehouse=f"{__name__}.warehouse:SnowflakeWarehouse",
    macros=Path(__file__).with_name("macros"),
    adapter_methods={"unless_missing": _unless_missing},
    behavior_flags=("snowflake_default_transient_dynamic_tables",),
    hook=f"{__name__}.hook:connect",
    conn_types=("snowflake",),
    default_conn_id="snowflake_default",
    default_schema="public",
    connection_members=("account", "user", "warehouse", "role"),
    has_locks=False,
    asset_name=_asset_name,
    lineage_namespace="snowflake://{account}",
    lineage_name=str.upper,
)
