"""Connecting to DuckDB through Airflow's own hook."""

from __future__ import annotations

from pathlib import Path

from airflow.providers.duckdb.hooks.duckdb import DuckDBHook

from airflow_dbtlite.errors import CompileError
from airflow_dbtlite.warehouses.duckdb.profile import database_of
from airflow_dbtlite.warehouses.plugin import HookConnection, HookRequest, MissingConnectionError


def connect(request: HookRequest) -> HookConnection:
    conn_id = request.conn_id
    hook = DuckDBHook(duckdb_conn_id=conn_id)
    if hook.airflow_connection is None:
        raise MissingConnectionError(conn_id)
    request.accept(hook.airflow_connection)
    path = hook.get_database()
    if path.startswith(":memory:"):
        raise CompileError(
            f"The connection '{conn_id}' names no DuckDB file, and tables in memory would vanish with each "
            "task. Put the file's path in the connection's host, such as /data/warehouse.duckdb."
        )
    if path.startswith(("md:", "motherduck:")):
        raise CompileError(
            f"The connection '{conn_id}' is for MotherDuck, which is not supported. "
            "Put a file's path in its host, and leave its password empty."
        )
    file = Path(path).expanduser().absolute()
    return HookConnection(hook.get_conn, {"database": database_of(file), "path": str(file)}, file)
