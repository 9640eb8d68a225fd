{# Projects call these by their prefixed names, which they have under dbt-duckdb. #}

{% macro duckdb__snapshot_merge_sql(target, source, insert_cols) %}
  {{ return(dbt.default__snapshot_merge_sql(target, source, insert_cols)) }}
{% endmacro %}

{% macro duckdb__snapshot_string_as_time(timestamp) %}
  {{ return(dbt.default__snapshot_string_as_time(timestamp)) }}
{% endmacro %}

{% macro duckdb__snapshot_get_time() %}
  {{ return(dbt.default__snapshot_get_time()) }}
{% endmacro %}

{% macro duckdb__create_columns(relation, columns) %}
  {{ return(dbt.default__create_columns(relation, columns)) }}
{% endmacro %}

{% macro duckdb__post_snapshot(temporary_relation) %}
  {{ return(dbt.default__post_snapshot(temporary_relation)) }}
{% endmacro %}
