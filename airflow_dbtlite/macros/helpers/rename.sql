{% macro get_rename_sql(relation, new_name) %}
  {{ return(adapter.dispatch('get_rename_sql', 'dbt')(relation, new_name)) }}
{% endmacro %}

{% macro default__get_rename_sql(relation, new_name) %}
  {% if relation.is_materialized_view %}
    {{ return(get_rename_materialized_view_sql(relation, new_name)) }}
  {% endif %}
  {{ return((get_rename_view_sql if relation.is_view else get_rename_table_sql)(relation, new_name)) }}
{% endmacro %}

{% macro get_rename_table_sql(relation, new_name) %}
  {{ return(adapter.dispatch('get_rename_table_sql', 'dbt')(relation, new_name)) }}
{% endmacro %}

{% macro default__get_rename_table_sql(relation, new_name) -%}
  alter table {{ relation.render() }} rename to {{ new_name }}
{%- endmacro %}

{% macro get_rename_view_sql(relation, new_name) %}
  {{ return(adapter.dispatch('get_rename_view_sql', 'dbt')(relation, new_name)) }}
{% endmacro %}

{% macro default__get_rename_view_sql(relation, new_name) -%}
  alter view {{ relation.render() }} rename to {{ new_name }}
{%- endmacro %}

{% macro get_create_intermediate_sql(relation, sql) %}
  {{ return(adapter.dispatch('get_create_intermediate_sql', 'dbt')(relation, sql)) }}
{% endmacro %}

{% macro default__get_create_intermediate_sql(relation, sql) %}
  {%- set built = make_intermediate_relation(relation) %}
  {{ get_drop_sql(built) }};
  {{ get_create_sql(built, sql) }}
{% endmacro %}

{% macro get_rename_intermediate_sql(relation) %}
  {{ return(adapter.dispatch('get_rename_intermediate_sql', 'dbt')(relation)) }}
{% endmacro %}

{% macro default__get_rename_intermediate_sql(relation) %}
  {% set name = adapter.quote_as_configured(relation.identifier, 'identifier') %}
  {{ return(get_rename_sql(make_intermediate_relation(relation), name)) }}
{% endmacro %}

{% macro get_create_backup_sql(relation) %}
  {{ return(adapter.dispatch('get_create_backup_sql', 'dbt')(relation)) }}
{% endmacro %}

{% macro default__get_create_backup_sql(relation) %}
  {%- set backup = make_backup_relation(relation, relation.type) %}
  {{ get_drop_sql(backup) }};
  {{ get_rename_sql(relation, adapter.quote_as_configured(backup.identifier, 'identifier')) }}
{% endmacro %}

{% macro get_drop_backup_sql(relation) %}
  {{ return(adapter.dispatch('get_drop_backup_sql', 'dbt')(relation)) }}
{% endmacro %}

{% macro default__get_drop_backup_sql(relation) %}
  {{ return(get_drop_sql(make_backup_relation(relation, relation.type))) }}
{% endmacro %}
