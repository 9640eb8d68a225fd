"""Write-audit-publish on PostgreSQL, where a transaction hides a build but its DDL locks readers out."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from airflow_dbtlite.warehouses.postgres.dialect import quote_text
from airflow_dbtlite.warehouses.postgres.rebuild.dependents import Query
from airflow_dbtlite.warehouses.postgres.rebuild.refill import read_shape
from airflow_dbtlite.warehouses.postgres.rebuild.rows import copy_rows
from airflow_dbtlite.warehouses.postgres.relation import sql_name
from airflow_dbtlite.warehouses.postgres.transaction import BLOCKS_READERS, savepoint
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
_OLD_READS = """
select
  (select count(*) from pg_locks where pid = pg_backend_pid() and relation = {0}),
  pg_stat_get_xact_numscans({0}),
  (select sum(pg_stat_get_xact_numscans(indexrelid)) from pg_index where indrelid = {0})
where {2} or to_regclass({1}) is distinct from {0}
"""
_HAS_BEHAVIOUR = """
select from pg_class
where oid = to_regclass({}) and (
  relhasrules or relforcerowsecurity
  or exists (select from pg_trigger where tgrelid = pg_class.oid and not tgisinternal)
)
"""
_SETTINGS = """
select name, setting from pg_settings
where source = 'session' and context = 'user' and name !~ '^transaction_'
"""


class PostgresWap(WapSupport):
    ddl_blocks_readers = True

    def __init__(
        self, query: Query, stream: Callable[[str, IO[bytes]], object], settle: Callable[[], None]
    ) -> None:
        self._query, self._stream, self._settle = query, stream, settle

    def begin_build(self, relation: Relation) -> None:
        self._name = quote_text(sql_name(relation))
        ((self._old,),) = self._query(f"select to_regclass({self._name})::oid::bigint")
        self._settings = {row[0]: row[1] for row in self._query(_SETTINGS)}

    def old_reads(self, *, has_candidate: bool) -> object:
        return self._old and self._query(_OLD_READS.format(f"{self._old}::oid", self._name, has_candidate))

    def settle(self) -> None:
        self._settle()

    @contextmanager
    def usual_settings(self) -> Iterator[None]:
        def change(name: str, value: str | None) -> None:
            self._query(
                f"select set_config({quote_text(name)}, {quote_text(value) if value else 'null'}, true)"
            )

        changed = [
            (name, value) for name, value in self._query(_SETTINGS) if self._settings.get(name) != value
        ]
        for name, _ in changed:
            change(name, self._settings.get(name))
        yield
        for name, value in changed:
            change(name, value)

    def can_copy(self, table: Relation) -> bool:
        return not self._query(_HAS_BEHAVIOUR.format(quote_text(sql_name(table))))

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
        with savepoint(self._query, undo=undo):
            yield

    def row_changes(self, table: Relation) -> object:
        return self._query(_ROW_CHANGES.format(quote_text(sql_name(table)))) or None

    def blocks_readers(self, relation: Relation) -> bool:
        return bool(self._query(BLOCKS_READERS.format(quote_text(sql_name(relation)))))
