{# Projects call these by their prefixed names, which they have under dbt-postgres. #}

{% macro postgres__snapshot_merge_sql(target, source, insert_cols) %}
  {{ return(dbt.default__snapshot_merge_sql(target, source, insert_cols)) }}
{% endmacro %}

{% macro postgres__snapshot_string_as_time(timestamp) %}
  {{ return(dbt.default__snapshot_string_as_time(timestamp)) }}
{% endmacro %}
