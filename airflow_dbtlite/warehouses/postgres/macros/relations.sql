{% macro postgres__create_table_as(temporary, relation, sql) %}
  {% set lasting = 'unlogged table' if config.get('unlogged') else 'table' %}
  {{ return(_create_as('temporary table' if temporary else lasting, relation, sql)) }}
{% endmacro %}

{% macro postgres__list_relations_without_caching(schema_relation) %}
  {{ return(run_query(
    "select current_database() as database, c.relname as name, n.nspname as schema,
      case c.relkind when 'v' then 'view' when 'm' then 'materialized_view' else 'table' end as type
    from pg_catalog.pg_class c join pg_catalog.pg_namespace n on n.oid = c.relnamespace
    where c.relkind in ('r', 'p', 'f', 'v', 'm') and n.nspname = " ~ _stored_name(schema_relation, 'schema')
  )) }}
{% endmacro %}

{% macro _stored_name(relation, part) %}
  {% set name = relation.path.get_part(part) %}
  {{ return(_quote_text(name if relation.quote_policy.get_part(part) else name | lower)) }}
{% endmacro %}

{% macro postgres__drop_relation(relation) %}
  {% call statement('drop_relation', auto_begin=false) -%}
    {{ _lock_for_cascade(relation) }}
    {{ get_drop_sql(relation) }}
  {%- endcall %}
{% endmacro %}

{# Two cascades that reach the same views in different orders deadlock, so those that reach any view queue. #}
{% macro _lock_for_cascade(relation) -%}
  select pg_advisory_xact_lock(hashtext('dbtlite cascade')) where exists (
      select from pg_catalog.pg_depend d join pg_catalog.pg_rewrite r on r.oid = d.objid
      where d.classid = 'pg_rewrite'::regclass and d.refclassid = 'pg_class'::regclass and r.ev_class <> d.refobjid
        and d.refobjid = to_regclass({{ _quote_text(relation.include(database=false).render()) }})
    );
{%- endmacro %}

{# A key's index takes its name in the whole schema. Renaming an index does not block the table's readers. #}
{% macro postgres__free_constraint_names(old_relation, definition) -%}
  {%- set keys = run_query(
    "select indexrelid::regclass::text, indexrelid::text from pg_catalog.pg_index
    join pg_catalog.pg_constraint on conindid = indexrelid and conrelid = indrelid and contype <> 'f'
    where indrelid = " ~ _regclass(old_relation) ~ " and strpos(lower(" ~ _quote_text(definition) ~ "), lower(conname)) > 0"
  ) if 'constraint' in definition | lower else none %}
  {%- for name, oid in keys or [] %}
alter index {{ name }} rename to dbtlite_replaced_{{ oid }};
  {%- endfor %}
{%- endmacro %}

{% macro _regclass(relation) %}
  {{ return('to_regclass(' ~ _quote_text(relation.include(database=false).render()) ~ ')') }}
{% endmacro %}
