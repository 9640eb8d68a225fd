{# Projects call this by its prefixed name, which it has under dbt-postgres. #}
{% macro postgres__get_incremental_default_sql(arg_dict) %}
  {{ return(dbt.default__get_incremental_default_sql(arg_dict)) }}
{% endmacro %}
