{% macro get_incremental_delete_insert_sql(arg_dict) %}
  {{ return(adapter.dispatch('get_incremental_delete_insert_sql', 'dbt')(arg_dict)) }}
{% endmacro %}

{% macro default__get_incremental_delete_insert_sql(arg_dict) %}
  {{ return(get_delete_insert_merge_sql(
    arg_dict['target_relation'],
    arg_dict['temp_relation'],
    arg_dict['unique_key'],
    arg_dict['dest_columns'],
    arg_dict['incremental_predicates'],
  )) }}
{% endmacro %}

{% macro get_delete_insert_merge_sql(target, source, unique_key, dest_columns, incremental_predicates=none) %}
  {{ return(adapter.dispatch('get_delete_insert_merge_sql', 'dbt')(target, source, unique_key, dest_columns, incremental_predicates)) }}
{% endmacro %}

{% macro default__get_delete_insert_merge_sql(target, source, unique_key, dest_columns, incremental_predicates=none) %}
  {{ return(_delete_insert(target, 'DBT_INTERNAL_DEST', source, unique_key, dest_columns, incremental_predicates)) }}
{% endmacro %}

{#
  Projects' predicates name the target by its alias, which differs between dbt's adapters.
  The new keys go by other names, so that the key's own columns mean the target's in the comparison.
  In a subquery under `where`, a key that the new rows lack would mean the target's too, and match every row.
#}
{% macro _delete_insert(target, alias, source, unique_key, dest_columns, predicates) -%}
{%- set keys = _key_parts(unique_key) -%}
{%- if keys -%}
delete from {{ target }}{{ ' as ' ~ alias if alias }}
using (
  select distinct {% for key in keys %}{{ key }} as dbt_key_{{ loop.index }}{{ ', ' if not loop.last }}{% endfor %}
  from {{ source }} as DBT_INTERNAL_SOURCE
) as DBT_INTERNAL_KEYS
where {% for key in keys -%}
  {{ ' and ' if not loop.first }}({{ get_merge_unique_key_match('DBT_INTERNAL_KEYS.dbt_key_' ~ loop.index, '(' ~ key ~ ')') }})
{%- endfor %}{{ _and_predicates(predicates) }};
{% endif -%}
{{ get_insert_into_sql(target, source, dest_columns) }}
{%- endmacro %}
