"""Replacing a relation. Post-hooks always get a new one; whether the old one stays is decided after them."""

from __future__ import annotations

import logging
import uuid
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from msgspec import Struct

from airflow_dbtlite.errors import CompileError
from airflow_dbtlite.warehouses.base import ViewPolicy
from airflow_dbtlite.warehouses.postgres.rebuild.access import Access, keep_shut_out
from airflow_dbtlite.warehouses.postgres.rebuild.belongings import PROTECTIONS, Belonging, read_belongings
from airflow_dbtlite.warehouses.postgres.rebuild.dependents import (
    UNFIT,
    Dependents,
    Existing,
    Query,
    attempt,
    find_dependents,
    find_existing,
    run_all,
)
from airflow_dbtlite.warehouses.postgres.rebuild.locks import lock_relation
from airflow_dbtlite.warehouses.postgres.rebuild.meaning import read_columns
from airflow_dbtlite.warehouses.postgres.rebuild.refill import Refill, copy_ahead, fingerprint, read_shape
from airflow_dbtlite.warehouses.postgres.rebuild.rows import Relay, reload_rows, serve_waiting_statements
from airflow_dbtlite.warehouses.postgres.rebuild.views import ViewKeeper

log = logging.getLogger(__name__)

# Hooks give the new relation's indexes, sequences, statistics and foreign keys the names of the old one's.
_FREE_NAMES = """
select format('alter table %s rename to dbtlite_old_%s', oid::regclass, oid) from pg_class
  where oid = any (array(select indexrelid from pg_index where indrelid = {oid}))
    or relkind = 'S' and oid = any (array(select objid from pg_depend
      where (classid, refclassid, refobjid) = ('pg_class'::regclass, 'pg_class'::regclass, {oid})))
union all select format('alter statistics %s.%I rename to dbtlite_old_%s',
    stxnamespace::regnamespace, stxname, oid)
  from pg_statistic_ext where stxrelid = {oid} and pg_has_role(stxowner, 'usage')
union all select format('alter table %s drop constraint %I', conrelid::regclass, conname)
  from pg_constraint where conrelid = any ('{{{neighbours}}}') and confrelid = {oid} and conparentid = 0
"""
# Without a replica identity, a published table takes no `update` or `delete`.
_HAS_IDENTITY = """
select from pg_class c where oid = {0} and (relreplident = 'f' or exists (
  select from pg_index where indrelid = c.oid and (indisreplident or indisprimary and relreplident = 'd')))
"""


class Swap(Struct, frozen=True):
    """Replaces one relation within a transaction, and keeps its views, policies and publications."""

    query: Query
    relay: Relay
    schema: str  # as SQL, and so is the name
    name: str
    drop: Callable[[], object]  # drops what has the name, if it is of the old relation's kind
    policy: ViewPolicy

    def begin(self, create: Callable[[], object], built: str | None) -> Callable[[], None] | None:
        """Let `create` put a relation under the name. Returns what is left to do before the commit.

        `built` names that relation, if it exists already.
        """
        query, name = self.query, self._sql_name
        seen = find_existing(query, name)
        old, copied = self._lock(seen, built)
        if seen is None or old is None:
            create()
            return None
        found = old.dependents
        access = Access(query, name, found.reading(old.oid), configured=self.policy.grants_are_configured)
        protections = self._protections(old.oid) if old.is_protected or old.is_published else []
        stays = self._should_stay(seen) or self._should_stay(old)
        if stays or found.views:
            had_identity = old.is_published and bool(query(_HAS_IDENTITY.format(old.oid)))
            aside, neighbours = _unused_name(), ",".join([str(old.oid), *(oid for oid, *_ in old.neighbours)])
            run_all(query, (sql for (sql,) in query(_FREE_NAMES.format(oid=old.oid, neighbours=neighbours))))
            query(self._rename(self.name, aside))
            settle = partial(self._settle, old, aside, copied, stays=stays)
        else:
            had_identity = False
            keepers = (
                [ViewKeeper(query, name, old.oid, found, self.policy, None)]
                if protections or found.others
                else []
            )
            self.drop()
            settle = partial(list, keepers)
        create()
        keep_shut_out(query, name, old.shut_out, configured=self.policy.grants_are_configured)
        access.pass_on()

        def finish() -> None:
            own = self._protections(self._oid()) if protections else []
            keepers = settle()
            for keeper in keepers:
                keeper.restore()
            if protections:
                self._protect(protections, own, needs_identity=had_identity)
            for keeper in keepers:
                keeper.finish(access)
            serve_waiting_statements(query, self.relay, name, old)

        return finish

    @property
    def _sql_name(self) -> str:
        return f"{self.schema}.{self.name}"

    def _lock(self, seen: Existing | None, built: str | None) -> tuple[Existing | None, list[Any]]:
        """Lock the old relation. Returns it, and the fingerprint of the rows that it has taken beforehand."""
        query, name = self.query, self._sql_name
        # Through a view, a post-hook must find the old rows.
        if not (seen and built and self._should_stay(seen)) or (
            seen.dependents.views and self.policy.has_post_hooks
        ):
            return lock_relation(query, name, seen), []
        query("savepoint dbtlite_copy")
        copied = list(copy_ahead(query, name, built))

        def undo() -> None:
            query("rollback to savepoint dbtlite_copy")
            copied.clear()

        if not copied:
            undo()
        old = lock_relation(query, name, seen, give_way=undo if copied else None)
        query("release savepoint dbtlite_copy")
        return old, copied

    def _oid(self) -> int:
        """Return the oid of what has the name, or 0: a hook may have dropped the new relation."""
        found = find_existing(self.query, self._sql_name)
        return found.oid if found else 0

    def _rename(self, name: str, new_name: str) -> str:
        return f"alter table if exists {self.schema}.{name} rename to {new_name};"

    def _should_stay(self, old: Existing) -> bool:
        """Tell whether to keep the old relation and refill it.

        A table is cheaper to swap than to refill, so it stays only for the sake of others.
        """
        views, others = old.dependents.views, old.dependents.others
        if old.kind != "r":
            return old.kind == "v" and bool(views)
        return (
            old.is_published
            or any(other.is_policy for other in others)
            or (old.has_readers and all(other.is_constraint for other in others))
            or any(view.materialized or not view.alterable for view in views)
            or not all(self.policy.is_ours(view.schema, view.name) for view in views)
        )

    def _settle(self, old: Existing, aside: str, copied: Sequence[Any], *, stays: bool) -> list[ViewKeeper]:
        """Leave one of the two relations under the name. Returns the keepers of what depended on either."""
        query, name = self.query, self._sql_name
        # Hooks may have dropped or redefined some of the views.
        found, new = find_dependents(query, old.oid), find_existing(query, name)
        found = Dependents(found.views, tuple(dict.fromkeys(old.dependents.others + found.others)))
        if new and any(view.oid == new.oid for view in found.views):
            raise CompileError(f"The view {name} would read itself. Make it a table, or stop using `this`.")
        refill = self._plan_refill(old, new, found, copied) if new and stays else None
        hooked = None
        if refill and new and (new.dependents.views or new.dependents.others):
            policies = tuple(other for other in new.dependents.others if other.is_policy)
            hooked = ViewKeeper(query, name, new.oid, Dependents(new.dependents.views, policies), self.policy)
        after = read_columns(query, name)
        # The catalog writes a definition with the present names, so the old relation takes its own back.
        parked = _unused_name()
        query(self._rename(self.name, parked) + self._rename(aside, self.name))
        keeper = ViewKeeper(
            query, name, old.oid, found, self.policy, read_columns(query, name).retyped_in(after)
        )
        if refill:
            if hooked:
                hooked.detach()
            refill.take_over(query, self.schema, self.name, f"{self.schema}.{parked}")
        else:
            keeper.detach()
            self.drop()
            query(self._rename(parked, self.name))
        return [hooked, keeper] if hooked else [keeper]

    def _plan_refill(
        self, old: Existing, new: Existing, found: Dependents, copied: Sequence[Any]
    ) -> Refill | None:
        query, name, is_tied = self.query, self._sql_name, bool(found.tied_to(old.oid))
        before, after = read_shape(query, old.oid), read_shape(query, new.oid)
        if not before.can_become(after) or (before.storage != after.storage and not is_tied):
            return None
        # Dropping a successor locks the tables that its foreign keys refer to, which a sibling may hold.
        if new.neighbours and not (is_tied or old.is_published):
            return None
        for other in new.dependents.others:
            if not (other.is_constraint or other.is_policy):
                if not is_tied:
                    return None
                raise CompileError(
                    f"The old {name} must stay for a view that this role may not redefine, and cannot take "
                    f"over the {other.description}. Nothing was changed. "
                    "Make that in a hook with `transaction: false`."
                )
        has_rows = bool(copied) and before.columns == after.columns and copied == fingerprint(query, name)
        added = after.columns[len(before.columns) :]
        return Refill(old.oid, after, added, read_belongings(query, [new.oid])[new.oid], has_rows)

    def _protections(self, oid: int) -> list[Belonging]:
        return [part for part in read_belongings(self.query, [oid])[oid] if part.kind in PROTECTIONS]

    def _protect(self, old: Sequence[Belonging], own: Sequence[Belonging], *, needs_identity: bool) -> None:
        """Give the relation the old one's protections, but for those that hooks made their `own`."""
        query, name = self.query, self._sql_name
        if (new := find_existing(query, name)) is None:
            return
        present = {(part.kind, part.name) for part in self._protections(new.oid)}
        missing = [part for part in old if part.kind != "policy" and (part.kind, part.name) not in present]
        for part in missing:
            if part.kind == "view security" and new.kind != "v":
                continue
            if error := attempt(query, partial(query, part.make), UNFIT):
                raise CompileError(
                    f"The {part} of {name} cannot be kept on the new relation: "
                    f"{error.message.splitlines()[0]}. Nothing was changed. If it is no longer wanted, "
                    f"run: {' '.join((part.remove or f'drop view {name}').split())}"
                )
        if needs_identity and not query(_HAS_IDENTITY.format(new.oid)):
            query(f"alter table {name} replica identity full")
        if any(part.kind == "publication" for part in missing):
            # Its subscribers have the old rows, and did not get these.
            reload_rows(query, self.relay, name)
        made = {part.name for part in own if part.kind == "policy"}
        for part in old if made else ():
            if part.kind == "policy" and part.name not in made and ("policy", part.name) in present:
                log.warning(
                    "The %s of %s stays, though no post-hook makes it. Drop it if it is unwanted.", part, name
                )


def _unused_name() -> str:
    return f"dbtlite_{uuid.uuid4().hex}"
