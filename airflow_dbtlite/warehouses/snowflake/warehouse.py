"""Snowflake: every statement commits by itself unless the SQL opens a transaction, and DDL always does."""

from __future__ import annotations

import logging
import re
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self, TypeVar

from airflow_dbtlite.errors import CompileError, RefusedLoginError, WarehouseError
from airflow_dbtlite.masking import mask
from airflow_dbtlite.warehouses.base import Session, TextRows, Warehouse
from airflow_dbtlite.warehouses.outcome import Outcome, Response, StatementError
from airflow_dbtlite.warehouses.relation import Path as Name
from airflow_dbtlite.warehouses.relation import Relation
from airflow_dbtlite.warehouses.snowflake import procedures
from airflow_dbtlite.warehouses.snowflake.dialect import DIALECT, quote_name, quote_text
from airflow_dbtlite.warehouses.snowflake.load import copy_rows
from airflow_dbtlite.warehouses.snowflake.profile import SnowflakeProfile, is_refusal, target_members
from airflow_dbtlite.warehouses.snowflake.query_tags import query_tag
from airflow_dbtlite.warehouses.snowflake.relation import (
    SnowflakeColumn,
    SnowflakeRelation,
    stored_name,
    stored_path,
)
from airflow_dbtlite.warehouses.snowflake.statements import (
    SessionState,
    controls_transaction,
    head,
)
from airflow_dbtlite.warehouses.snowflake.versions import SnowflakeVersions
from airflow_dbtlite.warehouses.snowflake.wap import SnowflakeWap

log = logging.getLogger(__name__)

T = TypeVar("T")
_NOT_FOUND = "02000"  # or not visible to the role
_READS = frozenset({"select", "show", "describe", "desc"})
# The reference does not say what kind a temporary table has in `show objects`. `show tables` has these.
_KINDS = dict.fromkeys(("TABLE", "TEMPORARY", "TRANSIENT"), "table") | {
    "VIEW": "view",
    "DYNAMIC_TABLE": "dynamic_table",
}
_NAME = re.compile(r'[^\W\d][\w$]*|"(?:[^"]|"")+"')
# These errors quote a table's data, which must not reach logs and alerts.
_DATA = re.compile(r"(?<=Row Values: \[).*(?=\])|(?<=Duplicate field key ').*(?=')", re.DOTALL)
_HOUSEKEEPING_SECONDS = 10
TRUSTED_IDLE_SECONDS = 60


@dataclass
class _Link:
    """A connection, and the virtual warehouses that it began with and has now."""

    connection: Any
    home: str | None
    current: str | None
    idle_since: float = 0  # by the wall clock, which also runs while the machine sleeps


class SnowflakeWarehouse(Warehouse):
    """A pool of Snowflake connections. Only those that a node has left unchanged are used again."""

    type = "snowflake"
    relation = SnowflakeRelation
    column = SnowflakeColumn
    dialect = DIALECT
    quoting = {"database": False, "schema": False, "identifier": False}
    strategies = ("append", "merge", "delete+insert", "microbatch", "insert_overwrite")
    unenforced_constraints = frozenset({"unique", "primary_key", "foreign_key"})
    unsupported_constraints = frozenset({"check"})
    quotes_seed_columns = False
    records_last_change = True
    supports_wap = True
    appends_comments = True

    def __init__(self, connect: Callable[[], Any], *, file: Path | None = None) -> None:
        super().__init__(connect, file=file)
        self._idle: list[_Link] = []
        self._refusal: str | None = None

    @classmethod
    def describe(cls, output: Mapping[str, Any]) -> dict[str, Any]:
        return target_members(output) | {"type": cls.type}

    @classmethod
    def from_profile(cls, output: Mapping[str, Any], project_dir: Path) -> Self:
        warehouse = cls(SnowflakeProfile(output, project_dir).connect)
        warehouse.query_tag = output.get("query_tag")
        return warehouse

    def acquire(self) -> _Link:
        with suppress(IndexError):
            while not self._is_alive(link := self._idle.pop()):
                link.connection.close(retry=False)
            return link
        if self._refusal:
            raise RefusedLoginError(self._refusal)
        try:
            connection = self._connect()
        except CompileError:
            raise
        except Exception as error:  # signing in goes through many libraries, each with errors of its own
            if isinstance(error, ModuleNotFoundError) and (error.name or "").startswith("snowflake"):
                raise CompileError(
                    "The snowflake driver is not installed. Run: pip install 'airflow-dbtlite[snowflake]'"
                ) from None
            if is_refusal(error):
                self._refusal = mask(f"Snowflake refused the login, which is not tried again: {error}")
                raise RefusedLoginError(self._refusal) from None
            raise WarehouseError(mask(f"Could not connect to Snowflake: {error}")) from None
        return _Link(connection, connection.warehouse, connection.warehouse)

    def release(self, link: _Link, clean: bool) -> None:
        """Pool a connection, or close it if a node has changed it: Snowflake cannot reset a session."""
        if clean and (link.home or not link.current):
            link.idle_since = time.time()
            self._idle.append(link)
        else:
            link.connection.close(retry=False)

    def close(self) -> None:
        while self._idle:
            self._idle.pop().connection.close(retry=False)

    def _new_session(self) -> Session:
        return SnowflakeSession(self)

    def _is_alive(self, link: _Link) -> bool:
        """Tell whether a pooled connection still works.

        Snowflake ends an idle session, after four hours or as a policy says. The connector gives up.
        """
        if time.time() - link.idle_since < TRUSTED_IDLE_SECONDS:
            return True
        try:
            _housekeep(link, "select 1", {"QUERY_TAG": query_tag({"app": "dbtlite"}, self.query_tag)})
        except Exception:
            return False
        return True


def _housekeep(link: _Link, sql: str, parameters: dict[str, str]) -> None:
    """Run our own statement with a timeout, or the connector would try an unreachable server for ever."""
    with link.connection.cursor() as cursor:
        cursor.execute(sql, timeout=_HOUSEKEEPING_SECONDS, _statement_params=parameters)


class SnowflakeSession(Session):
    """One node's statements on Snowflake, with its query tag and its virtual warehouse."""

    _warehouse: SnowflakeWarehouse
    _connection: _Link

    def __init__(self, warehouse: SnowflakeWarehouse) -> None:
        super().__init__(warehouse)
        self._state = SessionState()
        self._origin: Mapping[str, str] = {}
        self._node_tag: object = None
        self._virtual_warehouse: str | None = None  # the node's virtual warehouse
        self._found: dict[Name, Relation | None] = {}  # holds until a statement may have changed something
        self._aborting = threading.Lock()
        self._lost = False

    @property
    def in_transaction(self) -> bool:
        return self._state.in_transaction

    def set_query_origin(self, origin: Mapping[str, str], config: Mapping[str, Any]) -> None:
        self._origin, self._node_tag = origin, config.get("query_tag")
        if name := config.get("snowflake_warehouse"):
            if not _NAME.fullmatch(str(name)):
                raise CompileError(f"snowflake_warehouse must be a warehouse's name, not {name!r}.")
            self._virtual_warehouse = stored_name(name)

    @contextmanager
    def for_another_node(self) -> Iterator[Self]:
        own = self._origin, self._node_tag, self._virtual_warehouse
        try:
            with super().for_another_node():
                yield self
        finally:
            self._origin, self._node_tag, self._virtual_warehouse = own

    def begin(self) -> None:
        """Do nothing: as under dbt, only a `begin` in the SQL opens a transaction."""

    def execute(self, sql: str, **options: Any) -> Outcome:
        """Run statements one by one, as the connector needs. A final `commit` does not hide the outcome."""
        outcome = None
        for statement in (text.strip() for _, text in DIALECT.split_statements(sql)):
            words = head(statement)
            if words[0] not in _READS:
                self._found.clear()
            self._use_virtual_warehouse()
            latest = super().execute(statement, **options)
            if outcome is None or not controls_transaction(words):
                outcome = latest
        return outcome or Outcome()

    def load(self, table: str, columns: str, rows: TextRows) -> int:
        self._use_virtual_warehouse()
        return super().load(table, columns, rows)

    def run_python(self, code: str, model: Mapping[str, Any], path: str, line: int) -> Response:
        self._state.before(["call"])
        return [self.execute(sql) for sql in procedures.statements(code, model["config"])][-1].response

    def wap_support(self) -> SnowflakeWap:
        return SnowflakeWap(self.execute)

    def version_support(self) -> SnowflakeVersions:
        def attempt(sql: str) -> Outcome | None:
            log.debug("%s", mask(sql))
            with suppress(StatementError):
                return self._call(lambda: self._run(sql, None, True, None))
            return None

        def show(sql: str) -> list[dict[str, Any]] | None:
            shown = attempt(sql)
            return [dict(zip(shown.column_names, row, strict=True)) for row in shown.rows] if shown else None

        return SnowflakeVersions(lambda sql: list(found.rows) if (found := attempt(sql)) else None, show)

    def find_relation(self, relation: Relation) -> Relation | None:
        if stored_path(relation) not in self._found:
            self.has_schema(relation)
        return self._found[stored_path(relation)]

    def has_schema(self, relation: Relation) -> bool:
        """Look for the relation itself, which fails without its schema: one round trip answers both."""
        name = stored_path(relation)
        # The pattern ignores case and has wildcards, so it only narrows the list down.
        pattern = quote_text(re.sub(r"[%\\]", "_", name.identifier or ""))
        schema = relation.without_identifier().include(database=bool(name.database), schema=True).render()
        sql = f"show objects like {pattern} in schema {schema}"
        log.debug("%s", mask(sql))
        try:
            shown = self._call(lambda: self._run(sql, None, True, None))
        except StatementError as error:
            if error.code != _NOT_FOUND:
                raise
            self._found[name] = None
            return False
        rows = (dict(zip(shown.column_names, row, strict=True)) for row in shown.rows)
        self._found[name] = self._pick(name.identifier or "", {row["name"]: row for row in rows})
        return True

    def create_schema_once(self, relation: Relation, create: Callable[[], object]) -> None:
        self._open()
        connection, found, name = self._connection.connection, dict(self._found), stored_path(relation)
        database, schema = connection.database, connection.schema
        create()
        self._found = found
        # A new schema becomes the current one, which would change what a model's bare names mean.
        if database and schema and (database, schema) != (name.database or database, name.schema):
            with suppress(StatementError):
                self._query(f"use schema {quote_name(database)}.{quote_name(schema)}")

    def verify_database(self, database: str) -> None:
        """Accept any database: a session reaches all those of its account."""

    def type_name(self, type_code: Any) -> str:
        from snowflake.connector.constants import FIELD_ID_TO_NAME

        return str(FIELD_ID_TO_NAME[type_code])

    def _pick(self, name: str, rows: Mapping[str, Mapping[str, Any]]) -> Relation | None:
        if name not in rows and name.upper() in rows:
            # To miss a table that a `create or replace` will then hit would lose its history.
            setting = self._query("show parameters like 'QUOTED_IDENTIFIERS_IGNORE_CASE'")
            name = name.upper() if setting and setting[0][1] == "true" else name
        if (row := rows.get(name)) is None:
            return None
        return SnowflakeRelation.create(
            row["database_name"],
            row["schema_name"],
            name,
            "dynamic_table" if row.get("is_dynamic") == "Y" else _KINDS.get(row["kind"], "external"),
            table_format="ICEBERG" if row.get("is_iceberg") == "Y" else "DEFAULT",
        ).quote(True, True, True)

    def _use_virtual_warehouse(self) -> None:
        link = self._open()
        if (wanted := self._virtual_warehouse or link.home) != link.current:
            self._call(lambda: self._send(f"use warehouse {quote_name(wanted)}").close())
            link.current = wanted

    def _try_lock(self, relation: Relation) -> bool:
        """Take no lock: Snowflake has no advisory ones, so Airflow keeps the runs of a task apart."""
        return True

    def _call(self, action: Callable[[], T]) -> T:
        try:
            return super()._call(action)
        except StatementError as error:
            raise StatementError(_DATA.sub("redacted", error.message), error.code) from None

    def _tag(self) -> dict[str, str]:
        tags = self._warehouse.query_tag, self._node_tag, self._state.query_tag
        return {"QUERY_TAG": query_tag(self._origin, *tags)}

    def _send(self, sql: str, bindings: Sequence[Any] | None = None) -> Any:
        cursor = self._connection.connection.cursor()
        try:
            return cursor.execute(sql, bindings, _statement_params=self._tag())
        finally:
            # Only a statement that reached Snowflake has an id.
            if cursor.sfqid:
                self.query_ids.append(cursor.sfqid)
            else:
                self._lost = True

    def _run(self, sql: str, bindings: Sequence[Any] | None, fetch: bool, limit: int | None) -> Outcome:
        words = head(sql)
        self._state.before(words)
        with self._send(sql, bindings) as cursor:
            self._state.after(words)
            count = cursor.rowcount
            # A `create table as` counts its one line of status. Older connectors have no `stats`.
            if words[0] == "create" and (stats := getattr(cursor, "stats", None)):
                count = stats.num_rows_inserted or count
            message = "SUCCESS" if count is None else f"SUCCESS {count}"
            response = Response(message, "SUCCESS", count, cursor.sfqid)
            if not fetch or not cursor.description:
                return Outcome(response)
            names, types = zip(*(column[:2] for column in cursor.description), strict=True)
            return Outcome(response, names, cursor.fetchmany(limit) if limit else cursor.fetchall(), types)

    def _copy(self, table: str, columns: str, rows: TextRows) -> int:
        def run(sql: str) -> Outcome:
            self._warehouse.raise_if_cancelled()
            return self._run(sql, None, True, None)

        return copy_rows(run, table, columns, rows)

    def _interrupt(self, connection: _Link) -> None:
        # A running query's id is not known until it ends, but its session's is.
        def abort() -> None:
            try:
                sql = f"select system$cancel_all_queries({connection.connection.session_id})"
                _housekeep(connection, sql, self._tag())
            except Exception as error:
                log.warning("Could not abort the query: %s", mask(str(error)))
            finally:
                self._aborting.release()

        self._lost = True  # a request that comes late must not hit the next node
        # A signal handler gets here, and must not wait for the network.
        if self._aborting.acquire(blocking=False):
            threading.Thread(target=abort, name="dbtlite-abort", daemon=True).start()

    def _release(self, connection: _Link) -> None:
        if self.in_transaction:
            try:
                _housekeep(connection, "rollback", self._tag())
            except Exception:  # ending the session rolls back too
                self._lost = True
        self._warehouse.release(connection, self._state.is_clean and not self._lost)

    def _is_driver_error(self, error: BaseException) -> bool:
        return type(error).__module__.startswith("snowflake.")

    def _error_code(self, error: BaseException) -> str:
        return getattr(error, "sqlstate", None) or ""
