"""Carrying views and policies across a change to what they read.

PostgreSQL binds them to an object and not to its name, so they must be made again from their text.
"""

from __future__ import annotations

import logging
from collections.abc import Callable, Collection
from functools import partial

from msgspec import Struct

from airflow_dbtlite.errors import CompileError
from airflow_dbtlite.warehouses.base import ViewPolicy
from airflow_dbtlite.warehouses.postgres.dialect import quote_text
from airflow_dbtlite.warehouses.postgres.rebuild.access import Access
from airflow_dbtlite.warehouses.postgres.rebuild.belongings import (
    PROTECTIONS,
    make_all,
    read_belongings,
    remove_all,
    revoke_all,
)
from airflow_dbtlite.warehouses.postgres.rebuild.dependents import (
    BORROWING,
    MARK_BORROWING,
    UNFIT,
    Dependents,
    Other,
    Query,
    View,
    attempt,
    oid_list,
    run_all,
)
from airflow_dbtlite.warehouses.postgres.rebuild.meaning import (
    may_change_meaning,
    other_readings,
    read_columns,
    realias,
    require_one_meaning,
)

log = logging.getLogger(__name__)

_FIX = "Change or drop that view"
_OPT_OUT = "or set on_broken_view='drop' in this node's config"
_ATTACHMENTS = ("default", "trigger", "rule")  # a view that stays can lose these with what they mention
_OPTIONS = ("option", "row security", "view security")  # a view's definition has these
_DEFAULT_PRIVILEGES = (
    "select from pg_default_acl where defaclobjtype = 'r' and pg_get_userbyid(defaclrole) = current_user"
)
_BORROWING = f"""select ev_class::bigint from pg_rewrite
where ev_class = any ({{oids}}) and obj_description(oid, 'pg_rewrite') = '{BORROWING}'"""

# The first fields of `Text`, for the row `source` of pg_rewrite or pg_policy and its parse `tree`.
_TEXT = """
  tree ~ '[}}] :rtindex', case when tree ~ ':isNatural true' then replace(tree, '\\', '') else '' end,
  array(select attname::text from pg_depend join pg_attribute on (attrelid, attnum) = (refobjid, refobjsubid)
    where (classid, objid, refclassid, refobjid) = (source.tableoid, source.oid, 'pg_class'::regclass,
      {oid})),
  array(select distinct oprnamespace::regnamespace::text
    from pg_depend join pg_operator o on (o.tableoid, o.oid) = (refclassid, refobjid)
    where (classid, objid) = (source.tableoid, source.oid) and not pg_operator_is_visible(o.oid))
"""
_VIEWS = f"""
select c.oid::bigint, {_TEXT}, rtrim(pg_get_viewdef(c.oid), ';'), c.relkind = 'm' and c.relispopulated,
  case c.relkind when 'v' then format('create or replace view %s %s as ', name, options)
    else format('create materialized view %s using %I %s %s as ', name,
      (select amname from pg_am where oid = c.relam), options,
      (select 'tablespace ' || quote_ident(spcname) from pg_tablespace where oid = c.reltablespace)) end,
  (select format('create or replace view %s as select %s where false', name, string_agg(
      format('null::%s%s as %I', format_type(atttypid, atttypmod),
        ' collate ' || nullif(attcollation, 0)::regcollation::text, attname), ', ' order by attnum))
    from pg_attribute where attrelid = c.oid and attnum > 0)
from pg_class c join pg_rewrite source on (ev_class, rulename) = (c.oid, '_RETURN'),
  format('%s.%I', c.relnamespace::regnamespace, c.relname) name, cast(ev_action as text) tree,
  lateral (select 'with (' || array_to_string(c.reloptions, ', ') || ')') as written (options)
where c.oid = any ({{oids}})
"""
_POLICIES = f"""
select source.oid::bigint, {_TEXT}, format('select %s from %s',
    concat_ws(', ', 'true', pg_get_expr(polqual, polrelid), pg_get_expr(polwithcheck, polrelid)),
      polrelid::regclass),
  polname::text, polrelid::bigint, nspname::text, relname::text, polpermissive
from pg_policy source join pg_class c on c.oid = polrelid join pg_namespace n on n.oid = relnamespace,
  concat(polqual, polwithcheck) tree
where polrelid = {{oid}} or source.oid = any ({{oids}})
"""


class Text(Struct, frozen=True):
    """A view's query or a policy's conditions, as PostgreSQL writes them out."""

    has_named_join: bool
    natural_tree: str  # the parse tree, if it has a natural join
    columns: list[str]  # those that it uses of the changing relation
    hidden_schemas: list[str]  # hold its operators; `using` and `is distinct from` cannot name a schema
    sql: str


class ViewText(Text, frozen=True):
    is_filled: bool  # a materialized view that holds rows
    head: str  # makes the view, if the query follows
    stub: str  # keeps the view's columns, and reads nothing


class Policy(Text, frozen=True):
    name: str
    table_oid: int
    schema: str
    table: str
    is_permissive: bool


class ViewKeeper:
    """Reads the views and policies on a relation before it changes, and puts them back afterwards.

    `retyped` names the columns whose types will change; None means that any may.
    """

    def __init__(
        self,
        query: Query,
        sql_name: str,
        oid: int,
        found: Dependents,
        policy: ViewPolicy,
        retyped: Collection[str] | None = (),
    ) -> None:
        self._query, self._name, self._oid, self._policy, self._found = query, sql_name, oid, policy, found
        self._views = {view.oid: view for view in found.views}
        self._before = self._after = read_columns(query, sql_name)
        self._retyped = {*(self._before.types if retyped is None else retyped)}
        alterable = [view.oid for view in found.views if view.alterable]
        rows = query(_VIEWS.format(oid=oid, oids=oid_list(alterable))) if alterable else ()
        self._texts = {key: ViewText(*fields) for key, *fields in rows}
        rows = query(_POLICIES.format(oid=oid, oids=oid_list(o.objid for o in found.others if o.is_policy)))
        self._policies = {key: Policy(*fields) for key, *fields in rows}
        rows = query(_BORROWING.format(oids=oid_list(self._views))) if self._views else ()
        self._borrowing = {key for (key,) in rows}
        self._belongings = read_belongings(
            query, {*alterable, *(p.table_oid for p in self._policies.values())}
        )
        self._readings: dict[str, list[str] | None] = {}  # of each text that a new type may reach
        self._reached: set[int] = set()
        for view in filter(lambda view: view.alterable, found.views):
            if self._retyped.intersection(self._texts[view.oid].columns) or self._reached & view.reads:
                self._reached.add(view.oid)
                self._record_readings(self._texts[view.oid])
        for text in self._policies.values() if self._retyped else ():
            self._record_readings(text)
        self._detached: set[int] = set()
        self._remade: set[int] = set()
        self._placeholders: list[View] = []
        self._warnings: list[str] = []

    def detach(self) -> None:
        """Detach the views from the relation. A view stays the same object; a materialized one is dropped."""
        tied = {view.oid for view in self._found.tied_to(self._oid)}
        views = [view for view in self._found.reading(self._oid) if view.oid not in tied]
        self._detached = {view.oid for view in views}
        run_all(self._query, (self._texts[view.oid].stub for view in views if not view.materialized))
        run_all(self._query, (_drop_sql(view) for view in views if view.materialized))

    def detach_policies(self) -> None:
        """Drop the policies that mention a retyped column, which PostgreSQL would refuse to retype."""
        for text in self._policies.values():
            if self._retyped.intersection(text.columns):
                self._query(self._policy_sql(text)[1])

    def restore(self) -> None:
        """Put back the policies, and the views that fit by now. Materialized ones come back empty."""
        self._after = read_columns(self._query, self._name)
        missing, dropped = self._missing(self._views), set[int]()
        for view in self._views.values():
            if not dropped.isdisjoint(view.reads):
                dropped.add(view.oid)
                missing |= self._missing([view.oid])
            if view.oid in self._detached and view.oid not in missing and self._attempt(self._repoint, view):
                # Its columns may have new types, which only a new view can have.
                self._query(_drop_sql(view))
                dropped.add(view.oid)
                missing.add(view.oid)
            if view.oid in missing and view.alterable:
                self._attempt(self._create, view)
        self._restore_policies()

    def finish(self, access: Access) -> None:
        """Once the relation has its final rows and shape, fill the views, and account for what is gone."""
        if self._views:
            self._after = read_columns(self._query, self._name)
            with access.lent():
                self._finish_views()
            for view in self._placeholders:
                self._leave_placeholder(view)
            self._restore_policies()
        for other in self._lost_others():
            self._report(other)
        self._warn_of_new_types()
        for warning in self._warnings:
            log.warning("%s", warning)

    def _finish_views(self) -> None:
        missing, refilled, dropped = self._missing(self._views), {self._oid}, set[int]()
        added = [f'"{name}"' for name in self._after.types if name not in self._before.types]
        for view in self._views.values():
            if not dropped.isdisjoint(view.reads):
                dropped.add(view.oid)
                missing |= self._missing([view.oid])
            if (view.oid in missing and not self._bring_back(view)) or not view.alterable:
                continue
            text, reason = self._texts[view.oid], None
            if self._oid in view.reads and any(name in text.natural_tree for name in added):
                reason = "its natural join may now have another column in common"
            elif text.is_filled and (view.oid in self._remade or not refilled.isdisjoint(view.reads)):
                refilled.add(view.oid)
                reason = self._attempt(self._refresh, view)
            if reason:
                self._give_up(view, reason, _FIX)
                self._query(_drop_sql(view))
                dropped.add(view.oid)

    def _missing(self, oids: Collection[int]) -> set[int]:
        """Return the views that the catalog lacks. `to_regclass` refuses a schema this role may not use."""
        views = map(self._views.__getitem__, oids)
        names = ", ".join(f"({v.oid}::bigint, {quote_text(v.schema)}, {quote_text(v.name)})" for v in views)
        absent = f"""select id from (values {names}) views (id, schema, name) where not exists (
            select from pg_class where relname = name::name
              and relnamespace = (select oid from pg_namespace where nspname = schema::name) offset 0)"""
        return {oid for (oid,) in self._query(absent)} if names else set()

    def _record_readings(self, text: Text) -> None:
        self._in_scope(
            text,
            lambda: self._readings.update(
                {text.sql: other_readings(self._query, text.sql, self._before.schema)}
            ),
        )

    def _in_scope(self, text: Text, action: Callable[[], object]) -> None:
        if not text.hidden_schemas:
            action()
            return
        ((usual,),) = self._query("show search_path")
        setting = "select set_config('search_path', {}, true)"
        self._query(setting.format(quote_text(", ".join([usual or '""', *text.hidden_schemas]))))
        action()
        self._query(setting.format(quote_text(usual)))

    def _replay(self, text: Text, statement: str) -> None:
        """Run a statement that holds the text, if that means over the new columns what it meant."""
        fit = partial(realias, before=self._before, after=self._after, has_named_join=text.has_named_join)

        def run() -> None:
            if text.sql in self._readings and may_change_meaning(text.sql, self._before, self._after):
                readings = self._readings[text.sql]
                fitted = readings and [*map(fit, readings)]
                require_one_meaning(self._query, fit(text.sql), fitted, self._before.schema)
            self._query(fit(statement))

        self._in_scope(text, run)

    def _attempt(self, action: Callable[[View], None], view: View) -> str | None:
        """Try the action on a view, and return the reason if the view does not fit."""
        error = attempt(self._query, partial(action, view), UNFIT)
        return error.message.splitlines()[0] if error else None

    def _repoint(self, view: View) -> None:
        text = self._texts[view.oid]
        self._replay(text, text.head + text.sql)
        attachments = [part for part in self._belongings[view.oid] if part.kind in _ATTACHMENTS]
        remove_all(self._query, attachments)
        make_all(self._query, attachments)

    def _create(self, view: View) -> None:
        text = self._texts[view.oid]
        self._replay(text, text.head + text.sql + " with no data" * view.materialized)
        # Default privileges must not open the view to anyone new.
        revoke_all(self._query, view.sql_name)
        make_all(self._query, [part for part in self._belongings[view.oid] if part.kind not in _OPTIONS])
        if view.oid in self._borrowing:
            self._query(MARK_BORROWING.format(view.sql_name))
        self._remade.add(view.oid)

    def _refresh(self, view: View) -> None:
        self._query(f"refresh materialized view {view.sql_name}")

    def _bring_back(self, view: View) -> bool:
        if not view.alterable:
            fix = (
                f"Keep the columns as they were, run as a member of {view.owner} who can create in its schema"
            )
            self._give_up(view, f"it belongs to {view.owner}, and this role may not redefine it", fix)
            return False
        if reason := self._attempt(self._create, view):
            self._give_up(view, reason, _FIX)
        return reason is None

    def _give_up(self, view: View, reason: str, fix: str) -> None:
        problem = f"The {view} cannot be kept on the new {self._name}: {reason}."
        is_ours = self._policy.is_ours(view.schema, view.name)
        if is_ours and view.alterable and self._is_protected(view):
            self._placeholders.append(view)
            self._warnings.append(f"{problem} It cannot be read until its own node runs again.")
        elif view.oid in self._borrowing:
            self._warnings.append(f"{problem} It is dropped, since `clone` or `--defer` made it.")
        else:
            self._warn_or_refuse_drop(problem, fix, is_ours=is_ours)

    def _is_protected(self, view: View) -> bool:
        """Tell whether a new view of this name might be open to more readers."""
        held = {part.kind for part in self._belongings[view.oid]}
        return bool(held & PROTECTIONS or self._query(_DEFAULT_PRIVILEGES))

    def _leave_placeholder(self, view: View) -> None:
        """Create an unreadable view that keeps the owner, options and grants for its node's next build."""
        fails = "current_setting('dbtlite.this_view_awaits_its_next_build')::boolean"
        self._query(f"create view {view.sql_name} as select where {fails}")
        revoke_all(self._query, view.sql_name)
        for part in self._belongings[view.oid]:
            if part.kind in ("owner", "grant", *_OPTIONS):
                attempt(self._query, partial(self._query, part.make), UNFIT)  # its columns are gone

    def _warn_or_refuse_drop(self, problem: str, fix: str, *, is_ours: bool) -> None:
        if is_ours:
            self._warnings.append(f"{problem} It is dropped until its own node runs again.")
        elif self._policy.drops_foreign:
            self._warnings.append(f"{problem} It is dropped, as on_broken_view allows.")
        else:
            raise CompileError(f"{problem} Nothing was changed. {fix}, {_OPT_OUT}.")

    def _policy_sql(self, text: Policy) -> tuple[str, str]:
        found = next(p for p in self._belongings[text.table_oid] if (p.kind, p.name) == ("policy", text.name))
        return found.make, found.remove or ""

    def _restore_policies(self) -> None:
        for key, text in list(self._policies.items()):
            is_own = text.table_oid == self._oid
            table = f"to_regclass({quote_text(self._name)})" if is_own else text.table_oid
            if self._query(
                f"select from pg_policy where (polrelid, polname) = ({table}, {quote_text(text.name)})"
            ):
                continue
            if error := attempt(self._query, partial(self._replay, text, self._policy_sql(text)[0]), UNFIT):
                del self._policies[key]
                problem = (
                    f'The policy "{text.name}" of {text.schema}.{text.table} cannot be kept on the new '
                    f"{self._name}: {error.message.splitlines()[0]}."
                )
                # Without a restrictive policy, more rows could be read.
                if not text.is_permissive:
                    raise CompileError(f"{problem} Nothing was changed. Change or drop that policy.")
                is_ours = not is_own and self._policy.is_ours(text.schema, text.table)
                self._warn_or_refuse_drop(problem, "Change or drop that policy", is_ours=is_ours)

    def _lost_others(self) -> list[Other]:
        others = [other for other in self._found.others if not other.is_policy]
        checks = ", ".join(
            f"exists (select from pg_depend where (classid, objid, objsubid)"
            f" = ({other.classid}, {other.objid}, {other.objsubid}))"
            for other in others
        )
        kept = self._query(f"select array[{checks}]")[0][0] if checks else []
        return [other for other, is_kept in zip(others, kept, strict=True) if not is_kept]

    def _report(self, lost: Other) -> None:
        for view in filter(None, map(self._views.get, lost.reads)):
            if not (self._policy.drops_foreign or self._policy.is_ours(view.schema, view.name)):
                raise CompileError(
                    f"The {view} must be made again for the new {self._name}, which would drop the "
                    f"{lost.description}. Nothing was changed. Drop that first, {_OPT_OUT}."
                )
        self._warnings.append(f"The {lost.description} depended on the old {self._name}, and is dropped.")

    def _warn_of_new_types(self) -> None:
        retyped = self._before.retyped_in(self._after)
        views = [self._views[oid] for oid in sorted(self._reached & self._remade)] if retyped else []
        if foreign := [view.sql_name for view in views if not self._policy.is_ours(view.schema, view.name)]:
            changes = (
                f'"{name}" from {self._before.types[name]} to {self._after.types[name]}' for name in retyped
            )
            self._warnings.append(
                f"Views on {self._name} follow the change of {', '.join(changes)}: {', '.join(foreign[:10])}"
                f"{' and more' * (len(foreign) > 10)}. PostgreSQL keeps no cast to the type that a column "
                "already has, so make a view again if its text has one."
            )


def _drop_sql(view: View) -> str:
    return f"drop {'materialized ' * view.materialized}view if exists {view.sql_name} cascade"
