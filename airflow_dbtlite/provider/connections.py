"""A warehouse from an Airflow connection, through its plug-in's hook."""

from __future__ import annotations

from functools import partial
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from airflow_dbtlite.errors import CompileError, UnknownConnectionError
from airflow_dbtlite.masking import hide_password
from airflow_dbtlite.provider.compat import sdk
from airflow_dbtlite.warehouses.plugin import HookConnection, HookRequest, MissingConnectionError
from airflow_dbtlite.warehouses.registry import installed, plugin_for, warehouse_class

if TYPE_CHECKING:
    from airflow_dbtlite.warehouses.base import Warehouse


def warehouse_for(
    type: str, conn_id: str | None, database: str | None, schema: str | None = None
) -> tuple[Warehouse, dict[str, Any]]:
    """Return a warehouse that has not connected yet, and the members of `target` from the connection."""
    plugin, warehouse = plugin_for(type), warehouse_class(type)
    conn_id = conn_id or plugin.default_conn_id
    request = HookRequest(conn_id, database, schema, partial(_accept, type))
    try:
        hooked: HookConnection = resolve_name(plugin.hook)(request)
    except (sdk.AirflowNotFoundException, MissingConnectionError):
        raise UnknownConnectionError(
            f"Airflow has no connection '{conn_id}'. Add a {type} connection with that id (in the UI, with "
            f"`airflow connections add`, or as AIRFLOW_CONN_{conn_id.upper()}), or name another as conn_id."
        ) from None
    except ModuleNotFoundError as error:
        if not (error.name or "").startswith("airflow.providers."):
            raise
        raise CompileError(
            f"Airflow's {type} provider is missing. Install it: {plugin.install_command}"
        ) from None
    made = warehouse(hooked.connect, file=hooked.file)
    made.query_tag = hooked.query_tag
    return made, hooked.fields


def _accept(type: str, connection: Any) -> None:
    """Refuse another warehouse's connection. Other types pass: a generic or Redshift one may well work."""
    hide_password(connection.password, (type, connection.login, connection.host, connection.schema))
    if connection.conn_type not in plugin_for(type).conn_types and any(
        connection.conn_type in plugin_for(other).conn_types for other in installed()
    ):
        raise CompileError(
            f"The connection '{connection.conn_id}' is for {connection.conn_type}, but the target's type is "
            f"'{type}'. Set the target's type to match, or use another connection."
        )
