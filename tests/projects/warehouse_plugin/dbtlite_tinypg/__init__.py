"""A warehouse that is PostgreSQL in all but a few things."""

from pathlib import Path

from msgspec.structs import replace

from airflow_dbtlite.warehouses.postgres import plugin as postgres

plugin = replace(
    postgres,
    type="tinypg",
    version="1.0",
    warehouse=f"{__name__}.warehouse:TinyWarehouse",
    macros=Path(__file__).with_name("macros"),
    parents=("postgres",),
    adapter_methods={"fillfactor": lambda adapter, percent: f"with (fillfactor = {percent})"},
    default_conn_id="tinypg_default",
    asset_name=lambda namespace, relation: ("tinypg://server", [relation.schema, relation.identifier]),
    lineage_namespace="tinypg://{host}",
)
