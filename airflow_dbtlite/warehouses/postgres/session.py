"""PostgreSQL, through psycopg 3 or psycopg2: Airflow's hook may give either."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta, timezone, tzinfo
from functools import partial
from itertools import pairwise
from pathlib import Path
from types import SimpleNamespace
from typing import Any, ClassVar, Self
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from airflow_dbtlite.errors import CompileError, WarehouseError
from airflow_dbtlite.warehouses.base import Session, TextRows, ViewPolicy, Warehouse
from airflow_dbtlite.warehouses.column import Column
from airflow_dbtlite.warehouses.outcome import Outcome, Response
from airflow_dbtlite.warehouses.postgres.driver import (
    TYPE_NAMES,
    connect_with_retries,
    copy_batches,
    errors_as,
    from_driver,
    is_psycopg2,
    plain_cursor,
    rejected_row,
    relay_copy,
)
from airflow_dbtlite.warehouses.postgres.rebuild.columns import change_columns
from airflow_dbtlite.warehouses.postgres.rebuild.dependents import UNFIT, attempt, find_existing
from airflow_dbtlite.warehouses.postgres.rebuild.locks import lock_relation
from airflow_dbtlite.warehouses.postgres.rebuild.rows import empty_table
from airflow_dbtlite.warehouses.postgres.rebuild.swap import Swap
from airflow_dbtlite.warehouses.relation import Relation
from airflow_dbtlite.warehouses.sql import quote_name, split_statements, tokens

_MAX_NAME_BYTES = 63
_IDLE = 0  # libpq's transaction status outside a transaction
# At a stricter level, a build would miss what others commit while it runs, such as a new view.
_BEGIN = "begin isolation level read committed"
_RELATION_TYPES = {"r": "table", "p": "table", "f": "table", "v": "view", "m": "materialized_view"}
_LIBPQ_KEYS = ("host", "port", "user", "dbname", "connect_timeout", "application_name")
_TLS_KEYS = ("sslmode", "sslcert", "sslkey", "sslrootcert")
_DEFAULTS = {
    **dict.fromkeys(("host", "user", "role", "search_path", *_TLS_KEYS)),
    "port": 5432,
    "connect_timeout": 10,
    "keepalives_idle": 0,
    "application_name": "dbt",
    "retries": 1,
}


@dataclass(frozen=True, eq=False, repr=False)
class PostgresRelation(Relation):
    _max_name_bytes: ClassVar[int | None] = _MAX_NAME_BYTES


class PostgresColumn(Column):
    @property
    def data_type(self) -> str:
        return self.dtype if self.is_string() and self.char_size is None else super().data_type


class PostgresWarehouse(Warehouse):
    type = "postgres"
    relation = PostgresRelation
    column = PostgresColumn
    max_name_bytes = _MAX_NAME_BYTES
    begins_implicitly = True

    def __init__(self, connect: Callable[[], Any], *, file: Path | None = None) -> None:
        super().__init__(connect, file=file)
        self._idle: list[Any] = []
        self._role: str | None = None
        self.role_prefix = ""  # sets the role for one transaction, behind a pooler

    @classmethod
    def describe(cls, output: Mapping[str, Any]) -> dict[str, Any]:
        database = output.get("dbname", output.get("database"))
        for key, value in (("dbname", database), ("schema", output.get("schema"))):
            if value is None:
                raise CompileError(f"A postgres target needs '{key}'. Add it to the profile.")
        members = {key: output.get(key, default) for key, default in _DEFAULTS.items()}
        names = {"database": str(database), "dbname": str(database), "schema": str(output["schema"])}
        return members | names | {"type": cls.type}

    @classmethod
    def from_profile(cls, output: Mapping[str, Any], project_dir: Path) -> Self:
        target = cls.describe(output)
        arguments = {key: target[key] for key in (*_LIBPQ_KEYS, *_TLS_KEYS) if target[key] is not None}
        if password := output.get("password", output.get("pass")):
            arguments["password"] = str(password)
        if target["keepalives_idle"]:
            arguments["keepalives_idle"] = target["keepalives_idle"]
        if target["search_path"]:
            arguments["options"] = "-c search_path=" + re.sub(r"[\\ ]", r"\\\g<0>", target["search_path"])
        warehouse = cls(partial(connect_with_retries, arguments, int(target["retries"])))
        warehouse._role = target["role"]
        return warehouse

    def acquire(self) -> Any:
        with suppress(IndexError):
            while connection := self._idle.pop():
                # A server or a pooler may have ended it while it was idle.
                with suppress(WarehouseError), errors_as("The connection was lost"):
                    plain_cursor(connection).execute("select 1")
                    return self._prepared(connection)
                connection.close()
        with errors_as("Could not connect to PostgreSQL"):
            connection = self._connect()
            connection.commit()
            connection.autocommit = True
            if is_psycopg2(connection):
                connection.set_client_encoding("UTF8")
            return self._prepared(connection)

    def _prepared(self, connection: Any) -> Any:
        # From a SQL_ASCII database, psycopg 3 would give text as bytes.
        if connection.info.parameter_status("client_encoding") != "UTF8":
            plain_cursor(connection).execute("set client_encoding = 'UTF8'")
        # The drivers read times in no other style. The order of day and month stays the server's.
        if not (connection.info.parameter_status("DateStyle") or "ISO").startswith("ISO"):
            plain_cursor(connection).execute("set datestyle = 'ISO'")
        # The query of a killed process would run on, and keep its locks. Servers before 14, and
        # those on Windows, refuse the setting.
        with suppress(WarehouseError), errors_as("Could not watch the connection"):
            plain_cursor(connection).execute("set client_connection_check_interval = '1s'")
        if self._role:
            cursor = plain_cursor(connection)
            cursor.execute(f"select {_is_direct(connection)}")
            if cursor.fetchone()[0]:
                cursor.execute(f"set role {_role_sql(self._role)}")
            else:
                self.role_prefix = f"set local role {_role_sql(self._role)}; "
        return connection

    def release(self, connection: Any) -> None:
        """Keep the connection for another node, with no trace of this one."""
        try:
            with errors_as("Could not reset the connection"), plain_cursor(connection) as cursor:
                if connection.info.transaction_status != _IDLE:
                    cursor.execute("rollback")
                cursor.execute("discard all")
        except WarehouseError:
            connection.close()
        else:
            self._idle.append(connection)

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()

    def _new_session(self) -> Session:
        return PostgresSession(self)


class PostgresSession(Session):
    _warehouse: PostgresWarehouse
    _pooled_lock: int | None = None  # the key of a turn that each transaction must take again
    _before_commit: tuple[Callable[[], None], ...] = ()
    _changing: str | None = None  # the table whose views are out of the way

    @property
    def in_transaction(self) -> bool:
        return self._connection is not None and self._connection.info.transaction_status != _IDLE

    def find_relation(self, relation: Relation) -> Relation | None:
        schema, name = _stored_name(relation, "schema"), _stored_name(relation, "identifier")
        rows = self._query(
            "select c.relkind::text from pg_catalog.pg_class c"
            " join pg_catalog.pg_namespace n on n.oid = c.relnamespace"
            " where n.nspname = %s and c.relname = %s",
            schema,
            name,
        )
        if not rows or rows[0][0] not in _RELATION_TYPES:
            return None
        database = _stored_name(relation, "database") or self._connection.info.dbname
        return PostgresRelation.create(database, schema, name, _RELATION_TYPES[rows[0][0]])

    def has_schema(self, relation: Relation) -> bool:
        name = _stored_name(relation, "schema")
        return bool(self._query("select 1 from pg_catalog.pg_namespace where nspname = %s", name))

    def create_schema_once(self, relation: Relation, create: Callable[[], object]) -> None:
        # `if not exists` still fails when another session commits the same schema first.
        nested = self.in_transaction
        self._query("savepoint dbtlite_schema" if nested else _BEGIN)
        try:
            create()
        except WarehouseError:
            self._query("rollback to savepoint dbtlite_schema" if nested else "rollback")
            if not self.has_schema(relation):
                raise
        if not nested:
            self.commit()

    def verify_database(self, database: str) -> None:
        if database.strip('"').lower() == self._open().info.dbname.lower():
            return
        # A connection pooler may know the database under another name.
        ((connected,),) = self._query("select current_database()")
        if database.strip('"').lower() != connected.lower():
            raise CompileError(
                f"The connection is to the database '{connected}', and PostgreSQL cannot build in "
                f"'{database}' from there. Make the target's database and the connection's the same."
            )

    def type_name(self, type_code: Any) -> str:
        return TYPE_NAMES.get(type_code, f"unknown type_code {type_code}")

    def seed_time_zone(self) -> tzinfo:
        # COPY would drop an offset, where dbt's inserts move the time to the session's zone.
        try:
            return ZoneInfo(self._open().info.parameter_status("TimeZone"))
        except ZoneInfoNotFoundError:  # such as `UTC+5`
            ((seconds,),) = self._query("select extract(timezone from now())::integer")
            return timezone(timedelta(seconds=seconds))

    def execute(self, sql: str, **options: Any) -> Outcome:
        if self._before_commit and (parts := _around_commit(sql)):
            super().execute(parts[0], **options)
            self._finish_transaction()
            sql = parts[1]
        return super().execute(sql, **options)

    def begin(self) -> None:
        if not self.in_transaction:
            self._before_commit = ()
            self._query(_BEGIN)
            if self._pooled_lock is not None:
                self._query(f"select pg_advisory_xact_lock({self._pooled_lock})")

    def commit(self) -> None:
        self._finish_transaction()
        super().commit()

    def keep_views(
        self, relation: Relation, change: Callable[[], object], policy: ViewPolicy, retyped: Sequence[str]
    ) -> None:
        name, outer = _sql_name(relation), self._changing
        if name == outer:
            change()
            return
        self._changing = name
        try:
            self._start(lambda: change_columns(self._query, self._relay, name, change, policy, retyped))
        finally:
            self._changing = outer

    def lock(self, relation: Relation, *, with_views: bool) -> None:
        name = _sql_name(relation)
        found = find_existing(self._query, name) if self.in_transaction and name != self._changing else None
        if found and found.is_owned:
            lock_relation(self._query, name, found, alone=not with_views)

    def holds_views(self, relation: Relation) -> bool:
        found = find_existing(self._query, _sql_name(relation))
        return bool(found and found.dependents.views)

    def replace(
        self,
        relation: Relation,
        drop: Callable[[], object],
        create: Callable[[], object],
        policy: ViewPolicy,
        built: Relation | None,
    ) -> None:
        schema, name = (quote_name(_stored_name(relation, part)) for part in ("schema", "identifier"))
        swap = Swap(self._query, self._relay, schema, name, drop, policy)
        self._start(lambda: swap.begin(create, _sql_name(built) if built else None))

    def empty(self, relation: Relation, truncate: Callable[[], object], *, may_delete: bool) -> None:
        name = _sql_name(relation)
        self._start(lambda: empty_table(self._query, self._relay, name, truncate, may_delete=may_delete))

    def try_query(self, sql: str) -> Sequence[tuple[Any, ...]] | None:
        rows: list[tuple[Any, ...]] = []
        if not self.in_transaction:
            return super().try_query(sql)
        return None if attempt(self._query, lambda: rows.extend(self._query(sql)), UNFIT) else rows

    def _start(self, work: Callable[[], Callable[[], None] | None]) -> None:
        """Do `work` in a transaction, and what it returns just before that commits."""
        nested = self.in_transaction
        self.begin()
        if rest := work():
            self._before_commit = (*self._before_commit, rest)
        if not nested:
            self.commit()

    def _finish_transaction(self) -> None:
        steps, self._before_commit = self._before_commit, ()
        for step in steps if self.in_transaction else ():
            step()

    def _try_lock(self, relation: Relation) -> bool:
        key = _lock_key(relation)
        # Behind a pooler, a lock that outlived the transaction would never be released.
        is_direct = _is_direct(self._open())
        ((taken,),) = self._query(f"select case when {is_direct} then pg_try_advisory_lock({key}) end")
        if taken is None:
            self._query(_BEGIN)
            ((taken,),) = self._query(f"select pg_try_advisory_xact_lock({key})")
            if taken:
                self._pooled_lock = key
            else:
                self.rollback()
        return bool(taken)

    def _error_code(self, error: BaseException) -> str:
        return getattr(getattr(error, "diag", None), "sqlstate", None) or ""

    def _run(self, sql: str, bindings: Sequence[Any] | None, fetch: bool, limit: int | None) -> Outcome:
        prefix = self._warehouse.role_prefix
        if not prefix:
            return self._send(sql, bindings, fetch, limit)
        prefix, is_idle = prefix.replace("%", "%%") if bindings else prefix, not self.in_transaction
        text = _after_each_transaction(sql, prefix)
        try:
            return self._send(prefix * is_idle + text, bindings, fetch, limit)
        except Exception as error:
            # `vacuum` and its like must stand alone, so they run as the role that signed in.
            if not is_idle or self._error_code(error) != "25001" or len(list(split_statements(sql))) > 1:
                raise
        return self._send(sql, bindings, fetch, limit)

    def _send(self, sql: str, bindings: Sequence[Any] | None, fetch: bool, limit: int | None) -> Outcome:
        with plain_cursor(self._connection) as cursor:
            cursor.execute(sql, bindings)
            while not is_psycopg2(self._connection) and cursor.nextset():
                pass
            message = cursor.statusmessage or "OK"
            code = " ".join(word for word in message.split() if not word.isdigit())
            response = Response(message, code, cursor.rowcount)
            if not fetch or cursor.description is None:
                return Outcome(response)
            names = tuple(column.name for column in cursor.description)
            types = tuple(column.type_code for column in cursor.description)
            return Outcome(response, names, cursor.fetchmany(limit) if limit else cursor.fetchall(), types)

    def _copy(self, table: str, columns: str, rows: TextRows) -> int:
        sql = f"copy {table} ({columns}) from stdin"
        batches = copy_batches(rows)
        with plain_cursor(self._connection) as cursor:
            try:
                if is_psycopg2(self._connection):
                    cursor.copy_expert(sql, SimpleNamespace(read=lambda _: next(batches, b""), readline=None))
                else:
                    with cursor.copy(sql) as copy:
                        for batch in batches:
                            copy.write(batch)
            except Exception as error:
                raise rejected_row(error) or error from None
            return int(cursor.rowcount)

    def _relay(self, source: str, target: str) -> None:
        self._call(lambda: relay_copy(self._connection, source, target))

    def _interrupt(self, connection: Any) -> None:
        try:
            connection.cancel()
        except Exception as error:
            # A connection that is already lost has nothing to cancel.
            if not self._is_driver_error(error):
                raise

    def _release(self, connection: Any) -> None:
        self._warehouse.release(connection)

    def _is_driver_error(self, error: BaseException) -> bool:
        return from_driver(error)


def _statements(sql: str) -> Iterator[tuple[int, str, str]]:
    """Yield where each statement starts, its first word and its text. `end` is given as `commit`."""
    # `end` also closes the body of a function that starts with `begin atomic`.
    ends = not re.search(r"\batomic\b", sql, re.I)
    start = 0
    for first_word, text in split_statements(sql):
        start = sql.index(text, start)
        yield start, "commit" if ends and first_word == "end" else first_word, text
        start += len(text)


def _around_commit(sql: str) -> tuple[str, str] | None:
    """Split the text before its first statement that commits, if it has one."""
    return next(((sql[:start], sql[start:]) for start, word, _ in _statements(sql) if word == "commit"), None)


def _after_each_transaction(sql: str, prefix: str) -> str:
    """Put `prefix` before each statement of the text that follows the end of a transaction."""
    for (_, word, text), (start, _, _) in reversed(list(pairwise(_statements(sql)))):
        if word in ("commit", "rollback", "abort") and not any(t[0].lower() == "to" for t in tokens(text)):
            sql = sql[:start] + prefix + sql[start:]
    return sql


def _is_direct(connection: Any) -> str:
    """A pooler makes up its own process ids. It may pass the server's session on after each transaction."""
    return f"pg_backend_pid() = {connection.info.backend_pid}"


def _role_sql(role: str) -> str:
    """dbt leaves the role unquoted, so a plain name folds to lower case and a quoted one does not."""
    return role if re.fullmatch(r'\w+|"[^"]+"', role) else quote_name(role)


def _sql_name(relation: Relation) -> str:
    return ".".join(
        quote_name(name) for part in ("schema", "identifier") if (name := _stored_name(relation, part))
    )


def _lock_key(relation: Relation) -> int:
    schema, name = (_stored_name(relation, part).encode() for part in ("schema", "identifier"))
    # Each relation has an array type, whose name is cut to fit. Two builds must not pick one name at once.
    digest = hashlib.sha256(b"dbtlite\0" + schema + b"\0" + name[: _MAX_NAME_BYTES - 3]).digest()
    return int.from_bytes(digest[:8]) >> 1


def _stored_name(relation: Relation, part: str) -> str:
    name: str = relation.path.get_part(part) or ""
    return name if relation.quote_policy.get_part(part) else name.lower()
