"""Connecting to PostgreSQL through Airflow's own hook."""

from __future__ import annotations

import json

from airflow.providers.postgres.hooks.postgres import PostgresHook

from airflow_dbtlite.warehouses.plugin import HookConnection, HookRequest


def connect(request: HookRequest) -> HookConnection:
    conn_id, database = request.conn_id, request.database
    hook = PostgresHook(postgres_conn_id=conn_id, database=database)
    connection = hook.connection
    request.accept(connection)
    # The hook passes extras on to libpq. A cursor would make rows dictionaries, which are read by position.
    extra, unwanted = connection.extra_dejson, {"cursor", "dbname"} if database else {"cursor"}
    if unwanted & extra.keys():
        connection.extra = json.dumps({key: value for key, value in extra.items() if key not in unwanted})
    place = {"user": connection.login, "host": connection.host, "port": connection.port or 5432}
    place = {key: extra.get(key, value) for key, value in place.items()}
    # With no database named, PostgreSQL opens the one named after the user.
    name = database or extra.get("dbname") or connection.schema or place["user"]
    return HookConnection(hook.get_conn, {**place, "database": name, "dbname": name})
