{# Projects call these by their prefixed names, which they have under dbt-duckdb. #}

{% macro duckdb__current_timestamp() %}
  {{ return(dbt.default__current_timestamp()) }}
{% endmacro %}

{% macro duckdb__current_timestamp_in_utc_backcompat() %}
  {{ return(dbt.default__current_timestamp_in_utc_backcompat()) }}
{% endmacro %}

{% macro duckdb__last_day(date, datepart) %}
  {{ return(dbt.default__last_day(date, datepart)) }}
{% endmacro %}

{% macro duckdb__listagg(measure, delimiter_text, order_by_clause, limit_num) %}
  {{ return(dbt.default__listagg(measure, delimiter_text, order_by_clause, limit_num)) }}
{% endmacro %}

{% macro duckdb__make_temp_relation(base_relation, suffix) %}
  {{ return(dbt.default__make_temp_relation(base_relation, suffix)) }}
{% endmacro %}

{% macro duckdb__alter_relation_comment(relation, comment) %}
  {{ return(dbt.default__alter_relation_comment(relation, comment)) }}
{% endmacro %}

{% macro duckdb__alter_column_comment(relation, column_dict) %}
  {{ return(dbt.default__alter_column_comment(relation, column_dict)) }}
{% endmacro %}

{% macro duckdb__create_schema(relation) %}
  {{ return(dbt.default__create_schema(relation)) }}
{% endmacro %}

{% macro duckdb__drop_schema(relation) %}
  {{ return(dbt.default__drop_schema(relation)) }}
{% endmacro %}

{% macro duckdb__create_view_as(relation, sql) %}
  {{ return(dbt.default__create_view_as(relation, sql)) }}
{% endmacro %}

{% macro duckdb__truncate_relation(relation) %}
  {{ return(dbt.default__truncate_relation(relation)) }}
{% endmacro %}
