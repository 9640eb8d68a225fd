"""Replacing a table's rows so that no statement finds it empty.

`copy`, `create table as` and `refresh materialized view` take their snapshot before they wait for a lock.
To such a snapshot a table that was swapped, truncated or rewritten meanwhile has no rows, unless frozen.
"""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from airflow_dbtlite.warehouses.postgres.dialect import quote_text
from airflow_dbtlite.warehouses.postgres.rebuild.belongings import (
    GUARDS,
    make_all,
    read_belongings,
    remove_all,
)
from airflow_dbtlite.warehouses.postgres.rebuild.dependents import (
    Existing,
    Query,
    attempt,
    find_existing,
    oid_list,
)
from airflow_dbtlite.warehouses.postgres.rebuild.locks import lock_relation

log = logging.getLogger(__name__)

Relay = Callable[[str, str], object]  # feeds a `copy ... to stdout` to a `copy ... from stdin`

_NO_IDENTITY = ("55000", "42P10")  # a publication cannot describe the deleted rows
_PAGES_AT_ONCE = 512
_STORED_COLUMNS = """
select string_agg(quote_ident(attname), ', ' order by attnum) from pg_attribute
where attrelid = {name}::regclass and attnum > 0 and not attisdropped and attgenerated = ''
"""
# A statement that waits to read another table may come to this one next.
_IS_AWAITED = """
select relkind::text from pg_class
where oid = to_regclass({name}) and (oid, relfilenode) <> ({oid}, {filenode}) and exists (
  select from pg_locks
  where not granted and database = (select oid from pg_database where datname = current_database())
    and (mode = 'AccessShareLock' or relation = any ({oids})))
"""


def empty_table(
    query: Query, relay: Relay, sql_name: str, truncate: Callable[[], object], *, may_delete: bool
) -> Callable[[], None] | None:
    """Make way for a table's new rows. Returns what is left to do before the commit."""
    table = find_existing(query, sql_name)
    if table and table.is_owned:
        is_shared = table.has_readers or bool(table.dependents.views)
        if may_delete and is_shared and table.is_plain and not table.is_published:
            delete_rows(query, sql_name)
            return partial(serve_waiting_statements, query, relay, sql_name, table)
        table = lock_relation(query, sql_name, table, alone=True)
    truncate()
    return partial(serve_waiting_statements, query, relay, sql_name, table) if table else None


def delete_rows(query: Query, sql_name: str) -> None:
    """Empty a table that has none of the `GUARDS`, if possible so that older snapshots still see its rows."""
    delete = f"delete from only {sql_name}"
    if not attempt(query, partial(query, delete), _NO_IDENTITY):
        return
    with _without(query, sql_name, frozenset({"replica identity"})):
        identity = f"alter table {sql_name} replica identity"
        if attempt(query, partial(query, f"{identity} full; {delete}; {identity} default"), _NO_IDENTITY):
            query(f"truncate only {sql_name}")


def copy_rows(query: Query, source: str, target: str) -> None:
    ((columns,),) = query(_STORED_COLUMNS.format(name=quote_text(source)))
    if columns:
        query(f"insert into {target} ({columns}) overriding system value select {columns} from {source}")
    else:
        query(f"insert into {target} select from {source}")


def serve_waiting_statements(query: Query, relay: Relay, sql_name: str, old: Existing) -> None:
    """Freeze the relation's rows if they are all new and someone waits. Only the commit may follow."""
    locked = oid_list([old.oid, *(view.oid for view in old.dependents.views if view.materialized)])
    name = quote_text(sql_name)
    for (kind,) in query(_IS_AWAITED.format(name=name, oid=old.oid, filenode=old.filenode, oids=locked)):
        if kind == "m":
            query(f"refresh materialized view {sql_name}")
        elif kind in ("r", "p"):
            log.info("Writing the rows of %s again, so that the statements that wait can see them", sql_name)
            reload_rows(query, relay, sql_name)


def reload_rows(query: Query, relay: Relay, sql_name: str) -> None:
    """Truncate the table and load its rows again, frozen. Only `copy` from a client can freeze them."""
    name = quote_text(sql_name)
    ((columns,),) = query(_STORED_COLUMNS.format(name=name))
    ((copy,),) = query(
        "select format('%s.dbtlite_rows_%s', relnamespace::regnamespace, oid)"
        f" from pg_class where oid = {name}::regclass"
    )
    leaves = query(f"select relid::text from pg_partition_tree({name}) where isleaf") or [(sql_name,)]
    # A table with deferred checks can be neither altered nor truncated.
    query("set constraints all immediate; set local extra_float_digits = 3")
    with _without(query, sql_name, GUARDS):
        for (leaf,) in leaves if columns else ():
            ((pages,),) = query(
                f"create unlogged table {copy} as select {columns} from only {leaf}; truncate only {leaf};"
                f" select pg_relation_size({quote_text(copy)}) / current_setting('block_size')::int"
            )
            for first in range(0, pages, _PAGES_AT_ONCE):
                part = f"ctid >= '({first},0)' and ctid < '({first + _PAGES_AT_ONCE},0)'"
                relay(
                    f"copy (select * from {copy} where {part}) to stdout",
                    f"copy {leaf} ({columns}) from stdin (freeze)",
                )
            query(f"drop table {copy}")


@contextmanager
def _without(query: Query, sql_name: str, kinds: frozenset[str]) -> Iterator[None]:
    ((oid,),) = query(f"select {quote_text(sql_name)}::regclass::oid::bigint")
    lifted = [part for part in read_belongings(query, [oid])[oid] if part.kind in kinds]
    remove_all(query, lifted)
    yield
    make_all(query, lifted)
