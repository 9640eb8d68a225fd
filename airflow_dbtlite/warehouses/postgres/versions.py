"""Telling whether a relation has changed on PostgreSQL.

The statistics counters lag and reset, so a table is scanned. Each write gives its rows a new `xmin`, and
each delete takes one away. No column is read.
"""

from __future__ import annotations

from collections.abc import Collection

from airflow_dbtlite.warehouses.postgres.dialect import quote_text
from airflow_dbtlite.warehouses.postgres.transaction import BLOCKS_READERS
from airflow_dbtlite.warehouses.versions import Described, Name, Rows, VersionSupport

_DESCRIBE = """
with recursive family as (
  select to_regclass({})::oid as oid
  union select inhrelid from pg_inherits join family on inhparent = family.oid
)
select
  format('%s.%I', c.relnamespace::regnamespace, c.relname),
  c.relkind::text || coalesce((
    select string_agg(
      format('%I %s %s %s', attname, format_type(atttypid, atttypmod), attcollation, array(
        select enumlabel from pg_enum join pg_type t on enumtypid in (t.oid, t.typelem, t.typbasetype)
        where t.oid = atttypid order by enumsortorder)),
      ',' order by attnum)
    from pg_attribute where attrelid = c.oid and attnum > 0 and not attisdropped), ''),
  (select string_agg(format('%s %s %s', m.oid, m.relfilenode, m.relnatts), ',' order by m.oid)
   from family join pg_class m using (oid)),
  case when c.relkind = 'v' then pg_get_viewdef(c.oid) end,
  exists (select from family join pg_class m using (oid) where m.relkind not in ('r', 'p', 'm', 'v')),
  c.relrowsecurity
from pg_class c where c.oid = (select oid from family limit 1)
"""
_TRAITS = """
with own as (select * from pg_class where oid = to_regclass({}))
select 'grant ' || item from own, unnest(relacl::text[]) item
union all select 'grant ' || attname || item
  from own join pg_attribute on attrelid = own.oid, unnest(attacl::text[]) item
union all select format('option %s %s %s %s', relowner, relrowsecurity, relforcerowsecurity, reloptions)
  from own
union all select 'index ' || indexrelid from own join pg_index on indrelid = own.oid
union all select 'constraint ' || k.oid from own join pg_constraint k on conrelid = own.oid
union all select 'not null ' || attname
  from own join pg_attribute on attrelid = own.oid where attnotnull and attnum > 0
union all select format('policy %s %s', p.oid, p.xmin) from own join pg_policy p on polrelid = own.oid
union all select 'trigger ' || t.oid from own join pg_trigger t on tgrelid = own.oid where not tgisinternal
union all select format('comment %s %s', objsubid, md5(description))
  from own join pg_description on objoid = own.oid
"""
# Most stable functions read only settings, such as the time zone. An extension's is taken at its word.
_UNSAFE = """
select distinct lower(proname) from pg_proc p
where proname = any (array[{}]::name[]) and case
  when pronamespace <> 'pg_catalog'::regnamespace then provolatile <> 'i' or not exists (
    select from pg_depend where classid = 'pg_proc'::regclass and objid = p.oid and deptype = 'e')
  else provolatile = 'v'
    or provolatile = 's' and proname ~ '^(pg_|has_|txid_|inet_|to_reg|enum_)|_to_xml|_description$'
end
"""
# `row.label` calls label(row).
_BARE_CALLS = """
with own as (
  select oid, proname, proargtypes, pronargs, provolatile from pg_proc p
  where oid >= 16384 and not exists (
    select from pg_depend where classid = 'pg_proc'::regclass and objid = p.oid and deptype = 'e'))
select '.' || proname from own join pg_type t on t.oid = proargtypes[0] where pronargs = 1 and typtype = 'c'
union select oprname from own join pg_operator on oprcode = own.oid where provolatile <> 'i'
"""
_SETTINGS = (
    *(
        "timezone",
        "datestyle",
        "intervalstyle",
        "search_path",
        "server_version",
        "default_text_search_config",
    ),
    *("lc_numeric", "lc_time", "lc_monetary", "extra_float_digits", "bytea_output"),
)


class PostgresVersions(VersionSupport):
    parser = "postgres"
    reads_times_from_text = True
    volatile_words = frozenset({"user", "current_catalog", "regclass"})
    volatile_calls = frozenset({"age", "transaction_timestamp", "statement_timestamp", "current_setting"})

    def describe(self, name: Name) -> Described | None:
        for found, shape, identity, view_sql, is_foreign, is_guarded in (
            self.try_query(_DESCRIBE.format(quote_text(".".join(name)))) or ()
        ):
            doubt = "is no ordinary table" if is_foreign else None
            return Described(found, shape, identity, view_sql, (), doubt, is_guarded)
        return None

    def rows(self, table: Described) -> Rows | None:
        return self.try_query(f"select count(*), sum(hash_array_extended(array[xmin], 0)) from {table.name}")

    def traits(self, relation: Described) -> list[str]:
        return [line for (line,) in self.try_query(_TRAITS.format(quote_text(relation.name))) or ()]

    def settings(self) -> Rows | None:
        return self.try_query(f"select {', '.join(f'current_setting({name!r})' for name in _SETTINGS)}")

    def unsafe_calls(self, names: Collection[str], unknown: Collection[str]) -> Collection[str]:
        found = self.try_query(_UNSAFE.format(", ".join(map(quote_text, names))))
        return names if found is None else [name for (name,) in found]

    def bare_calls(self) -> Collection[str]:
        return [text for (text,) in self.try_query(_BARE_CALLS) or ()]

    def writing_calls(self, names: Collection[str]) -> Collection[str]:
        listed = ", ".join(map(quote_text, names))
        found = self.try_query(
            f"select proname from pg_proc where proname in ({listed}) and provolatile = 'v'"
        )
        return names if found is None else [name for (name,) in found]

    def can_check_before_commit(self, before: Described | None) -> bool:
        """A relation that is replaced, or whose columns change, is locked until the commit."""
        return before is None or self.try_query(BLOCKS_READERS.format(quote_text(before.name))) == []
