{% macro get_incremental_merge_sql(arg_dict) %}
  {{ return(adapter.dispatch('get_incremental_merge_sql', 'dbt')(arg_dict)) }}
{% endmacro %}

{% macro default__get_incremental_merge_sql(arg_dict) %}
  {{ return(get_merge_sql(
    arg_dict['target_relation'],
    arg_dict['temp_relation'],
    arg_dict['unique_key'],
    arg_dict['dest_columns'],
    arg_dict['incremental_predicates'],
  )) }}
{% endmacro %}

{# `predicates` is the last argument's older name, which packages still use. #}
{% macro get_merge_sql(target, source, unique_key, dest_columns, incremental_predicates=none) %}
  {% set predicates = kwargs.get('predicates', incremental_predicates) %}
  {{ return(adapter.dispatch('get_merge_sql', 'dbt')(target, source, unique_key, dest_columns, predicates)) }}
{% endmacro %}

{% macro default__get_merge_sql(target, source, unique_key, dest_columns, incremental_predicates=none) %}
  {{ return(_merge(target, source, unique_key, dest_columns, incremental_predicates)) }}
{% endmacro %}

{% macro get_merge_update_columns(merge_update_columns, merge_exclude_columns, dest_columns) %}
  {{ return(adapter.dispatch('get_merge_update_columns', 'dbt')(merge_update_columns, merge_exclude_columns, dest_columns)) }}
{% endmacro %}

{% macro default__get_merge_update_columns(merge_update_columns, merge_exclude_columns, dest_columns) %}
  {% if merge_update_columns and merge_exclude_columns %}
    {% do exceptions.raise_compiler_error('The model sets both merge_update_columns and merge_exclude_columns. Keep one of them.') %}
  {% endif %}
  {% set excluded = _as_list(merge_exclude_columns) | map('lower') | list %}
  {% set kept = [] %}
  {% for column in dest_columns if column.name | lower not in excluded %}
    {% do kept.append(column.quoted) %}
  {% endfor %}
  {{ return(_as_list(merge_update_columns) or kept) }}
{% endmacro %}

{% macro _merge(target, source, unique_key, dest_columns, predicates, update_if=none, insert_if=none, expressions={}) -%}
{%- set updated = get_merge_update_columns(config.get('merge_update_columns'), config.get('merge_exclude_columns'), dest_columns) -%}
{%- set computed = expressions | map('trim', '"') | map('lower') | list -%}
{%- set assignments = expressions.items() | map('join', ' = ') | list -%}
{%- for name in updated if name | trim('"') | lower not in computed -%}
  {%- do assignments.append(name ~ ' = DBT_INTERNAL_SOURCE.' ~ name) -%}
{%- endfor -%}
{%- set inserted = dest_columns | map(attribute='quoted') | list -%}
{{ config.get('sql_header') or '' }}
merge into {{ target }} as DBT_INTERNAL_DEST
using {{ source }} as DBT_INTERNAL_SOURCE
on {% for key in _key_parts(unique_key) -%}
  {{ ' and ' if not loop.first }}({{ get_merge_unique_key_match(
    _qualified_key(key, 'DBT_INTERNAL_SOURCE', dest_columns), _qualified_key(key, 'DBT_INTERNAL_DEST', dest_columns)
  ) }})
{%- else %}false{% endfor %}{{ _and_predicates(predicates) }}
{%- if unique_key and assignments %}
when matched{{ _and_predicates(update_if) }} then update set
  {{ assignments | join(',\n  ') }}
{%- endif %}
when not matched{{ _and_predicates(insert_if) }} then insert ({{ inserted | join(', ') }})
values (DBT_INTERNAL_SOURCE.{{ inserted | join(', DBT_INTERNAL_SOURCE.') }})
{%- endmacro %}
