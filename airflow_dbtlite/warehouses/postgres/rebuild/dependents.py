"""What PostgreSQL's catalog says about an existing relation, and about the objects that depend on it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from msgspec import Struct

from airflow_dbtlite.warehouses.outcome import StatementError
from airflow_dbtlite.warehouses.postgres.dialect import quote_name, quote_text

Query = Callable[[str], Sequence[tuple[Any, ...]]]
UNFIT = ("0A", "21", "22", "23", "42")  # the classes of error that blame a text or its rows, not the moment
# The comment on the rule of a view that `clone` or `--defer` made. The view's own comment is its description.
BORROWING = "dbtlite 1: reads another target, whose rebuilds may drop it"
MARK_BORROWING = f"""comment on rule "_RETURN" on {{}} is '{BORROWING}'"""

# A view stands for its rules and columns. `via` is the nearest view on the way, or else the relation.
_DEPENDENTS = """
with recursive reached (classid, objid, objsubid, is_view, via, is_part) as (
  select 'pg_class'::regclass::oid, {oid}::oid, 0, true, 0::oid, true
  union
  select case when v.oid is null then d.classid else 'pg_class'::regclass::oid end, coalesce(v.oid, d.objid),
    case when v.oid is null then d.objsubid else 0 end, v.oid is not null,
    case when e.is_view then e.objid else e.via end, d.deptype <> 'n'
  from reached e
  cross join lateral (
    select * from pg_depend
    where refclassid = e.classid and refobjid = e.objid and e.objsubid in (0, refobjsubid) offset 0
  ) d
  left join lateral (
    select oid from pg_class where relkind in ('v', 'm') and oid = case d.classid
      when 'pg_class'::regclass then d.objid
      when 'pg_rewrite'::regclass then (select ev_class from pg_rewrite where oid = d.objid) end offset 0
  ) v on true
), found as (
  select classid, objid, objsubid, is_view, array_agg(distinct via::bigint) as via
  from reached where not (is_view and objid in (via, {oid}))
  group by 1, 2, 3, 4 having is_view or not bool_or(is_part)
)
select f.classid::bigint, f.objid::bigint, f.objsubid, f.via,
  pg_describe_object(f.classid, f.objid, f.objsubid),
  n.nspname::text, c.relname::text, c.relkind = 'm', c.relowner::regrole::text, c.relpersistence = 't',
  pg_has_role(c.relowner, 'usage') and has_schema_privilege(n.oid, 'usage')
    and has_schema_privilege(n.oid, 'create')
from found f
left join pg_class c on f.is_view and c.oid = f.objid
left join pg_namespace n on n.oid = c.relnamespace
order by f.objid
"""

# Its columns are the fields of `Existing`, but for the last, which tells whether to look for dependents.
_EXISTING = """
select c.oid::bigint, relkind::text, relowner::regrole::text, pg_has_role(relowner, 'usage'),
  relfilenode::bigint,
  exists (select from pg_publication_rel where prrelid = c.oid),
  relrowsecurity or relforcerowsecurity or exists (select from pg_policy where polrelid = c.oid)
    or exists (select from pg_seclabel where (objoid, classoid) = (c.oid, c.tableoid))
    or relkind = 'v' and (reloptions is not null or pg_get_userbyid(relowner) <> current_user),
  relkind = 'r' and not (relhastriggers or relhasrules or relhassubclass or relforcerowsecurity),
  case when relkind <> 'r' or exists (select from pg_inherits where inhrelid = c.oid) then false
    when exists (select from aclexplode(relacl) where privilege_type = 'SELECT' and grantee <> relowner)
      and pg_table_size(c.oid) < {small} then true
    else exists (select from pg_locks where (relation, mode) = (c.oid, 'AccessShareLock')
      and database = (select oid from pg_database where datname = current_database())
      and pid <> pg_backend_pid()) end,
  array(select distinct coalesce(nullif(grantee, 0)::regrole::text, 'public')
    from pg_default_acl, aclexplode(defaclacl)
    where pg_get_userbyid(defaclrole) = current_user and defaclnamespace in (0, relnamespace)
      and defaclobjtype = 'r' and privilege_type = 'SELECT' and grantee <> defaclrole
      and not has_table_privilege(case grantee when 0 then 'public' else pg_get_userbyid(grantee) end,
        c.oid, 'select')),
  array(select array[n.oid::text, format('%s.%I', n.relnamespace::regnamespace, n.relname),
      n.relowner::regrole::text]
    from pg_class n where n.oid <> c.oid and n.oid = any (array(
      select confrelid from pg_constraint where conrelid = c.oid and contype = 'f'
      union select coalesce(conrelid, polrelid) from pg_depend d
        left join pg_constraint k on (k.tableoid, k.oid) = (d.classid, d.objid)
        left join pg_policy p on (p.tableoid, p.oid) = (d.classid, d.objid)
        where (refclassid, refobjid) = (c.tableoid, c.oid)))
      and pg_has_role(n.relowner, 'usage') and has_schema_privilege(n.relnamespace, 'usage') order by n.oid),
  exists (select from pg_depend where deptype = 'n' and (refclassid, refobjid) = (c.tableoid, c.oid))
    or exists (select from pg_type t, pg_depend where t.oid = reltype
      and deptype = 'n' and refclassid = t.tableoid and refobjid in (t.oid, typarray))
from pg_class c where c.oid = to_regclass({name})
"""
_SMALL_BYTES = 64 * 2**20
_PG_CONSTRAINT, _PG_POLICY = 2606, 3256  # the catalogs' oids


class View(Struct, frozen=True):
    oid: int
    schema: str
    name: str
    sql_name: str
    materialized: bool
    owner: str  # as SQL
    alterable: bool  # by this session's role
    reads: frozenset[int]

    def __str__(self) -> str:
        return f"{'materialized ' * self.materialized}view {self.sql_name}"


class Other(Struct, frozen=True):
    """A dependent that is neither a view nor part of one, such as a foreign key or a function."""

    classid: int
    objid: int
    objsubid: int
    description: str
    reads: frozenset[int]

    @property
    def is_constraint(self) -> bool:
        return self.classid == _PG_CONSTRAINT

    @property
    def is_policy(self) -> bool:
        return self.classid == _PG_POLICY


class Dependents(Struct, frozen=True):
    views: tuple[View, ...] = ()  # each after those that it reads
    others: tuple[Other, ...] = ()

    def reading(self, oid: int) -> list[View]:
        return [view for view in self.views if oid in view.reads]

    def tied_to(self, oid: int) -> list[View]:
        """Return the views that this role cannot move off the relation."""
        needed: set[int] = set()  # by a view that it could not make again
        for view in reversed(self.views):
            if not view.alterable or view.oid in needed:
                needed |= view.reads
        return [
            view
            for view in self.reading(oid)
            if not view.alterable or (view.materialized and view.oid in needed)
        ]


class Existing(Struct, frozen=True):
    """A relation as it is before it changes."""

    oid: int
    kind: str  # pg_class.relkind
    owner: str  # as SQL
    is_owned: bool  # by this session's role
    filenode: int  # changes when its rows are written anew, which older snapshots then cannot see
    is_published: bool
    is_protected: bool  # by row security, a security label, or a view's options or owner
    is_plain: bool  # a table on which `delete` and `insert` do nothing else
    has_readers: bool  # a table that is being read, or a small one that other roles may read
    shut_out: Sequence[str]  # roles that cannot read it, though default privileges would let them
    neighbours: Sequence[Sequence[str]]  # oid, name and owner of the tables that dropping it would lock
    dependents: Dependents


def find_existing(query: Query, sql_name: str) -> Existing | None:
    for row in query(_EXISTING.format(name=quote_text(sql_name), small=_SMALL_BYTES)):
        fields: list[Any] = [*row[:-1], find_dependents(query, row[0]) if row[-1] else Dependents()]
        return Existing(*fields)
    return None


def find_dependents(query: Query, oid: int) -> Dependents:
    views, others = {}, []
    for classid, objid, objsubid, via, description, *view in query(_DEPENDENTS.format(oid=oid)):
        schema, name, materialized, owner, temporary, alterable = view
        if name is None or temporary:
            others.append(Other(classid, objid, objsubid, description, frozenset(via)))
        else:
            sql_name = f"{quote_name(schema)}.{quote_name(name)}"
            views[objid] = View(objid, schema, name, sql_name, materialized, owner, alterable, frozenset(via))
    return Dependents(tuple(_in_order(views)), tuple(others))


def _in_order(views: dict[int, View]) -> Iterator[View]:
    while views:
        ready = [view for view in views.values() if views.keys().isdisjoint(view.reads)]
        # Rules can make views mention each other.
        for view in ready or [next(iter(views.values()))]:
            yield views.pop(view.oid)


def run_all(query: Query, statements: Iterable[str | None]) -> None:
    if text := ";\n".join(filter(None, statements)):
        query(text)


def attempt(query: Query, action: Callable[[], object], classes: tuple[str, ...]) -> StatementError | None:
    """Call `action`. If it fails with an error of these SQLSTATE classes, undo it and return the error."""
    query("savepoint dbtlite_attempt")
    try:
        action()
    except StatementError as error:
        if not error.code.startswith(classes):
            raise
        query("rollback to savepoint dbtlite_attempt; release savepoint dbtlite_attempt")
        return error
    query("release savepoint dbtlite_attempt")
    return None


def oid_list(oids: Iterable[int]) -> str:
    return f"'{{{','.join(map(str, oids))}}}'::oid[]"
