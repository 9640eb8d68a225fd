"""The plug-in for Snowflake."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from airflow_dbtlite.warehouses.plugin import AssetName, AssetNamespace, WarehousePlugin
from airflow_dbtlite.warehouses.snowflake.adapter import METHODS

if TYPE_CHECKING:
    from airflow_dbtlite.warehouses.relation import Relation


def _asset_name(namespace: AssetNamespace, relation: Relation) -> AssetName:
    from airflow_dbtlite.warehouses.snowflake.relation import stored_path

    server = namespace.account and f"snowflake://{quote(namespace.account, safe='$')}"
    return server, list(stored_path(relation).to_dict().values())


def _lineage_members(members: Mapping[str, Any]) -> Mapping[str, Any]:
    from airflow_dbtlite.warehouses.snowflake.hook import lineage_account

    return {"account": lineage_account(members["account"])}


plugin = WarehousePlugin(
    type="snowflake",
    warehouse=f"{__name__}.warehouse:SnowflakeWarehouse",
    macros=Path(__file__).with_name("macros"),
    adapter_methods=METHODS,
    behavior_flags=("snowflake_default_transient_dynamic_tables",),
    profile_prompts={
        "account": {},
        "user": {},
        "_choose_sign_in_by": {
            "keypair": {"private_key_path": {}},
            "password": {"password": {"hide_input": True}},
            "sso": {"_fixed_authenticator": "externalbrowser"},
        },
        **{key: {} for key in ("role", "warehouse", "database")},
        "schema": {"hint": "to build in"},
        "threads": {"default": 4, "type": "int"},
    },
    hook=f"{__name__}.hook:connect",
    conn_types=("snowflake",),
    default_conn_id="snowflake_default",
    default_schema="public",
    connection_members=("account", "user", "warehouse", "role"),
    has_locks=False,
    locks_users_out=True,
    asset_name=_asset_name,
    lineage_namespace="snowflake://{account}",
    lineage_members=_lineage_members,
    lineage_name=str.upper,
)
