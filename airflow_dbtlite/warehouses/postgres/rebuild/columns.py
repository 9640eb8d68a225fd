"""Dropping or retyping columns, which PostgreSQL refuses while anything mentions them."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from airflow_dbtlite.errors import CompileError
from airflow_dbtlite.warehouses.base import ViewPolicy
from airflow_dbtlite.warehouses.outcome import StatementError
from airflow_dbtlite.warehouses.postgres.rebuild.access import Access
from airflow_dbtlite.warehouses.postgres.rebuild.belongings import make_all, read_belongings, remove_all
from airflow_dbtlite.warehouses.postgres.rebuild.dependents import Query, find_existing
from airflow_dbtlite.warehouses.postgres.rebuild.locks import lock_relation
from airflow_dbtlite.warehouses.postgres.rebuild.rows import Relay, serve_waiting_statements
from airflow_dbtlite.warehouses.postgres.rebuild.views import ViewKeeper

_IN_USE = ("0A000", "2BP01")
_TRIGGERS_BY_COLUMN = """
select tgname::text, attname::text from pg_trigger t
join pg_depend on (classid, objid, refclassid, refobjid) = (t.tableoid, t.oid, 'pg_class'::regclass, tgrelid)
join pg_attribute on (attrelid, attnum) = (refobjid, refobjsubid) where tgrelid = {0}
"""


def change_columns(
    query: Query,
    relay: Relay,
    sql_name: str,
    change: Callable[[], object],
    policy: ViewPolicy,
    retyped: Sequence[str],
) -> Callable[[], None] | None:
    """Call `change` with the table's views out of its way, and the policies and triggers on retyped columns.

    Needs a transaction, and returns what is left to do before its commit.
    """
    table = lock_relation(query, sql_name, find_existing(query, sql_name))
    if table is None:
        change()
        return None
    found, oid = table.dependents, table.oid
    access = Access(query, sql_name, found.reading(oid), configured=policy.grants_are_configured)
    keeper = ViewKeeper(query, sql_name, oid, found, policy, retyped)
    names = {name for name, column in query(_TRIGGERS_BY_COLUMN.format(oid)) if column in retyped}
    held = read_belongings(query, [oid] if names else [])[oid]
    triggers = [part for part in held if part.kind == "trigger" and part.name in names]
    keeper.detach()
    keeper.detach_policies()
    remove_all(query, triggers)
    try:
        change()
    except StatementError as error:
        if error.code not in _IN_USE:
            raise
        # The server's hint, to use `cascade`, is of no use to the author of a model.
        reason = " ".join(error.message.partition("\nHINT:")[0].replace("DETAIL:", "-").split())
        raise CompileError(
            f"A column of {sql_name} must change, and this role cannot move what depends on it: {reason}. "
            "Nothing was changed. Drop that first, or keep the column as it was."
        ) from None
    make_all(query, triggers)
    keeper.restore()
    access.pass_on()

    def finish() -> None:
        keeper.finish(access)
        serve_waiting_statements(query, relay, sql_name, table)

    return finish
