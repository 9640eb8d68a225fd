"""What belongs to a table or view beside its columns and rows, as the SQL that makes and removes it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

from msgspec import Struct

from airflow_dbtlite.warehouses.postgres.dialect import quote_text
from airflow_dbtlite.warehouses.postgres.rebuild.dependents import Query, oid_list, run_all

# In the order in which they can be made.
_KINDS = (
    *(
        "owner",
        "grant",
        "persistence",
        "option",
        "not null",
        "sequence",
        "default",
        "identity",
        "column setting",
    ),
    *("check", "unvalidated check", "index", "foreign key"),
    *("cluster", "replica identity", "statistics", "trigger", "rule"),
    *("policy", "row security", "forced row security", "view security", "security label", "publication"),
    *("comment", "analysis"),
)
# These act on the statements that change rows.
GUARDS = frozenset({"unvalidated check", "foreign key", "trigger", "rule", "forced row security"})
# These limit who reads what, or feed another database. They outlive a rebuild.
PROTECTIONS = frozenset(_KINDS[_KINDS.index("policy") : _KINDS.index("comment")])

_BELONGINGS = """
select c.oid::bigint, kind, name, make, remove, coalesce(shape, make)
from pg_class c, format('%s.%I', c.relnamespace::regnamespace, c.relname) t,
  format('alter table %s ', t) alter_t,
lateral (
  with columns as (
    select *, format('%s alter %I ', alter_t, attname) as alter_it from pg_attribute
    where attrelid = c.oid and attnum > 0 and not attisdropped
  ), indexes as (
    select i.*, x.relname, k.oid as key, format('%s.%I', c.relnamespace::regnamespace, x.relname) as index,
      case when k.oid is null then format('drop index if exists %s cascade', indexrelid::regclass)
        else format('%s drop constraint if exists %I cascade', alter_t, conname) end as drop_it
    from pg_index i join pg_class x on x.oid = indexrelid
    left join pg_constraint k on (conrelid, conindid) = (indrelid, indexrelid) and contype <> 'f'
    where indrelid = c.oid
  ), foreign_keys as (
    select k.*, pg_has_role(relowner, 'usage') and has_schema_privilege(relnamespace, 'usage') as is_owned
    from pg_constraint k join pg_class on pg_class.oid = conrelid
    where c.relhastriggers and contype = 'f' and conparentid = 0 and c.oid in (conrelid, confrelid)
  )
  select 'owner' as kind, '' as name, format('%s owner to %s', alter_t, c.relowner::regrole) as make,
    null as remove, null as shape
  union all select 'persistence', '',
    alter_t || case c.relpersistence when 'u' then 'set unlogged' else 'set logged' end, null, null
    where c.relkind = 'r'
  union all select case when setting ~ '^security_invoker=(t|on|y|1)' then 'row security'
      when setting ~ '^security_' then 'view security' else 'option' end, option,
    format('%s set (%s = %L)', alter_t, option, substring(setting from '=(.*)')),
    format('%s reset (%s)', alter_t, option), null
    from unnest(c.reloptions || array(select 'toast.' || unnest(reloptions) from pg_class
      where oid = c.reltoastrelid)) setting, split_part(setting, '=', 1) option
  union all select 'view security', 'owner', format('%s owner to %s', alter_t, c.relowner::regrole), null,
    null
    where c.relkind = 'v' and pg_get_userbyid(c.relowner) <> current_user and (c.relnatts = 0 or exists (
      select from pg_rewrite r join pg_depend on (classid, objid) = (r.tableoid, r.oid)
      join pg_class x on (x.tableoid, x.oid) = (refclassid, refobjid)
        where ev_class = c.oid and x.relrowsecurity))
  union all select 'not null', attname, alter_it || 'set not null', alter_it || 'drop not null', null
    from columns where attnotnull
  union all select 'default', attname, alter_it || 'set default ' || pg_get_expr(adbin, adrelid),
    alter_it || 'drop default', null
    from columns join pg_attrdef on (adrelid, adnum) = (attrelid, attnum) where attgenerated = ''
  union all select case attidentity when '' then 'sequence' else 'identity' end, attname,
    case attidentity when '' then format('alter sequence %s owned by %s.%I', seqrelid::regclass, t, attname)
      else format('%1$s add generated %2$s as identity (sequence name %3$s.%4$I start %5$s increment %6$s'
          ' minvalue %7$s maxvalue %8$s cache %9$s %10$s); select setval(%11$L, %12$L)', alter_it,
        case attidentity when 'a' then 'always' else 'by default' end, relnamespace::regnamespace, relname,
        seqstart, seqincrement, seqmin, seqmax, seqcache, case when seqcycle then 'cycle' end,
        seqrelid::regclass, pg_sequence_last_value(seqrelid)) end,
    case attidentity when '' then format('drop sequence %s cascade', seqrelid::regclass)
      else alter_it || 'drop identity' end, seqrelid::text
    from pg_depend join columns on (attrelid, attnum) = (refobjid, refobjsubid)
    join pg_sequence on seqrelid = objid join pg_class on oid = seqrelid
    where (classid, refclassid, refobjid) = (c.tableoid, c.tableoid, c.oid)
  union all select 'column setting', attname, alter_it || make, alter_it || remove, null
    from columns join pg_type on pg_type.oid = atttypid, lateral (
      select 'set statistics ' || attstattarget, 'set statistics -1' where attstattarget >= 0
      union all select format('set (%s)', setting), format('reset (%s)', split_part(setting, '=', 1))
        from unnest(attoptions) setting
      union all select 'set storage ' || (names ->> attstorage::text), 'set storage '
        || (names ->> typstorage::text)
        from json_build_object('p', 'plain', 'e', 'external', 'm', 'main', 'x', 'extended') names
        where attstorage <> typstorage
    ) settings (make, remove)
  union all select case when convalidated then 'check' else 'unvalidated check' end, conname,
    format('%s add constraint %I %s', alter_t, conname,
    pg_get_constraintdef(oid)),
    format('%s drop constraint if exists %I', alter_t, conname), null
    from pg_constraint where conrelid = c.oid and contype = 'c'
  union all select 'index', relname,
    case when key is null then pg_get_indexdef(indexrelid)
      else format('%s add constraint %I %s', alter_t, relname, pg_get_constraintdef(key)) end, drop_it,
    concat(indisunique, pg_get_constraintdef(key), substring(pg_get_indexdef(indexrelid) from ' USING .*'),
      (select max(oid) from foreign_keys where conindid = indexrelid and not is_owned))
    from indexes where indisvalid
  union all select 'foreign key', conname,
    format('alter table %s add constraint %I %s', conrelid::regclass, conname, pg_get_constraintdef(oid)),
    case when is_owned then format('alter table %s drop constraint if exists %I', conrelid::regclass, conname)
      else (select drop_it from indexes where indexrelid = conindid) end, null
    from foreign_keys
  union all select 'cluster', '', format('%s cluster on %I', alter_t, relname),
    alter_t || 'set without cluster', null from indexes where indisclustered
  union all select 'replica identity', '', alter_t || 'replica identity ' || identity,
    alter_t || 'replica identity default', null
    from coalesce((select format('using index %I', relname) from indexes where indisreplident),
      case c.relreplident when 'f' then 'full' when 'n' then 'nothing' end) identity
    where c.relkind in ('r', 'p') and identity is not null
  union all select 'statistics', stxname, pg_get_statisticsobjdef(oid),
    format('drop statistics %s.%I', stxnamespace::regnamespace, stxname), null
    from pg_statistic_ext where stxrelid = c.oid and pg_has_role(stxowner, 'usage')
  union all select kind, name, concat(definition,
      format('; comment on %s %I on %s is %L', kind, name, t, comment),
      '; ' || alter_t || case enabled when 'D' then 'disable' when 'R' then 'enable replica'
        when 'A' then 'enable always' end || format(' %s %I', kind, name)),
    format('drop %s if exists %I on %s', kind, name, t), null
    from (select 'trigger', tgname, pg_get_triggerdef(oid), obj_description(oid, 'pg_trigger'), tgenabled
        from pg_trigger where tgrelid = c.oid and not tgisinternal
      union all select 'rule', rulename, pg_get_ruledef(oid), obj_description(oid, 'pg_rewrite'), ev_enabled
        from pg_rewrite where ev_class = c.oid and rulename <> '_RETURN'
    ) actions (kind, name, definition, comment, enabled)
  union all select 'policy', polname, format(
      'create policy %1$I on %2$s as %3$s for %4$s to %5$s %6$s %7$s; comment on policy %1$I on %2$s is %8$L',
      polname, t, case when polpermissive then 'permissive' else 'restrictive' end,
      case polcmd when 'r' then 'select' when 'a' then 'insert' when 'w' then 'update' when 'd' then 'delete'
        else 'all' end,
      (select string_agg(coalesce(nullif(id, 0)::regrole::text, 'public'), ', ') from unnest(polroles) id),
      'using (' || pg_get_expr(polqual, polrelid) || ')',
      'with check (' || pg_get_expr(polwithcheck, polrelid) || ')', obj_description(oid, 'pg_policy')),
    format('drop policy if exists %I on %s', polname, t), null
    from pg_policy where polrelid = c.oid
  union all select 'row security', '', alter_t || 'enable row level security',
    alter_t || 'disable row level security', null where c.relrowsecurity
  union all select 'forced row security', '', alter_t || 'force row level security',
    alter_t || 'no force row level security', null where c.relforcerowsecurity
  union all select 'security label', provider || ' ' || o.identity, labelling || quote_literal(label),
    labelling || 'null', null
    from pg_seclabel, pg_identify_object(classoid, objoid, objsubid) o,
      format('security label for %I on %s %s is ', provider,
        case when objsubid = 0 then o.type else 'column' end, o.identity) labelling
    where (classoid, objoid) = (c.tableoid, c.oid)
  union all select 'publication', p.pubname, format('alter publication %I add table %s %s %s', p.pubname, t,
      (select '(' || string_agg(quote_ident(attname), ', ') || ')'
        from columns where to_jsonb(r) -> 'prattrs' @> to_jsonb(attnum)),
      (select 'where (' || (to_jsonb(x) ->> 'rowfilter') || ')' from pg_publication_tables x
        where x.pubname = p.pubname and format('%I.%I', schemaname, tablename) = t)),
    format('alter publication %I drop table %s', p.pubname, t), null
    from pg_publication_rel r join pg_publication p on p.oid = prpubid where prrelid = c.oid
  union all select 'comment', o.identity, commenting || quote_literal(description), commenting || 'null', null
    from (select c.tableoid, c.oid union all select c.tableoid, indexrelid from indexes where indisvalid
      union all select tableoid, oid from pg_constraint where conrelid = c.oid) parts (classoid, objoid)
    join pg_description using (classoid, objoid), pg_identify_object(classoid, objoid, objsubid) o,
      format('comment on %s %s is ', regexp_replace(o.type, '.* (column|constraint)', '\\1'),
        o.identity) commenting
  union all select 'grant', '', format('grant %s %s on %s to %s %s', privilege_type, held.columns, t,
      coalesce(nullif(grantee, 0)::regrole::text, 'public'),
        case when is_grantable then 'with grant option' end),
    null, null
    from (select coalesce(c.relacl, acldefault('r', c.relowner)), null
      union all select attacl, format('(%I)', attname) from columns) held (acl, columns), aclexplode(acl)
  union all select 'analysis', '', 'analyze ' || t, null, null where c.relkind = 'r' and exists (
    select from pg_stats join pg_namespace n on nspname = schemaname
    where (n.oid, tablename) = (c.relnamespace, c.relname))
) belongings
where c.oid = any ({oids})
"""


class Belonging(Struct, frozen=True):
    """An index, constraint, grant, trigger or the like, with the SQL that makes and removes it."""

    kind: str
    name: str
    make: str
    remove: str | None
    shape: str  # equal for two that are interchangeable

    def __str__(self) -> str:
        return f'{self.kind} "{self.name}"' if self.name else self.kind


def read_belongings(query: Query, oids: Iterable[int]) -> dict[int, list[Belonging]]:
    """Return each relation's belongings. Their SQL names the relation as it is named now."""
    found: dict[int, list[Belonging]] = defaultdict(list)
    if wanted := list(oids):
        rows = query(_BELONGINGS.format(oids=oid_list(wanted)))
        for oid, *fields in sorted(rows, key=lambda row: _KINDS.index(row[1])):
            found[oid].append(Belonging(*fields))
    return found


def make_all(query: Query, belongings: Iterable[Belonging]) -> None:
    run_all(query, (belonging.make for belonging in belongings))


def remove_all(query: Query, belongings: Iterable[Belonging]) -> None:
    run_all(query, reversed([belonging.remove for belonging in belongings]))


def revoke_all(query: Query, sql_name: str) -> None:
    statements = query(
        f"""select distinct format('revoke all on %s from %s cascade', oid::regclass,
          coalesce(nullif(grantee, 0)::regrole::text, 'public'))
        from pg_class c, lateral (select coalesce(relacl, acldefault('r', relowner))
          union all select attacl from pg_attribute where attrelid = c.oid) held (acl), aclexplode(acl)
        where oid = {quote_text(sql_name)}::regclass"""
    )
    run_all(query, (statement for (statement,) in statements))
