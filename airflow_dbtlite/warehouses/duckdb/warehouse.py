"""DuckDB: one database for the threads of a process, and a file lock so that processes queue."""

from __future__ import annotations

import csv
import logging
import re
import tempfile
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, Self

from airflow_dbtlite.errors import CompileError, WarehouseError, did_you_mean
from airflow_dbtlite.manifest.nodes import Node
from airflow_dbtlite.masking import mask
from airflow_dbtlite.warehouses.base import POLL_SECONDS, Session, TextRows, Warehouse
from airflow_dbtlite.warehouses.duckdb.dialect import DIALECT, quote_text
from airflow_dbtlite.warehouses.duckdb.files import external_location
from airflow_dbtlite.warehouses.duckdb.profile import DuckDBProfile, is_duckdb_error
from airflow_dbtlite.warehouses.duckdb.relation import DuckDBColumn, DuckDBRelation
from airflow_dbtlite.warehouses.duckdb.versions import DuckDBVersions
from airflow_dbtlite.warehouses.duckdb.wap import DuckDBWap
from airflow_dbtlite.warehouses.outcome import Outcome, RejectedRowError, Response, StatementError
from airflow_dbtlite.warehouses.relation import Relation

log = logging.getLogger(__name__)

_OPENS = frozenset({"begin", "start"})
_CLOSES = frozenset({"commit", "end", "rollback", "abort"})


class DuckDBWarehouse(Warehouse):
    """Opens the database once, under a file lock, and gives each session a cursor of it."""

    type = "duckdb"
    dialect = DIALECT
    relation = DuckDBRelation
    column = DuckDBColumn
    seed_types = {**Warehouse.seed_types, "huge": "hugeint"}
    reads_seed_file = True
    is_embedded = True
    supports_wap = True
    refused_source_keys = ("plugin",)

    def __init__(self, connect: Callable[[], Any], *, file: Path | None = None) -> None:
        super().__init__(connect, file=file)
        self._database: Any = None
        self._held = ExitStack()
        self._opening = threading.Lock()
        self._session_setup: Sequence[str] = ()
        self.module_paths: Sequence[str] = ()  # where Python models also import from
        # Two transactions that create one schema conflict, even with `if not exists`.
        self.schema_lock = threading.Lock()
        self.builders: dict[str, Session] = {}  # by relation; other processes wait for the file

    @classmethod
    def describe(cls, output: Mapping[str, Any]) -> dict[str, Any]:
        return DuckDBProfile.read(output).target_members() | {"type": cls.type}

    @classmethod
    def from_profile(cls, output: Mapping[str, Any], project_dir: Path) -> Self:
        profile = DuckDBProfile.read(output)
        warehouse = cls(lambda: profile.connect(project_dir), file=profile.file(project_dir))
        warehouse._session_setup = profile.session_setup()
        warehouse.module_paths = profile.module_paths
        return warehouse

    @classmethod
    def source_relation(cls, relation: Relation, source: Node) -> Relation:
        return relation.incorporate(external=external_location(source))

    @classmethod
    def sets_up_database(cls, words: Sequence[str]) -> bool:
        if words[0] == "create":
            return "secret" in words[:5] and "persistent" not in words[:4]
        if words[0] in ("call", "pragma"):  # others, such as `dbgen`, write data
            return "=" in words[2:3] or "".join(words[1:2]).startswith(("enable_", "disable_", "load_"))
        # A setting's own scope decides whether a plain `set` reaches other sessions.
        is_local = words[0] == "set" and not {"variable", "session", "local"}.isdisjoint(words[1:2])
        return not is_local and words[0] in ("attach", "detach", "install", "load", "set", "reset")

    def acquire(self) -> Any:
        try:
            with self._opening:
                if self._database is None:
                    self._open_database()
                connection = self._database.cursor()
            if self.project_dir and self.project_dir.resolve() != Path.cwd():
                with suppress(Exception):  # a profile may forbid files, or lock the settings
                    connection.execute(f"set file_search_path = {quote_text(str(self.project_dir))}")
            for sql in self._session_setup:
                connection.execute(sql)
        except Exception as error:
            if not isinstance(error, OSError) and not is_duckdb_error(error):
                raise
            raise WarehouseError(mask(f"Could not open the DuckDB database: {error}")) from None
        return connection

    def close(self) -> None:
        self._held.close()
        self._database = None

    def _new_session(self) -> Session:
        return DuckDBSession(self)

    def _open_database(self) -> None:
        with ExitStack() as held:
            if self._file is not None:
                held.callback(self._wait_for_lock(self._file.resolve()).release)
            self._database = self._connect()
            held.callback(self._database.close)
            self._held = held.pop_all()

    def _wait_for_lock(self, file: Path) -> Any:
        from filelock import FileLock, Timeout

        if not file.parent.is_dir():
            raise CompileError(f"The folder of the DuckDB database {file} does not exist. Create it.")
        lock = FileLock(f"{file}.lock", thread_local=False)
        logged = False
        while True:
            try:
                lock.acquire(timeout=POLL_SECONDS)
            except Timeout:
                self.raise_if_cancelled()
                if not logged:
                    log.info("Waiting for another process to finish with %s", file)
                logged = True
            else:
                return lock


class DuckDBSession(Session):
    """One node's statements on DuckDB. It tracks the transaction itself, as the driver does not tell."""

    _warehouse: DuckDBWarehouse
    _in_transaction = False  # the driver does not tell

    @property
    def in_transaction(self) -> bool:
        return self._in_transaction

    def find_relation(self, relation: Relation) -> Relation | None:
        rows = self._query(
            "select table_catalog, table_schema, table_name, table_type from system.information_schema.tables"
            " where lower(table_catalog) = lower(coalesce(?, current_database()))"
            " and lower(table_schema) = lower(?) and lower(table_name) = lower(?)",
            relation.database,
            relation.schema,
            relation.identifier,
        )
        if not rows:
            return None
        database, schema, name, kind = rows[0]
        return DuckDBRelation.create(database, schema, name, "view" if kind == "VIEW" else "table")

    def has_schema(self, relation: Relation) -> bool:
        sql = (
            "select 1 from duckdb_schemas() where lower(schema_name) = lower(?)"
            " and lower(database_name) = lower(coalesce(?, current_database()))"
        )
        return bool(self._query(sql, relation.schema, relation.database))

    def create_schema_once(self, relation: Relation, create: Callable[[], object]) -> None:
        nested = self.in_transaction
        with self._warehouse.schema_lock:
            create()
            if not nested:
                self.commit()

    def verify_database(self, database: str) -> None:
        attached = [name for (name,) in self._query("select database_name from duckdb_databases()")]
        if database.lower() not in map(str.lower, attached):
            ((current,),) = self._query("select current_database()")
            hint = did_you_mean(database, attached, f"The open file's database is '{current}'.")
            raise CompileError(f"DuckDB has no database named '{database}'.{hint}")

    def run_python(self, code: str, model: Mapping[str, Any], path: str, line: int) -> Response:
        from airflow_dbtlite.warehouses.duckdb.python_models import run_model

        log.info("Running %s in a child process", path)
        run_model(self._warehouse, self._query, code, model["raw_code"], path, line)
        return Response("OK")

    def wap_support(self) -> DuckDBWap:
        return DuckDBWap(self._query)

    def version_support(self) -> DuckDBVersions:
        def attempt(sql: str) -> Sequence[tuple[Any, ...]] | None:
            try:
                return self._query(sql)
            except StatementError:
                if self._in_transaction:  # which the error has ended
                    raise
                return None

        return DuckDBVersions(attempt)

    def type_name(self, type_code: Any) -> str:
        return str(type_code)

    def close(self) -> None:
        try:
            super().close()
        finally:
            for name, builder in self._warehouse.builders.copy().items():
                if builder is self:
                    del self._warehouse.builders[name]

    def _try_lock(self, relation: Relation) -> bool:
        name = relation.quote(True, True, True).render().lower()
        return self._warehouse.builders.setdefault(name, self) is self

    def _run(self, sql: str, bindings: Sequence[Any] | None, fetch: bool, limit: int | None) -> Outcome:
        *earlier, (first_word, last) = DIALECT.split_statements(sql)
        for statement in earlier:
            self._run_one(*statement, None)
        if not self._run_one(first_word, last, bindings) or self._connection.description is None:
            return Outcome()
        names = tuple(column[0] for column in self._connection.description)
        types = tuple(column[1] for column in self._connection.description)
        counts_rows = names == ("Count",) and first_word not in ("select", "from")
        if not fetch and not counts_rows:
            return Outcome()
        rows = self._connection.fetchmany(limit) if limit else self._connection.fetchall()
        response = Response(f"OK {rows[0][0]}", None, rows[0][0]) if counts_rows and rows else Response("OK")
        return Outcome(response, names, rows, types) if fetch else Outcome(response)

    def _run_one(self, first_word: str, sql: str, bindings: Sequence[Any] | None) -> bool:
        """Run a statement, but not a needless `begin` or `commit`: DuckDB refuses those."""
        if first_word in (_OPENS if self._in_transaction else _CLOSES):
            return False
        if first_word in _CLOSES:
            self._in_transaction = False
        self._connection.execute(sql, bindings)
        if first_word in _OPENS:
            self._in_transaction = True
        return True

    def _copy(self, table: str, columns: str, rows: TextRows) -> int:
        with tempfile.TemporaryDirectory(prefix="dbtlite-") as folder:
            file = Path(folder, "rows.csv")
            with file.open("w", encoding="utf-8", newline="") as stream:
                csv.writer(stream, quoting=csv.QUOTE_ALL, lineterminator="\n").writerows(rows)
            try:
                self._connection.execute(
                    f"copy {table} ({columns}) from {quote_text(str(file))} (format csv, auto_detect false,"
                    """ header false, delimiter ',', quote '"', escape '"', new_line '\\n')"""
                )
            except Exception as error:
                raise _rejected_row(error) or error from None
        return int(self._connection.fetchone()[0])

    def _interrupt(self, connection: Any) -> None:
        connection.interrupt()

    def _release(self, connection: Any) -> None:
        connection.close()
        self._in_transaction = False

    def _is_driver_error(self, error: BaseException) -> bool:
        return is_duckdb_error(error)


def _rejected_row(error: Exception) -> RejectedRowError | None:
    found = re.search(r"CSV Error on Line: (\d+).*?^(Error when converting[^\n]*)", str(error), re.S | re.M)
    return RejectedRowError(mask(found[2]), int(found[1])) if found else None
