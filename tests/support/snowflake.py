"""A project on Snowflake: the emulator, or the account of DBTLITE_TEST_SNOWFLAKE_CONN."""

import json
import os
import re
import uuid
from contextlib import contextmanager
from functools import cached_property
from urllib.parse import parse_qsl, unquote, urlsplit

import pytest

from tests.support.postgres import lines
from tests.support.project import Project

ACCOUNT = os.environ.get("DBTLITE_TEST_SNOWFLAKE_CONN")
# Without these the connector asks the clouds' metadata addresses where it runs.
LOOPBACK = {
    "SNOWFLAKE_DISABLE_PLATFORM_DETECTION": "true",
    "SF_TELEMETRY_DISABLE_CONNECTION_SHAPE": "true",
    "AWS_EC2_METADATA_DISABLED": "true",
}
PARAMETERS = {"CLIENT_TELEMETRY_ENABLED": False, "TIMEZONE": "UTC"}


class SnowflakeProject(Project):
    """Builds into the schema APP of a database of its own. `traffic` is None on a real account."""

    def __init__(self, folder, connection, traffic=None, environment=None):
        self.connection = connection  # an Airflow connection, as JSON has it
        self.database_name = connection["extra"]["database"]
        self.traffic = traffic
        self.environment = environment or {}  # what another process needs to reach it
        super().__init__(folder)
        self.type = "snowflake"

    @property
    def output(self):
        extra, password = self.connection["extra"], self.connection.get("password")
        output = {"type": "snowflake", "schema": "app", "threads": 2, "user": self.connection["login"]}
        same = ("account", "database", "warehouse", "role", "host", "port", "authenticator")
        output |= {key: extra[key] for key in same if key in extra}
        if "private_key_file" in extra:
            return output | {
                "private_key_path": extra["private_key_file"],
                "private_key_passphrase": password,
            }
        if "private_key_content" in extra:
            return output | {"private_key": extra["private_key_content"], "private_key_passphrase": password}
        return output | {"password": password}

    @property
    def queries(self):
        """What the product has sent since the last `run` began, with tags and ids. `sql` adds nothing."""
        return self.traffic.queries

    @property
    def statements(self):
        """The text of `queries`, without the query comment and without the command's connection check."""
        texts = (re.sub(r'\s*/\* \{"app": .*\} \*/\Z', "", query.sql) for query in self.queries)
        return [text for text in texts if text != "select 1"]

    def run(self, command, fails=False):
        if self.traffic:
            self.traffic.queries.clear()
            self.traffic.logins.clear()
        return super().run(command, fails)

    @cached_property
    def own_connection(self):
        from airflow_dbtlite.warehouses.snowflake.profile import SnowflakeProfile

        connection = SnowflakeProfile(self.output, self.dir).connect()
        if self.traffic:
            self.traffic.logins.pop()
        return connection

    def sql(self, text):
        from airflow_dbtlite.warehouses.snowflake.dialect import DIALECT

        rows, cursor = [], self.own_connection.cursor()
        # As on the other warehouses, a bare name means the same here as in the project's SQL.
        text = re.sub(
            r"create schema (?:if not exists )?(\S+?)\s*(;|$)",
            r"create schema if not exists \1; use schema app;",
            text,
        )
        for statement in (part.strip() for _, part in DIALECT.split_statements(text)):
            try:
                rows = cursor.execute(statement).fetchall()
            finally:
                if self.traffic:
                    self.queries[:] = [query for query in self.queries if query.id != cursor.sfqid]
        return lines(["ft"[value] if isinstance(value, bool) else value for value in row] for row in rows)


def account_connection():
    if ACCOUNT.lstrip().startswith("{"):
        connection = json.loads(ACCOUNT)
        extra = connection.get("extra") or {}
        return connection | {"extra": json.loads(extra) if isinstance(extra, str) else extra}
    uri = urlsplit(ACCOUNT)
    extra = dict(parse_qsl(uri.query))
    extra = json.loads(extra["__extra__"]) if "__extra__" in extra else extra
    return {"login": unquote(uri.username), "password": unquote(uri.password or ""), "extra": extra}


@contextmanager
def scratch_project(folder, connection, name, **options):
    extra = connection["extra"] | {"database": name, "session_parameters": PARAMETERS}
    project = SnowflakeProject(folder, connection | {"conn_type": "snowflake", "extra": extra}, **options)
    try:
        yield project
    finally:
        if "own_connection" in vars(project):
            project.own_connection.close()


def scratch_name():
    return f"DBTLITE_{uuid.uuid4().hex[:12].upper()}"


@pytest.fixture(scope="session")
def snowflake_emulator(tmp_path_factory):
    pytest.importorskip("fakesnow")
    from tests.support.snowflake_emulator import serve

    certificate = tmp_path_factory.mktemp("snowflake") / "certificate.pem"
    with serve(certificate) as emulator:
        yield emulator, {"REQUESTS_CA_BUNDLE": str(certificate)}


@pytest.fixture
def snowflake_project(tmp_path, snowflake_emulator, monkeypatch):
    """Always on the emulator: for tests that read what was sent, or that script the answers."""
    from tests.support.snowflake_emulator import HOST, Traffic

    (emulator, environment), name = snowflake_emulator, scratch_name()
    for variable, value in environment.items():
        monkeypatch.setenv(variable, value)
    extra = {"account": "fake", "host": HOST, "port": emulator.port, "warehouse": "small", "role": "builder"}
    connection = {"login": "tester", "password": "hunter2-secret", "extra": extra}
    traffic = emulator.traffic[name] = Traffic()
    with scratch_project(
        tmp_path / "shop", connection, name, traffic=traffic, environment=environment
    ) as project:
        yield project
    emulator.drop(name)


@pytest.fixture
def account_project(tmp_path):
    name = scratch_name()
    with scratch_project(tmp_path / "shop", account_connection(), name) as project:
        project.sql(
            f"create transient database {name}; create schema app; alter session set timezone = 'UTC'"
        )
        try:
            yield project
        finally:
            project.sql(f"drop database {name}")
