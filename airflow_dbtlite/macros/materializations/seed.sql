{% materialization seed, default %}
  {% set existing_relation = load_cached_relation(this) %}
  {% set target_relation = this.incorporate(type='table') %}
  {% set full_refresh = should_full_refresh() %}
  {% if existing_relation is not none and not existing_relation.is_table and not full_refresh %}
    {% do exceptions.raise_compiler_error(
      existing_relation ~ ' is a ' ~ existing_relation.type ~ ', and a seed needs a table. Run with --full-refresh to replace it.'
    ) %}
  {% endif %}
  {% set is_kept = existing_relation is not none and not full_refresh %}
  {% set rows = load_agate_table(adapter.dispatch('_kept_seed_columns', 'dbt')(existing_relation) if is_kept else []) %}
  {% do store_result('agate_table', response='OK', agate_table=rows) %}

  {% call _with_hooks('seed', target_relation) %}
    {% call adapter.wap_change() %}
      {% set text = adapter.dispatch('_fill_seed', 'dbt')(existing_relation, full_refresh, rows) %}
      {% set code = 'CREATE' if full_refresh else 'INSERT' %}
      {% call noop_statement('main', code ~ ' ' ~ rows | length, code, rows | length) %}
        {{- text -}}
      {% endcall %}
    {% endcall %}
  {% endcall %}

  {{ return({'relations': [target_relation]}) }}
{% endmaterialization %}

{% macro default___kept_seed_columns(relation) %}
  {{ return([]) }}
{% endmacro %}

{% macro default___fill_seed(existing_relation, full_refresh, rows) %}
  {% if existing_relation is none %}
    {% set prepared = create_csv_table(model, rows) %}
  {% else %}
    {% set prepared = reset_csv_table(model, full_refresh, existing_relation, rows) %}
  {% endif %}
  {{ return(get_csv_sql(prepared, load_csv_rows(model, rows))) }}
{% endmacro %}

{% macro create_csv_table(model, agate_table) %}
  {{ return(adapter.dispatch('create_csv_table', 'dbt')(model, agate_table)) }}
{% endmacro %}

{% macro default__create_csv_table(model, agate_table) %}
  {% set text = 'create table ' ~ this.render() ~ ' ' ~ _seed_columns(model, agate_table) %}
  {% call statement() %}{{ text }}{% endcall %}
  {{ return(text) }}
{% endmacro %}

{% macro _seed_columns(model, agate_table) -%}
  {%- set declared = model['config'].get('column_types') or {} -%}
  {%- set stored_as = adapter.dispatch('seed_column_type', 'dbt') -%}
  (
    {%- for name in agate_table.column_names %}
    {{ adapter.quote_seed_column(name, model['config'].get('quote_columns')) }} {{ stored_as(declared[name]) if declared.get(name) else adapter.convert_type(agate_table, loop.index0) }}{{ ',' if not loop.last }}
    {%- endfor %}
  )
{%- endmacro %}

{% macro default__seed_column_type(column_type) %}
  {{ return(column_type) }}
{% endmacro %}

{% macro reset_csv_table(model, full_refresh, old_relation, agate_table) %}
  {{ return(adapter.dispatch('reset_csv_table', 'dbt')(model, full_refresh, old_relation, agate_table)) }}
{% endmacro %}

{% macro default__reset_csv_table(model, full_refresh, old_relation, agate_table) %}
  {% if not full_refresh %}
    {% do adapter.empty_relation(old_relation) %}
    {{ return('truncate table ' ~ old_relation.render()) }}
  {% endif %}
  {% set created = namespace() %}
  {% call _replacing(old_relation) %}
    {% set created.text = create_csv_table(model, agate_table) %}
  {% endcall %}
  {{ return(created.text) }}
{% endmacro %}

{% macro load_csv_rows(model, agate_table) %}
  {{ return(adapter.dispatch('load_csv_rows', 'dbt')(model, agate_table)) }}
{% endmacro %}

{% macro default__load_csv_rows(model, agate_table) %}
  {% set columns = get_seed_column_quoted_csv(model, agate_table.column_names) %}
  {% do adapter.copy_rows(this, columns, agate_table) %}
  {{ return('copy ' ~ this.render() ~ ' (' ~ columns ~ ') from stdin') }}
{% endmacro %}

{% macro get_seed_column_quoted_csv(model, column_names) -%}
  {%- for name in column_names -%}
    {{ adapter.quote_seed_column(name, model['config'].get('quote_columns')) }}{{ ', ' if not loop.last }}
  {%- endfor -%}
{%- endmacro %}

{% macro get_csv_sql(create_or_truncate_sql, insert_sql) %}
  {{ return(adapter.dispatch('get_csv_sql', 'dbt')(create_or_truncate_sql, insert_sql)) }}
{% endmacro %}

{% macro default__get_csv_sql(create_or_truncate_sql, insert_sql) %}
  {{ return(create_or_truncate_sql ~ ';\n' ~ insert_sql) }}
{% endmacro %}

{% macro get_batch_size() %}
  {{ return(adapter.dispatch('get_batch_size', 'dbt')()) }}
{% endmacro %}

{% macro default__get_batch_size() %}
  {{ return(10000) }}
{% endmacro %}

{% macro get_binding_char() %}
  {{ return(adapter.dispatch('get_binding_char', 'dbt')()) }}
{% endmacro %}

{% macro default__get_binding_char() %}
  {{ return('%s') }}
{% endmacro %}
