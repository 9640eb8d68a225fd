{% macro duckdb__get_delete_insert_merge_sql(target, source, unique_key, dest_columns, incremental_predicates=none) %}
  {% set alias = none if unique_key is string else 'DBT_INCREMENTAL_TARGET' %}
  {{ return(_delete_insert(target, alias, source, unique_key, dest_columns, incremental_predicates)) }}
{% endmacro %}
