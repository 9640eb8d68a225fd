{% macro get_create_table_as_sql(temporary, relation, sql) %}
  {{ return(adapter.dispatch('get_create_table_as_sql', 'dbt')(temporary, relation, sql)) }}
{% endmacro %}

{% macro default__get_create_table_as_sql(temporary, relation, sql) %}
  {{ return(create_table_as(temporary, relation, sql)) }}
{% endmacro %}

{% macro create_table_as(temporary, relation, compiled_code, language='sql') %}
  {% if language == 'python' %}
    {{ return(py_write_table(compiled_code, relation, temporary)) }}
  {% elif language != 'sql' %}
    {% do exceptions.raise_compiler_error("A model in the language '" ~ language ~ "' is not supported.") %}
  {% endif %}
  {{ return(adapter.dispatch('create_table_as', 'dbt')(temporary, relation, compiled_code)) }}
{% endmacro %}

{% macro default__create_table_as(temporary, relation, sql) %}
  {{ return(_create_as('temporary table' if temporary else 'table', relation, sql)) }}
{% endmacro %}

{% macro get_create_view_as_sql(relation, sql) %}
  {{ return(adapter.dispatch('get_create_view_as_sql', 'dbt')(relation, sql)) }}
{% endmacro %}

{% macro default__get_create_view_as_sql(relation, sql) %}
  {{ return(create_view_as(relation, sql)) }}
{% endmacro %}

{% macro create_view_as(relation, sql) %}
  {{ return(adapter.dispatch('create_view_as', 'dbt')(relation, sql)) }}
{% endmacro %}

{% macro default__create_view_as(relation, sql) %}
  {{ return(_create_as('view', relation, sql)) }}
{% endmacro %}

{% macro get_create_sql(relation, sql) %}
  {{ return(adapter.dispatch('get_create_sql', 'dbt')(relation, sql)) }}
{% endmacro %}

{% macro default__get_create_sql(relation, sql) %}
  {% if relation.is_materialized_view %}
    {{ return(get_create_materialized_view_as_sql(relation, sql)) }}
  {% elif not (relation.is_view or relation.is_table) %}
    {% do exceptions.raise_compiler_error("Creating a relation of type '" ~ relation.type ~ "' is not supported.") %}
  {% endif %}
  {{ return(get_create_view_as_sql(relation, sql) if relation.is_view else get_create_table_as_sql(false, relation, sql)) }}
{% endmacro %}

{% macro _create_as(kind, relation, sql) -%}
{%- do get_assert_columns_equivalent(sql) if _has_contract() -%}
{%- set name = relation.include(database=false, schema=false) if kind == 'temporary table' else relation -%}
{{ config.get('sql_header') or '' }}
{% if _has_contract() and kind.endswith('table') -%}
{{ _create_under_contract(kind, name, sql) }}
{%- else -%}
create {{ kind }} {{ name.render() }} as (
{{ sql }}
);
{%- endif %}
{%- endmacro %}
