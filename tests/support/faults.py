"""Running one node in this process, with a fault at one of its statements."""

import gc
import os
import signal
import socket
from contextlib import contextmanager
from unittest.mock import patch

from airflow_dbtlite.compiler.load import load_manifest
from airflow_dbtlite.execution.runner import Runner
from airflow_dbtlite.manifest.target import TargetProfile
from airflow_dbtlite.templating.invocation import Invocation
from airflow_dbtlite.warehouses.duckdb.warehouse import DuckDBSession
from airflow_dbtlite.warehouses.postgres.session import PostgresSession
from airflow_dbtlite.warehouses.registry import warehouse_class


def runner_for(project, **flags):
    """Return a runner and its warehouse, which connects again after each `close`."""
    kind = warehouse_class(project.type)
    database = kind.describe(project.output)["database"]
    target = TargetProfile(type=project.type, name="dev", database=database, schema="app")
    warehouse = kind.from_profile(project.output, project.dir)
    return Runner(
        load_manifest(project.dir, target), warehouse, Invocation(which="build", **flags)
    ), warehouse


@contextmanager
def around_statements(project, wrapper):
    """Send each round trip, our own catalog queries too, through `wrapper(number, connection, send)`."""
    kind = PostgresSession if project.database else DuckDBSession
    sent = []

    def wrapped(method):
        def call(session, *arguments):
            sent.append(arguments[0])
            return wrapper(len(sent), session._connection, lambda: method(session, *arguments))

        return call

    with patch.multiple(kind, _run=wrapped(kind._run), _copy=wrapped(kind._copy)):
        yield sent


def no_fault(_number, _connection, send):
    return send()


def drop_before(point):
    def wrapper(number, connection, send):
        if number == point:
            cut(connection)
        return send()

    return wrapper


def drop_after(point):
    """The statement takes effect, but its answer never arrives."""

    def wrapper(number, connection, send):
        outcome = send()
        if number == point:
            cut(connection)
            connection.cursor().execute("select 1")
        return outcome

    return wrapper


def kill_after(point):
    def wrapper(number, _connection, send):
        outcome = send()
        if number == point:
            os.kill(os.getpid(), signal.SIGKILL)
        return outcome

    return wrapper


def cut(connection):
    if hasattr(connection, "fileno"):
        with socket.socket(fileno=os.dup(connection.fileno())) as link:
            link.shutdown(socket.SHUT_RDWR)
    else:
        connection.close()


def exit_code_of_fork(action):
    if (child := os.fork()) == 0:
        # Collecting the parent's DuckDB objects, whose threads are not here, would crash.
        gc.disable()
        try:
            action()
        finally:
            os._exit(0)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
