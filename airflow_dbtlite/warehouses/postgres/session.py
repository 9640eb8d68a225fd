"""One node's statements and transactions on PostgreSQL."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from datetime import timedelta, timezone, tzinfo
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from airflow_dbtlite.errors import CompileError, WarehouseError
from airflow_dbtlite.warehouses.base import Session, TextRows, ViewPolicy
from airflow_dbtlite.warehouses.outcome import Outcome, Response, StatementError
from airflow_dbtlite.warehouses.postgres.dialect import (
    DIALECT,
    after_each_transaction,
    around_commit,
    quote_name,
)
from airflow_dbtlite.warehouses.postgres.driver import (
    IDLE,
    TYPE_NAMES,
    copy_batches,
    from_driver,
    is_direct,
    is_psycopg2,
    plain_cursor,
    rejected_row,
    relay_copy,
    stream_copy,
)
from airflow_dbtlite.warehouses.postgres.rebuild.dependents import (
    MARK_BORROWING,
    UNFIT,
    attempt,
    find_existing,
)
from airflow_dbtlite.warehouses.postgres.relation import (
    MAX_NAME_BYTES,
    PostgresRelation,
    sql_name,
    stored_name,
)
from airflow_dbtlite.warehouses.postgres.transaction import savepoint
from airflow_dbtlite.warehouses.relation import Relation
from airflow_dbtlite.warehouses.versions import VersionSupport
from airflow_dbtlite.warehouses.wap import WapSupport

if TYPE_CHECKING:
    from airflow_dbtlite.warehouses.postgres.warehouse import PostgresWarehouse

# At a stricter level, a build would miss what others commit while it runs, such as a new view.
_BEGIN = "begin isolation level read committed"
_RELATION_TYPES = {"r": "table", "p": "table", "f": "table", "v": "view", "m": "materialized_view"}


class PostgresSession(Session):
    """A session on PostgreSQL, with advisory locks, and rebuilds that keep dependent views.

    The `rebuild` modules are imported late, since most tasks only test a relation or add to it.
    """

    _warehouse: PostgresWarehouse
    _pooled_lock: int | None = None  # the key of an advisory lock that each transaction must take again
    _before_commit: tuple[Callable[[], None], ...] = ()
    _changing: str | None = None  # the table whose views are out of the way

    @property
    def in_transaction(self) -> bool:
        return self._connection is not None and self._connection.info.transaction_status != IDLE

    def find_relation(self, relation: Relation) -> Relation | None:
        schema, name = stored_name(relation, "schema"), stored_name(relation, "identifier")
        rows = self._query(
            "select c.relkind::text from pg_catalog.pg_class c"
            " join pg_catalog.pg_namespace n on n.oid = c.relnamespace"
            " where n.nspname = %s and c.relname = %s",
            schema,
            name,
        )
        if not rows or rows[0][0] not in _RELATION_TYPES:
            return None
        database = stored_name(relation, "database") or self._connection.info.dbname
        return PostgresRelation.create(database, schema, name, _RELATION_TYPES[rows[0][0]])

    def has_schema(self, relation: Relation) -> bool:
        name = stored_name(relation, "schema")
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

    def wap_support(self) -> WapSupport:
        from airflow_dbtlite.warehouses.postgres.wap import PostgresWap

        return PostgresWap(
            self._query,
            lambda *copy: self._call(lambda: stream_copy(self._connection, *copy)),
            self._finish_transaction,
        )

    def version_support(self) -> VersionSupport:
        from airflow_dbtlite.warehouses.postgres.versions import PostgresVersions

        return PostgresVersions(self.try_query)

    def mark_borrowing(self, view: Relation) -> None:
        self.execute(MARK_BORROWING.format(view.render()))

    def seed_time_zone(self) -> tzinfo:
        # COPY would drop an offset, where dbt's inserts move the time to the session's zone.
        try:
            return ZoneInfo(self._open().info.parameter_status("TimeZone"))
        except ZoneInfoNotFoundError:  # such as `UTC+5`
            ((seconds,),) = self._query("select extract(timezone from now())::integer")
            return timezone(timedelta(seconds=seconds))

    def execute(self, sql: str, **options: Any) -> Outcome:
        if self._before_commit and (parts := around_commit(sql)):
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
        from airflow_dbtlite.warehouses.postgres.rebuild.columns import change_columns

        name, outer = sql_name(relation), self._changing
        if name == outer:
            change()
            return
        self._changing = name
        try:
            self._start(lambda: change_columns(self._query, self._relay, name, change, policy, retyped))
        finally:
            self._changing = outer

    def lock(self, relation: Relation, *, with_views: bool) -> None:
        from airflow_dbtlite.warehouses.postgres.rebuild.locks import lock_relation

        name = sql_name(relation)
        found = find_existing(self._query, name) if self.in_transaction and name != self._changing else None
        if found and found.is_owned:
            lock_relation(self._query, name, found, alone=not with_views)

    def holds_views(self, relation: Relation) -> bool:
        found = find_existing(self._query, sql_name(relation))
        return bool(found and found.dependents.views)

    def replace(
        self,
        relation: Relation,
        drop: Callable[[], object],
        create: Callable[[], object],
        policy: ViewPolicy,
        built: Relation | None,
    ) -> None:
        from airflow_dbtlite.warehouses.postgres.rebuild.swap import Swap

        schema, name = (quote_name(stored_name(relation, part)) for part in ("schema", "identifier"))
        swap = Swap(self._query, self._relay, schema, name, drop, policy)
        self._start(lambda: swap.begin(create, sql_name(built) if built else None))

    def empty(self, relation: Relation, truncate: Callable[[], object], *, may_delete: bool) -> None:
        from airflow_dbtlite.warehouses.postgres.rebuild.rows import empty_table

        name = sql_name(relation)
        self._start(lambda: empty_table(self._query, self._relay, name, truncate, may_delete=may_delete))

    def try_query(self, sql: str) -> Sequence[tuple[Any, ...]] | None:
        rows: list[tuple[Any, ...]] = []
        if not self.in_transaction:
            return super().try_query(sql)
        return None if attempt(self._query, lambda: rows.extend(self._query(sql)), UNFIT) else rows

    @contextmanager
    def undone_if_refused(self) -> Iterator[None]:
        with suppress(StatementError), savepoint(self._query) if self.in_transaction else nullcontext():
            yield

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
        direct = is_direct(self._open())
        ((taken,),) = self._query(f"select case when {direct} then pg_try_advisory_lock({key}) end")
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
        text = after_each_transaction(sql, prefix)
        try:
            return self._send(prefix * is_idle + text, bindings, fetch, limit)
        except Exception as error:
            # `vacuum` and its like must stand alone, so they run as the role that signed in.
            if (
                not is_idle
                or self._error_code(error) != "25001"
                or len(list(DIALECT.split_statements(sql))) > 1
            ):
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


def _lock_key(relation: Relation) -> int:
    schema, name = (stored_name(relation, part).encode() for part in ("schema", "identifier"))
    # Each relation has an array type, whose name is cut to fit. Two builds must not pick one name at once.
    digest = hashlib.sha256(b"dbtlite\0" + schema + b"\0" + name[: MAX_NAME_BYTES - 3]).digest()
    return int.from_bytes(digest[:8]) >> 1
