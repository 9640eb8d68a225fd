"""What every warehouse's sessions do alike: transactions, logging and cancellation."""

from __future__ import annotations

import logging
import time
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import tzinfo
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar, cast

from msgspec import Struct

from airflow_dbtlite.errors import CompileError
from airflow_dbtlite.masking import mask
from airflow_dbtlite.warehouses.driver_thread import DriverCall, DriverThread
from airflow_dbtlite.warehouses.outcome import Outcome, Response, StatementError
from airflow_dbtlite.warehouses.relation import Relation
from airflow_dbtlite.warehouses.versions import VersionSupport
from airflow_dbtlite.warehouses.wap import WapSupport

if TYPE_CHECKING:
    from airflow_dbtlite.warehouses.base import Warehouse

log = logging.getLogger("airflow_dbtlite.sql")

T = TypeVar("T")
TextRows = Iterable[Sequence[str | None]]
POLL_SECONDS = 0.1
_PATIENCE_SECONDS = 10  # how long an interrupted statement may take to stop


class ViewPolicy(Struct, frozen=True):
    """What may happen to the views on a relation that changes."""

    is_ours: Callable[[str, str], bool]  # by schema and name
    drops_foreign: bool
    grants_are_configured: bool  # then the config alone says who reads the relation
    has_post_hooks: bool = False  # or later batches, which may read the views before they move


class Session(ABC):
    """One connection, on which transactions are opened and closed by statements."""

    def __init__(self, warehouse: Warehouse) -> None:
        self._warehouse = warehouse
        self._connection: Any = None
        self._thread: DriverThread | None = None
        self._running: DriverCall | None = None  # the latest
        self.comment: Callable[[str], str] | None = None
        self.last_sql: str | None = None
        self.query_ids: list[str] = []  # where the warehouse gives them
        self.usage: Counter[str] = Counter()  # what the node's statements have cost, for its adapter response
        self.label_comment: str | None = None  # the query comment, if it is to label jobs too
        self.is_retry = False  # an earlier attempt at the node may have left statements running

    @property
    def project_dir(self) -> Path | None:
        return self._warehouse.project_dir

    @property
    @abstractmethod
    def in_transaction(self) -> bool: ...

    @abstractmethod
    def find_relation(self, relation: Relation) -> Relation | None:
        """Return the relation as the warehouse names it, with its type, if it exists."""

    @abstractmethod
    def has_schema(self, relation: Relation) -> bool: ...

    @abstractmethod
    def create_schema_once(self, relation: Relation, create: Callable[[], object]) -> None:
        """Call `create`, and succeed even if someone else creates the same schema meanwhile."""

    @abstractmethod
    def verify_database(self, database: str) -> None:
        """Refuse a database that this connection cannot build in."""

    @abstractmethod
    def type_name(self, type_code: Any) -> str:
        """Name one of an outcome's `type_codes` as dbt does."""

    @abstractmethod
    def _try_lock(self, relation: Relation) -> bool: ...

    @abstractmethod
    def _run(self, sql: str, bindings: Sequence[Any] | None, fetch: bool, limit: int | None) -> Outcome: ...

    @abstractmethod
    def _copy(self, table: str, columns: str, rows: TextRows) -> int: ...

    @abstractmethod
    def _interrupt(self, connection: Any) -> None: ...

    @abstractmethod
    def _release(self, connection: Any) -> None: ...

    @abstractmethod
    def _is_driver_error(self, error: BaseException) -> bool: ...

    def set_query_origin(self, origin: Mapping[str, str], config: Mapping[str, Any]) -> None:  # noqa: B027
        """Set the query tag for the next node, from its `origin` and `config`, where queries have tags."""

    @contextmanager
    def for_another_node(self) -> Iterator[Self]:
        """Let the block label its statements as another node's."""
        own = self.comment, self.label_comment, self.query_ids, self.usage
        self.query_ids, self.usage = [], Counter()
        try:
            yield self
        finally:
            self.comment, self.label_comment, self.query_ids, self.usage = own

    def run_python(self, code: str, model: Mapping[str, Any], path: str, line: int) -> Response:
        """Run a Python model's code, which ends by writing a table. It starts at this line of this file."""
        raise CompileError(f"Python models are not supported on {self._warehouse.type}.")

    def wap_support(self) -> WapSupport:
        raise CompileError(f"`wap` is not supported on {self._warehouse.type}.")

    def version_support(self) -> VersionSupport:
        raise CompileError(f"`reuse` is not supported on {self._warehouse.type}.")

    def in_place_of(self, relation: Relation) -> Relation:
        """Return what holds the relation's rows for this session: itself, unless `wap` has a candidate."""
        return relation

    def text_of(self, query: str) -> str:
        """Return a query as it must be sent: itself, unless `wap` has a candidate."""
        return query

    def mark_borrowing(self, view: Relation) -> None:  # noqa: B027
        """Note that a view may read another target's relations, where it could stop their rebuilds."""

    def seed_time_zone(self) -> tzinfo | None:
        """Return the zone that a seed's times must be moved to, or None if the warehouse reads offsets."""
        return None

    def lock_for_build(self, relation: Relation) -> None:
        """Wait until no other session builds the relation, and keep others waiting until this one closes."""
        # Polling holds no snapshot, which a `create index concurrently` of the other run would wait for.
        logged = False
        while not self._try_lock(relation):
            if not logged:
                logging.getLogger(__name__).info("Waiting for another run to finish with %s", relation)
            logged = True
            time.sleep(POLL_SECONDS)
            self._warehouse.raise_if_cancelled()

    def keep_views(
        self, relation: Relation, change: Callable[[], object], policy: ViewPolicy, retyped: Sequence[str]
    ) -> None:
        """Call `change`, which alters the relation's columns. Most warehouses bind views by name."""
        change()

    def lock(self, relation: Relation, *, with_views: bool) -> None:  # noqa: B027
        """Lock the relation until the commit. `with_views` lets `keep_views` follow without a deadlock."""

    def holds_views(self, relation: Relation) -> bool:
        """Tell whether dropping the relation would take views with it."""
        return False

    def replace(
        self,
        relation: Relation,
        drop: Callable[[], object],
        create: Callable[[], object],
        policy: ViewPolicy,
        built: Relation | None,
    ) -> None:
        """Replace the relation with the one that `create` puts under its name: `built`, if given."""
        drop()
        create()

    def empty(self, relation: Relation, truncate: Callable[[], object], *, may_delete: bool) -> None:
        """Remove a table's rows, to make way for new ones."""
        truncate()

    def query(self, sql: str) -> Sequence[tuple[Any, ...]]:
        """Run a statement of our own, which only a debug log shows."""
        return self._query(sql)

    def try_query(self, sql: str) -> Sequence[tuple[Any, ...]] | None:
        """Return a query's rows, or None if the warehouse refuses its text or a value."""
        try:
            return self._query(sql)
        except StatementError as error:
            if not error.code.startswith(("0A", "22", "42")):
                raise
            return None

    @contextmanager
    def undone_if_refused(self) -> Iterator[None]:
        """End a block at a statement that is refused and go on, unless that ends a transaction."""
        was_open = self.in_transaction
        try:
            yield
        except StatementError:
            if was_open:
                raise

    def execute(
        self,
        sql: str,
        *,
        begin: bool = False,
        fetch: bool = False,
        limit: int | None = None,
        bindings: Sequence[Any] | None = None,
    ) -> Outcome:
        """Run any number of statements, and return the outcome of the last."""
        if self._warehouse.dialect.is_blank(sql):
            return Outcome()
        if "\0" in sql:  # a driver would run only the text before it
            raise CompileError("The SQL holds a NUL character, which no warehouse reads. Remove it.")
        if begin:
            self.begin()
        self.last_sql = sql.strip()
        text = self._commented(sql, has_bindings=bool(bindings))
        log.info("%s", mask(self.last_sql), extra={"sent": lambda: text})
        started = time.perf_counter()
        outcome = self._call(lambda: self._run(text, bindings or None, fetch, limit))
        log.info(
            "%s in %.3f s",
            outcome.response,
            time.perf_counter() - started,
            extra={"response": outcome.response},
        )
        return outcome

    def load(self, table: str, columns: str, rows: TextRows) -> int:
        """Stream rows into a table's columns, both given as SQL, and return how many there were."""
        self.begin()
        log.info("%s", mask(f"copy {table} ({columns})"))
        started = time.perf_counter()
        count = self._call(lambda: self._copy(table, columns, self._until_cancelled(rows)))
        log.info("COPY %d in %.3f s", count, time.perf_counter() - started)
        return count

    def begin(self) -> None:
        if not self.in_transaction:
            self._query("begin")

    def commit(self) -> None:
        if self.in_transaction:
            self._query("commit")

    def rollback(self) -> None:
        if self.in_transaction:
            self._query("rollback")

    def interrupt(self) -> None:
        connection = self._connection
        if connection is not None and self._is_busy():
            self._interrupt(connection)

    def close(self) -> None:
        # A connection whose statement would not stop is abandoned: any call on it would hang too.
        if self._connection is not None and not self._is_busy():
            self._release(self._connection)
        self._connection = self._thread = None

    def _error_code(self, error: BaseException) -> str:
        return ""

    def _is_busy(self) -> bool:
        return self._running is not None and not self._running.is_done

    def _commented(self, sql: str, has_bindings: bool) -> str:
        # With bindings, a driver would read a % or ? in the comment as a placeholder.
        return sql if self.comment is None or has_bindings else self.comment(sql)

    def _until_cancelled(self, rows: TextRows) -> TextRows:
        for row in rows:
            self._warehouse.raise_if_cancelled()
            yield row

    def _query(self, sql: str, *bindings: Any) -> Sequence[tuple[Any, ...]]:
        """Run a statement of our own, which a task's log has no need to show."""
        if log.isEnabledFor(logging.DEBUG):
            log.debug("%s", mask(sql))
        return self._call(lambda: self._run(sql, bindings or None, True, None)).rows

    def _open(self) -> Any:
        self._warehouse.raise_if_cancelled()
        if self._connection is None:
            self._connection = self._warehouse.acquire()
        return self._connection

    def _call(self, action: Callable[[], T]) -> T:
        self._open()
        if self._thread is None or self._is_busy():
            self._thread = DriverThread()
        call = self._running = DriverCall(action)
        try:
            self._thread.submit(call)
            while not call.wait(POLL_SECONDS):
                self._warehouse.raise_if_cancelled()
        except BaseException:
            self._stop(call)
            raise
        if call.error is None:
            return cast("T", call.result)
        self._warehouse.raise_if_cancelled()
        if self._is_driver_error(call.error):
            raise StatementError(mask(str(call.error).strip()), self._error_code(call.error)) from None
        raise call.error

    def _stop(self, call: DriverCall) -> None:
        # A request that reaches the server before the statement does is lost, so it is repeated.
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while not call.is_done and time.monotonic() < deadline:
            self.interrupt()
            call.wait(POLL_SECONDS)
