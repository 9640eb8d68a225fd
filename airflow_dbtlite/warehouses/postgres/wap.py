"""Write-audit-publish on PostgreSQL, where a transaction hides a build but its DDL locks readers out."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from airflow_dbtlite.errors import CompileError, WarehouseError
from airflow_dbtlite.warehouses.postgres.dialect import quote_text
from airflow_dbtlite.warehouses.postgres.rebuild.dependents import Query
from airflow_dbtlite.warehouses.postgres.rebuild.refill import read_shape
from airflow_dbtlite.warehouses.postgres.rebuild.rows import copy_rows
from airflow_dbtlite.warehouses.postgres.relation import sql_name
from airflow_dbtlite.warehouses.relation import Relation
from airflow_dbtlite.warehouses.wap import WapSupport

_ROW_CHANGES = """
select oid::bigint, relfilenode::bigint, pg_stat_get_xact_tuples_inserted(oid),
  pg_stat_get_xact_tuples_updated(oid), pg_stat_get_xact_tuples_deleted(oid)
from pg_class
where (oid = to_regclass({0}) or oid in (select relid from pg_partition_tree(to_regclass({0}))))
  and current_setting('track_counts')::boolean
order by oid
"""
_BLOCKS = """
select from pg_locks
where pid = pg_backend_pid() and mode = 'AccessExclusiveLock' and relation = to_regclass({})
"""


class PostgresWap(WapSupport):
    ddl_blocks_readers = True

    def __init__(self, query: Query, stream: Callable[[str, IO[bytes]], object]) -> None:
        self._query, self._stream = query, stream

    def save_rows(self, sql: str, helper: Relation, file: Path) -> Callable[[], object]:
        name = helper.render()
        with self.contained(undo=True), file.open("wb") as stream:
            self._query(f"set local extra_float_digits = 3; create temporary table {name} as (\n{sql}\n)")
            columns = read_shape(self._query, f"{quote_text(name)}::regclass").columns
            self._stream(f"copy {name} to stdout", stream)

        def restore() -> None:
            self._query(f"create temporary table {name} ({', '.join(columns)})")
            with file.open("rb") as stream:
                self._stream(f"copy {name} from stdin", stream)

        return restore

    def copy_table(self, table: Relation, copy: Relation) -> None:
        # No publication sends an unlogged table's rows.
        self._query(f"create unlogged table {sql_name(copy)} (like {sql_name(table)} including all)")
        copy_rows(self._query, sql_name(table), sql_name(copy))

    @contextmanager
    def contained(self, *, undo: bool = False) -> Iterator[None]:
        rollback, release = "rollback to savepoint dbtlite_wap;", "release savepoint dbtlite_wap"
        self._query("savepoint dbtlite_wap")
        try:
            yield
        except (CompileError, WarehouseError):
            self._query(rollback + release)
            raise
        self._query(rollback * undo + release)

    def row_changes(self, table: Relation) -> object:
        return self._query(_ROW_CHANGES.format(quote_text(sql_name(table)))) or None

    def blocks_readers(self, relation: Relation) -> bool:
        return bool(self._query(_BLOCKS.format(quote_text(sql_name(relation)))))
