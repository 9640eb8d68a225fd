"""What every warehouse does alike: sessions, transactions, logging and cancellation."""

from __future__ import annotations

import logging
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import tzinfo
from pathlib import Path
from typing import Any, ClassVar, Self, TypeVar

from msgspec import Struct

from airflow_dbtlite.errors import CancelledError, CompileError
from airflow_dbtlite.manifest.nodes import Node
from airflow_dbtlite.masking import mask
from airflow_dbtlite.warehouses.column import Column
from airflow_dbtlite.warehouses.dialect import Dialect
from airflow_dbtlite.warehouses.outcome import Outcome, Response, StatementError
from airflow_dbtlite.warehouses.relation import Relation
from airflow_dbtlite.warehouses.versions import VersionSupport
from airflow_dbtlite.warehouses.wap import WapSupport

__all__ = ["Outcome", "Response", "Session", "TextRows", "ViewPolicy", "Warehouse"]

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


class Warehouse(ABC):
    """The base class of a warehouse: its traits and its connections, which open when a session needs one."""

    relation: ClassVar[type[Relation]]
    column: ClassVar[type[Column]]
    dialect: ClassVar[Dialect]
    type: ClassVar[str]
    quoting: ClassVar[Mapping[str, bool]] = {"database": True, "schema": True, "identifier": True}
    max_name_bytes: ClassVar[int | None] = None
    records_last_change: ClassVar[bool] = False  # of each table, which then serves as its load time
    refused_source_keys: ClassVar[tuple[str, ...]] = ()  # in dbt, they make a source something else
    strategies: ClassVar[tuple[str, ...]] = ("append", "delete+insert", "merge", "microbatch")
    unenforced_constraints: ClassVar[frozenset[str]] = frozenset()  # recorded, but never checked
    unsupported_constraints: ClassVar[frozenset[str]] = frozenset()
    seed_types: ClassVar[Mapping[str, str]] = {
        "integer": "integer",
        "bigint": "bigint",
        "huge": "numeric",
        "float": "float8",
        "date": "date",
        "timestamp": "timestamp without time zone",
        "boolean": "boolean",
        "text": "text",
        "time": "time",
    }
    # Under dbt, some warehouses read a seed's file themselves, and so keep a text cell of only spaces,
    # and the line ends inside a cell.
    reads_seed_file: ClassVar[bool] = False
    # Under dbt, some drivers open a transaction with a node's first statement, asked to or not.
    begins_implicitly: ClassVar[bool] = False
    quotes_seed_columns: ClassVar[bool] = True  # unless `quote_columns` says otherwise
    is_embedded: ClassVar[bool] = False  # each process opens the database for itself
    supports_wap: ClassVar[bool] = False  # its sessions have `wap_support`
    appends_comments: ClassVar[bool] = False  # where the query history drops a leading comment

    def __init__(self, connect: Callable[[], Any], *, file: Path | None = None) -> None:
        connecting = threading.Lock()

        def connect_alone() -> Any:
            with connecting:  # Airflow's hooks are not made for threads
                return connect()

        self._connect = connect_alone
        self._file = file
        self._sessions: set[Session] = set()
        self.cancelled = False
        self.project_dir: Path | None = None  # where a relative path in SQL starts, if SQL can read files
        self.query_tag: str | None = None  # the connection's own, where queries have tags

    @classmethod
    @abstractmethod
    def describe(cls, output: Mapping[str, Any]) -> dict[str, Any]:
        """Return the members of `target` for a rendered output of profiles.yml, without secrets."""

    @classmethod
    @abstractmethod
    def from_profile(cls, output: Mapping[str, Any], project_dir: Path) -> Self:
        """Prepare to connect as a rendered output of profiles.yml says."""

    @classmethod
    def source_relation(cls, relation: Relation, source: Node) -> Relation:
        """Return what `source()` gives, for a warehouse whose sources need not be tables."""
        return relation

    @classmethod
    def sets_up_session(cls, words: Sequence[str]) -> bool:
        """Tell, from a statement's words in lower case, whether its effect ends with its session."""
        is_temporary = words[0] == "create" and not {"temp", "temporary"}.isdisjoint(words[:4])
        return is_temporary or words[0] in ("set", "use") or list(words[:2]) == ["alter", "session"]

    @classmethod
    def sets_up_database(cls, words: Sequence[str]) -> bool:
        """Tell whether a statement's effect may reach other sessions, and ends with the process."""
        return False

    @abstractmethod
    def acquire(self) -> Any:
        """Return a connection in autocommit mode, for one session alone."""

    @abstractmethod
    def close(self) -> None:
        """Close every connection."""

    @abstractmethod
    def _new_session(self) -> Session: ...

    @contextmanager
    def session(self) -> Iterator[Session]:
        """Open a session, for one node in one thread. What is not committed by the end is rolled back."""
        session = self._new_session()
        self._sessions.add(session)
        try:
            yield session
        finally:
            self._sessions.discard(session)
            session.close()

    def cancel(self) -> None:
        """Stop running and later statements. It takes no lock, so a signal handler may call it."""
        self.cancelled = True
        for session in self._sessions.copy():
            session.interrupt()

    def raise_if_cancelled(self) -> None:
        if self.cancelled:
            raise CancelledError("The run was cancelled.")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Session(ABC):
    """One connection, on which transactions are opened and closed by statements."""

    def __init__(self, warehouse: Warehouse) -> None:
        self._warehouse = warehouse
        self._connection: Any = None
        self._running: threading.Event | None = None  # set when the latest call into the driver ends
        self.comment: Callable[[str], str] | None = None
        self.last_sql: str | None = None
        self.query_ids: list[str] = []  # where the warehouse gives them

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
        comment, query_ids, self.query_ids = self.comment, self.query_ids, []
        try:
            yield self
        finally:
            self.comment, self.query_ids = comment, query_ids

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
        self._connection = None

    def _error_code(self, error: BaseException) -> str:
        return ""

    def _is_busy(self) -> bool:
        return self._running is not None and not self._running.is_set()

    def _commented(self, sql: str, has_bindings: bool) -> str:
        # With bindings, a driver would read a % or ? in the comment as a placeholder.
        return sql if self.comment is None or has_bindings else self.comment(sql)

    def _until_cancelled(self, rows: TextRows) -> TextRows:
        for row in rows:
            self._warehouse.raise_if_cancelled()
            yield row

    def _query(self, sql: str, *bindings: Any) -> Sequence[tuple[Any, ...]]:
        """Run a statement of our own, which a task's log has no need to show."""
        log.debug("%s", mask(sql))
        return self._call(lambda: self._run(sql, bindings or None, True, None)).rows

    def _open(self) -> Any:
        self._warehouse.raise_if_cancelled()
        if self._connection is None:
            self._connection = self._warehouse.acquire()
        return self._connection

    def _call(self, action: Callable[[], T]) -> T:
        """Call the driver in another thread: inside a driver, Python's signal handlers cannot run."""
        self._open()
        results: list[T] = []
        errors: list[BaseException] = []
        done = threading.Event()

        def work() -> None:
            try:
                results.append(action())
            except BaseException as error:
                errors.append(error)
            finally:
                done.set()

        self._running = done
        try:
            threading.Thread(target=work, name="dbtlite-statement", daemon=True).start()
            while not done.wait(POLL_SECONDS):
                self._warehouse.raise_if_cancelled()
        except BaseException:
            self._stop(done)
            raise
        if not errors:
            return results[0]
        self._warehouse.raise_if_cancelled()
        if self._is_driver_error(errors[0]):
            raise StatementError(mask(str(errors[0]).strip()), self._error_code(errors[0])) from None
        raise errors[0]

    def _stop(self, done: threading.Event) -> None:
        # A request that reaches the server before the statement does is lost, so it is repeated.
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while not done.is_set() and time.monotonic() < deadline:
            self.interrupt()
            done.wait(POLL_SECONDS)
