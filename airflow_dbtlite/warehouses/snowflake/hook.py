"""Connecting to Snowflake through Airflow's own hook."""

from __future__ import annotations

from urllib.parse import urlparse

from airflow.providers.snowflake.hooks.snowflake import SnowflakeHook

from airflow_dbtlite.errors import CompileError
from airflow_dbtlite.warehouses.plugin import HookConnection, HookRequest
from airflow_dbtlite.warehouses.snowflake.profile import session_parameters


def connect(request: HookRequest) -> HookConnection:
    conn_id, database, schema = request.conn_id, request.database, request.schema
    connection = SnowflakeHook.get_connection(conn_id)
    request.accept(connection)
    extra = {key.removeprefix("extra__snowflake__"): value for key, value in connection.extra_dejson.items()}
    fields = {name: extra.get(name) or None for name in ("account", "warehouse", "role")}
    fields |= {"user": connection.login, "database": database or extra.get("database")}
    if not fields["database"]:
        raise CompileError(
            f"The connection '{conn_id}' names no database. Put one in its extra, or in the target."
        )
    given = extra.get("session_parameters") or {}
    if not isinstance(given, dict):
        raise CompileError(f"`session_parameters` of the connection '{conn_id}' must be a JSON object.")
    # The hook's argument replaces the connection's parameters.
    parameters = session_parameters(given)
    hook = SnowflakeHook(
        snowflake_conn_id=conn_id, database=database, schema=schema, session_parameters=parameters
    )
    return HookConnection(hook.get_conn, fields, query_tag=parameters.get("QUERY_TAG"))


def lineage_account(account: str) -> str:
    """Return an account as the provider's own operators name it to OpenLineage."""
    from airflow.providers.snowflake.utils.openlineage import fix_snowflake_sqlalchemy_uri

    return urlparse(fix_snowflake_sqlalchemy_uri(f"snowflake://{account}")).hostname or account
