"""A warehouse from an Airflow connection, through the official hook."""

from __future__ import annotations

import json
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec import Struct

from airflow_dbtlite.errors import CompileError, WarehouseError, did_you_mean
from airflow_dbtlite.masking import hide_password
from airflow_dbtlite.provider.compat import sdk

if TYPE_CHECKING:
    from airflow_dbtlite.warehouses.base import Warehouse


class Access(Struct, frozen=True):
    connect: Callable[[], Any]
    fields: dict[str, Any]  # members of `target`; never a secret
    file: Path | None = None
    query_tag: str | None = None


class Connector(Struct, frozen=True):
    access: Callable[[str, str | None, str | None], Access]  # by connection id, database and schema
    default_conn_id: str
    default_schema: str
    members: tuple[str, ...]  # the members of `target` that the connection gives
    database_members: tuple[str, ...]  # and those that name its database
    has_locks: bool = True  # by which the runs that build one relation take turns


def _postgres(conn_id: str, database: str | None, _schema: str | None) -> Access:
    from airflow.providers.postgres.hooks.postgres import PostgresHook

    hook = PostgresHook(postgres_conn_id=conn_id, database=database)
    connection = hook.connection
    _accept(connection, "postgres", refused=("duckdb", "snowflake"))
    # The hook passes extras on to libpq. A cursor would make rows dictionaries, which are read by position.
    extra, unwanted = connection.extra_dejson, {"cursor", "dbname"} if database else {"cursor"}
    if unwanted & extra.keys():
        connection.extra = json.dumps({key: value for key, value in extra.items() if key not in unwanted})
    place = {"user": connection.login, "host": connection.host, "port": connection.port or 5432}
    place = {key: extra.get(key, value) for key, value in place.items()}
    # With no database named, PostgreSQL opens the one named after the user.
    name = database or extra.get("dbname") or connection.schema or place["user"]
    return Access(hook.get_conn, {**place, "database": name, "dbname": name})


def _duckdb(conn_id: str, _database: str | None, _schema: str | None) -> Access:
    from airflow.providers.duckdb.hooks.duckdb import DuckDBHook

    from airflow_dbtlite.warehouses.duckdb.profile import database_of

    hook = DuckDBHook(duckdb_conn_id=conn_id)
    if hook.airflow_connection is None:
        raise sdk.AirflowNotFoundException(conn_id)
    _accept(hook.airflow_connection, "duckdb", refused=("postgres", "postgresql", "snowflake"))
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
    return Access(hook.get_conn, {"database": database_of(file), "path": str(file)}, file)


def _snowflake(conn_id: str, database: str | None, schema: str | None) -> Access:
    from airflow.providers.snowflake.hooks.snowflake import SnowflakeHook

    from airflow_dbtlite.warehouses.snowflake.profile import session_parameters

    connection = SnowflakeHook.get_connection(conn_id)
    _accept(connection, "snowflake", refused=("postgres", "postgresql", "duckdb"))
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
    return Access(hook.get_conn, fields, query_tag=parameters.get("QUERY_TAG"))


def _accept(connection: Any, wanted: str, refused: tuple[str, ...]) -> None:
    """Refuse another warehouse's connection. Other types pass: a generic or Redshift one may well work."""
    hide_password(connection.password, (wanted, connection.login, connection.host, connection.schema))
    if connection.conn_type in refused:
        raise CompileError(
            f"The connection '{connection.conn_id}' is for {connection.conn_type}, but the target's type is "
            f"'{wanted}'. Set the target's type to match, or use another connection."
        )


CONNECTORS = {
    "duckdb": Connector(_duckdb, "duckdb_default", "main", ("path",), ("database",)),
    "postgres": Connector(
        _postgres, "postgres_default", "public", ("user", "host", "port"), ("database", "dbname")
    ),
    "snowflake": Connector(
        _snowflake,
        "snowflake_default",
        "public",
        ("account", "user", "warehouse", "role"),
        ("database",),
        has_locks=False,
    ),
}


def connector_for(type: str) -> Connector:
    if type not in CONNECTORS:
        hint = did_you_mean(str(type), CONNECTORS, f"Use one of: {', '.join(CONNECTORS)}.")
        raise CompileError(f"The target's type '{type}' is not supported.{hint}")
    return CONNECTORS[type]


def warehouse_for(
    type: str, conn_id: str | None, database: str | None, schema: str | None = None
) -> tuple[Warehouse, dict[str, Any]]:
    """Return a warehouse that has not connected yet, and the members of `target` from the connection."""
    from airflow_dbtlite.warehouses.registry import warehouse_class

    connector, warehouse = connector_for(type), warehouse_class(type)
    conn_id = conn_id or connector.default_conn_id
    try:
        access = connector.access(conn_id, database, schema)
    except sdk.AirflowNotFoundException:
        # Airflow says the same while its secrets backend is down, so another attempt may succeed.
        raise WarehouseError(
            f"Airflow has no connection '{conn_id}'. Add a {type} connection with that id (in the UI, with "
            f"`airflow connections add`, or as AIRFLOW_CONN_{conn_id.upper()}), or name another as conn_id."
        ) from None
    except ModuleNotFoundError as error:
        if not (error.name or "").startswith("airflow.providers."):
            raise
        raise CompileError(
            f"Airflow's {type} provider is missing. Install it: pip install 'airflow-dbtlite[{type}]'"
        ) from None
    made = warehouse(access.connect, file=access.file)
    made.query_tag = access.query_tag
    return made, access.fields
