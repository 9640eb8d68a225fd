{% macro get_replace_sql(existing_relation, target_relation, sql) %}
  {{ return(adapter.dispatch('get_replace_sql', 'dbt')(existing_relation, target_relation, sql)) }}
{% endmacro %}

{% macro default__get_replace_sql(existing_relation, target_relation, sql) %}
  {% if existing_relation.is_view and target_relation.is_view %}
    {{ return(get_replace_view_sql(target_relation, sql)) }}
  {% elif existing_relation.is_table and target_relation.is_table %}
    {{ return(get_replace_table_sql(target_relation, sql)) }}
  {% endif %}
  {{ return(_build_and_swap_sql(existing_relation, target_relation, sql)) }}
{% endmacro %}

{% macro get_replace_view_sql(relation, sql) %}
  {{ return(adapter.dispatch('get_replace_view_sql', 'dbt')(relation, sql)) }}
{% endmacro %}

{% macro default__get_replace_view_sql(relation, sql) %}
  {{ return(_create_as('or replace view', relation, sql)) }}
{% endmacro %}

{% macro get_replace_table_sql(relation, sql) %}
  {{ return(adapter.dispatch('get_replace_table_sql', 'dbt')(relation, sql)) }}
{% endmacro %}

{% macro default__get_replace_table_sql(relation, sql) %}
  {% set table = relation.incorporate(type='table') %}
  {{ return(_build_and_swap_sql(table, table, sql)) }}
{% endmacro %}

{% macro _build_and_swap_sql(existing_relation, target_relation, sql) %}
  {{ get_create_intermediate_sql(target_relation, sql) }};
  {{ get_drop_sql(existing_relation) }};
  {{ get_rename_intermediate_sql(target_relation) }}
{% endmacro %}

{# The body of a project's own view materialization, which commits for itself. #}
{% macro create_or_replace_view() %}
  {% set existing_relation = load_cached_relation(this) %}
  {% set target_relation = this.incorporate(type='view') %}
  {% do run_hooks(pre_hooks) %}
  {% if existing_relation is not none and existing_relation.is_table %}
    {% do handle_existing_table(should_full_refresh(), existing_relation) %}
  {% endif %}
  {% do _build_relation(load_cached_relation(this), target_relation, sql) %}
  {% do apply_grants(target_relation, config.get('grants'), should_revoke(existing_relation)) %}
  {% do run_hooks(post_hooks) %}
  {{ return({'relations': [target_relation]}) }}
{% endmacro %}

{% macro handle_existing_table(full_refresh, old_relation) %}
  {{ return(adapter.dispatch('handle_existing_table', 'dbt')(full_refresh, old_relation)) }}
{% endmacro %}

{% macro default__handle_existing_table(full_refresh, old_relation) %}
  {% do adapter.drop_relation(old_relation) %}
{% endmacro %}
