{# DuckDB ignores case even in quoted names. #}
{% macro duckdb__snapshot_check_column_exists(column_name, existing_columns) %}
  {{ return(column_name | lower in existing_columns | map('lower')) }}
{% endmacro %}
