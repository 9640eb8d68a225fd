{% macro get_show_sql(compiled_code, sql_header, limit) -%}
{{ sql_header or '' }}
{{ get_limit_subquery_sql(compiled_code, limit) }}
{%- endmacro %}

{% macro get_limit_subquery_sql(sql, limit) %}
  {{ return(adapter.dispatch('get_limit_sql', 'dbt')(sql, limit)) }}
{% endmacro %}

{% macro default__get_limit_sql(sql, limit) %}
  {{ return(sql ~ '\n' if limit is none else sql ~ '\nlimit ' ~ limit ~ '\n') }}
{% endmacro %}

{% macro get_true_sql() %}
  {{ return(adapter.dispatch('get_true_sql', 'dbt')()) }}
{% endmacro %}

{% macro default__get_true_sql() %}
  TRUE
{% endmacro %}

{% macro is_core_v2() %}
  {{ return(false) }}
{% endmacro %}
