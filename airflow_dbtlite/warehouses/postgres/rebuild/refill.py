"""Keeping an old table or view, and giving it the rows, columns and belongings of its successor."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from msgspec import Struct

from airflow_dbtlite.warehouses.postgres.dialect import quote_name, quote_text
from airflow_dbtlite.warehouses.postgres.rebuild.belongings import (
    GUARDS,
    PROTECTIONS,
    Belonging,
    make_all,
    read_belongings,
    remove_all,
    revoke_all,
)
from airflow_dbtlite.warehouses.postgres.rebuild.dependents import (
    UNFIT,
    Query,
    attempt,
    find_existing,
    run_all,
)
from airflow_dbtlite.warehouses.postgres.rebuild.locks import lock_out_writers
from airflow_dbtlite.warehouses.postgres.rebuild.rows import copy_rows, delete_rows

_ALWAYS_MADE = GUARDS | {"grant", "owner", "analysis"}
# Its columns are the fields of `Shape`.
_SHAPE = """
select relkind::text,
  array(select format('%I %s%s%s', attname, format_type(atttypid, atttypmod),
      ' collate ' || nullif(attcollation, 0)::regcollation::text,
      (select format(' generated always as (%s) stored', pg_get_expr(adbin, adrelid))
        from pg_attrdef where (adrelid, adnum) = (attrelid, attnum) and attgenerated <> ''))
    from pg_attribute where attrelid = c.oid and attnum > 0 and not attisdropped order by attnum),
  concat_ws(' ', relam, reltablespace,
    (select c.oid from pg_inherits where c.oid in (inhrelid, inhparent) limit 1),
    (select c.oid from pg_depend
      where (classid, objid, refclassid) = (c.tableoid, c.oid, 'pg_extension'::regclass) limit 1)),
  rtrim(pg_get_viewdef(c.oid), ';')
from pg_class c where oid = {0}
"""
# Whatever changes a table's rows in this transaction changes this. A `truncate` can reset the counters.
_FINGERPRINT = """
select oid::bigint, relfilenode::bigint, pg_stat_get_xact_tuples_inserted(oid),
  pg_stat_get_xact_tuples_updated(oid), pg_stat_get_xact_tuples_deleted(oid),
  (select concat_ws(' ', xmin, cmin) from {table} limit 1),
  array(select concat_ws(' ', attnum, attname, atttypid) from pg_attribute
    where attrelid = c.oid order by attnum)
from pg_class c where oid = {name}::regclass and current_setting('track_counts')::boolean
"""


class Shape(Struct, frozen=True):
    kind: str
    columns: list[str]  # as they are declared
    storage: str  # what a table cannot take over: access method, tablespace, inheritance, an extension's care
    view_sql: str | None

    def can_become(self, new: Shape) -> bool:
        return (
            self.kind == new.kind and self.kind in "rv" and new.columns[: len(self.columns)] == self.columns
        )


def read_shape(query: Query, oid: int | str) -> Shape:
    return Shape(*query(_SHAPE.format(oid))[0])


def fingerprint(query: Query, sql_name: str) -> Sequence[Any]:
    return query(_FINGERPRINT.format(table=sql_name, name=quote_text(sql_name)))


def copy_ahead(query: Query, sql_name: str, successor: str) -> Sequence[Any]:
    """Give the table its successor's rows before it is locked, so that readers do not wait for that.

    Returns the successor's fingerprint, or nothing if the rows must wait.
    """
    old, new = (read_shape(query, f"{quote_text(name)}::regclass") for name in (sql_name, successor))

    def are_plain() -> bool:
        tables = [find_existing(query, name) for name in (sql_name, successor)]
        # A subscriber must not get rows that a post-hook removes.
        return all(table and table.is_plain and not table.is_published for table in tables)

    def replace_rows() -> None:
        query(f"delete from {sql_name}")
        copy_rows(query, successor, sql_name)

    if old != new or not (are_plain() and lock_out_writers(query, sql_name) and are_plain()):
        return ()
    # The old constraints and indexes may refuse the rows, or a publication of all tables the delete.
    refused = attempt(query, replace_rows, (*UNFIT, "54", "55000", "P0"))
    return () if refused else fingerprint(query, successor)


class Refill(Struct, frozen=True):
    """What the old relation must take over from its successor, read while the successor has the name."""

    old: int
    new: Shape
    added_columns: Sequence[str]
    belongings: Sequence[Belonging]
    has_rows: bool  # the old table has the successor's already

    def take_over(self, query: Query, schema: str, name: str, successor: str) -> None:
        """Give the old relation, which has its name back, all that the successor holds, and drop that."""
        sql_name, held = f"{schema}.{name}", read_belongings(query, [self.old])[self.old]
        spare = {(part.kind, part.shape): part for part in held if part.kind not in _ALWAYS_MADE}
        if self.new.view_sql:  # replacing a view's query resets its options
            spare = {key: part for key, part in spare.items() if part.kind in ("comment", "default")}
        pairs = [(part, spare.pop((part.kind, part.shape), None)) for part in self.belongings]
        matched, named = {twin for _, twin in pairs}, {(part.kind, part.name) for part in self.belongings}
        stale = [
            part
            for part in held
            if part not in matched
            and (part.kind not in PROTECTIONS - GUARDS or (part.kind, part.name) in named)
        ]
        missing = [part for part, twin in pairs if twin is None]
        # A table with deferred checks can be neither altered nor dropped.
        query("set constraints all immediate")
        remove_all(query, [part for part in stale if part.kind in GUARDS])
        if self.new.view_sql is None and not self.has_rows:
            delete_rows(query, sql_name)
        remove_all(query, [part for part in stale if part.kind not in GUARDS])
        if self.new.view_sql:
            query(f"create or replace view {sql_name} as {self.new.view_sql}; drop view {successor} cascade")
        else:
            run_all(query, (f"alter table {sql_name} add {column}" for column in self.added_columns))
            early = ("owner", "persistence", "sequence")
            make_all(query, [part for part in missing if part.kind in early])
            if not self.has_rows:
                query(f"alter table {successor} no force row level security")
                copy_rows(query, successor, sql_name)
            query(f"drop table {successor} cascade")
        renamed = [(twin.name, part.name) for part, twin in pairs if twin and part.kind == "index"]
        run_all(
            query, (f"alter index {schema}.{quote_name(a)} rename to {quote_name(b)}" for a, b in renamed)
        )
        revoke_all(query, sql_name)
        make_all(query, missing)
