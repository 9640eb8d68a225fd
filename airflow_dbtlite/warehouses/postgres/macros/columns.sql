{% macro postgres__get_columns_in_relation(relation) %}
  {% set query -%}
    select column_name, data_type, character_maximum_length, numeric_precision, numeric_scale
    from information_schema.columns
    where table_name = {{ _stored_name(relation, 'identifier') }}
      and table_schema = {{ _stored_name(relation, 'schema') if relation.schema else 'any (current_schemas(true))' }}
    order by ordinal_position
  {%- endset %}
  {{ return(_query_columns(query)) }}
{% endmacro %}

{# information_schema calls every array ARRAY and every enum USER-DEFINED, and no column can be declared so. #}
{% macro postgres__check_for_schema_changes(source_relation, target_relation) %}
  {% set changes = dbt.default__check_for_schema_changes(source_relation, target_relation) %}
  {% if changes['schema_changed'] %}
    {% set vague = changes['source_columns'] | selectattr('dtype', 'in', ['ARRAY', 'USER-DEFINED']) | map(attribute='name') | list %}
    {% set types = postgres___declared_types(source_relation, none) %}
    {% set added = [] %}
    {% for column in changes['source_not_in_target'] %}
      {% do added.append(api.Column(column.name, types[column.name]) if column.name in vague else column) %}
    {% endfor %}
    {% do changes.update(source_not_in_target=added) %}
    {% for change in changes['new_target_types'] if change['column_name'] in vague %}
      {% do change.update(new_type=types[change['column_name']]) %}
    {% endfor %}
  {% endif %}
  {{ return(changes) }}
{% endmacro %}

{% macro postgres___declared_types(relation, columns) %}
  {{ return(dict(_catalog_rows(
    'select attname, format_type(atttypid, atttypmod) from pg_catalog.pg_attribute where attrelid = ' ~ _table_oid(relation)
  ))) }}
{% endmacro %}

{# Forced row security would hide rows from the table's owner. #}
{% macro postgres___probe_rows(relation, sql) %}
  {% set is_forced = _catalog_rows('select from pg_catalog.pg_class where relforcerowsecurity and oid = ' ~ _table_oid(relation)) %}
  {% set alter = 'alter table ' ~ relation.render() %}
  {% if is_forced %}
    {% do adapter.lock_relation(relation, with_views=true) %}
    {% call statement() %}{{ alter }} no force row level security{% endcall %}
  {% endif %}
  {% set rows = adapter.try_query(sql) %}
  {% if is_forced %}
    {% call statement() %}{{ alter }} force row level security{% endcall %}
  {% endif %}
  {{ return(rows) }}
{% endmacro %}

{% macro postgres__alter_relation_add_remove_columns(relation, add_columns=none, remove_columns=none) %}
  {% if add_columns %}
    {% do adapter.lock_relation(relation, with_views=true) %}
    {% do dbt.default__alter_relation_add_remove_columns(relation, add_columns, none) %}
  {% endif %}
  {% if remove_columns %}
    {% set list_indexes = 'select indexrelid::regclass::text from pg_catalog.pg_index where indrelid = ' ~ _table_oid(relation) %}
    {% set indexes = _catalog_rows(list_indexes) %}
    {% call _keeping_views(relation) %}
      {% do dbt.default__alter_relation_add_remove_columns(relation, none, remove_columns) %}
    {% endcall %}
    {% for lost in indexes | reject('in', _catalog_rows(list_indexes)) %}
      {% do _report_lost_index(lost[0], relation) %}
    {% endfor %}
  {% endif %}
{% endmacro %}

{% macro postgres__alter_column_type(relation, column_name, new_column_type) %}
  {% call _keeping_views(relation, [column_name]) %}
    {% do postgres___alter_column_types(relation, [{'column_name': column_name, 'new_type': new_column_type}]) %}
  {% endcall %}
{% endmacro %}

{#
  dbt replaces a column, which moves it to the end of the table, and `select *` shows that. So it moves here too,
  with what belongs to it. `using` fills it without firing the table's triggers or leaving dead rows.
  The table is written once, however many columns change.
#}
{% macro postgres___alter_column_types(relation, changes) %}
  {% set alter = 'alter table ' ~ relation.render() ~ ' ' %}
  {% set adds, fills, drops, renames, belongings = [], [], [], [], [] %}
  {% for change in changes %}
    {% set name, type = change['column_name'], change['new_type'] %}
    {% set old = adapter.quote(name) %}
    {% if _column_can_move(relation, name, adds | length) %}
      {% set new = adapter.quote(relation.replace_path(identifier=name).with_suffix('__dbt_alter').identifier) %}
      {% do adds.append('add ' ~ new ~ ' ' ~ type) %}
      {% do fills.append('alter ' ~ new ~ ' type ' ~ type ~ ' using ' ~ old) %}
      {% do drops.append('drop ' ~ old) %}
      {% do renames.append(alter ~ 'rename ' ~ new ~ ' to ' ~ old) %}
      {% do belongings.extend(_column_belongings(relation, name)) %}
    {% else %}
      {% do fills.append('alter ' ~ old ~ ' type ' ~ type) %}
    {% endif %}
  {% endfor %}
  {% call statement('alter_column_type') -%}
    {%- for clauses in (adds, fills + drops) if clauses %}
    {{ alter ~ clauses | join(', ') }};
    {%- endfor %}
    {{ (renames + belongings | unique(case_sensitive=true) | list) | join(';\n') }}
  {%- endcall %}
{% endmacro %}

{#
  False for the last column, which need not move unless others have; for one with more to lose than
  _column_belongings restores; and at PostgreSQL's limit on columns, which counts the dropped ones.
#}
{% macro _column_can_move(relation, column_name, moved) %}
  {% set query -%}
    select 1 from pg_catalog.pg_attribute a join pg_catalog.pg_class t on t.oid = a.attrelid
    where t.oid = {{ _table_oid(relation) }} and a.attname = {{ _quote_text(column_name) }} and t.relnatts + {{ moved }} < 1600
      and ({{ moved }} > 0 or exists (select from pg_catalog.pg_attribute where attrelid = t.oid and attnum > a.attnum and not attisdropped))
      and t.relkind = 'r' and not t.relhassubclass and a.attinhcount = 0 and a.attacl is null and a.attgenerated = ''
      and not exists (select from pg_catalog.pg_index where indrelid = t.oid and (indisreplident or indisclustered))
      and not exists (
        select from pg_catalog.pg_depend d
        where d.refclassid = 'pg_class'::regclass and d.refobjid = t.oid and d.refobjsubid = a.attnum
          and (d.classid, d.objid) not in (
            select tableoid, oid from pg_catalog.pg_attrdef where adrelid = t.oid and adnum = a.attnum
            union all select tableoid, oid from pg_catalog.pg_constraint where conrelid = t.oid and confrelid <> t.oid
            union all select 'pg_class'::regclass, indexrelid from pg_catalog.pg_index where indrelid = t.oid
          )
      )
  {%- endset %}
  {{ return(_catalog_rows(query) | length > 0) }}
{% endmacro %}

{# The statements that give a new column of this name the default, comment, constraints and indexes of the present one. #}
{% macro _column_belongings(relation, column_name) %}
  {% set query -%}
    with a as (
      select *, attrelid::regclass as owner from pg_catalog.pg_attribute
      where attrelid = {{ _table_oid(relation) }} and attname = {{ _quote_text(column_name) }}
    ), dependents as (
      select classid, objid from pg_catalog.pg_depend, a
      where refclassid = 'pg_class'::regclass and refobjid = attrelid and refobjsubid = attnum
    ), constraints as (
      select * from pg_catalog.pg_constraint where (tableoid, oid) in (select * from dependents) and contype <> 'n'
    )
    select format('alter table %s alter %I set not null', owner, attname) from a where attnotnull
    union all
    select format('alter table %s alter %I set default %s', owner, attname, pg_get_expr(adbin, adrelid))
    from a join pg_catalog.pg_attrdef on adrelid = attrelid and adnum = attnum
    union all
    select format('comment on column %s.%I is %L', owner, attname, col_description(attrelid, attnum)) from a
    union all
    select format('alter table %s add constraint %I %s', owner, conname, pg_get_constraintdef(c.oid)) from a, constraints c
    union all
    select pg_get_indexdef(indexrelid) from pg_catalog.pg_index
    where ('pg_class'::regclass, indexrelid) in (select * from dependents) and indexrelid not in (select conindid from constraints)
  {%- endset %}
  {{ return(_catalog_rows(query) | map('first') | list) }}
{% endmacro %}

{% macro _table_oid(relation) -%}
  to_regclass({{ _quote_text(relation.include(database=false).render()) }})
{%- endmacro %}
