{#
  DDL commits, so the rows go to a temporary table first, and one statement then changes the seed's table.
  A project's own steps work on that table directly, and so run in dbt's order.
#}
{% macro snowflake___fill_seed(existing_relation, full_refresh, rows) %}
  {% for step in ('create_csv_table', 'reset_csv_table', 'load_csv_rows') if adapter.is_overridden(step) %}
    {{ return(dbt.default___fill_seed(existing_relation, full_refresh, rows)) }}
  {% endfor %}
  {% do _check_seed_names(model, rows) %}
  {% if existing_relation is not none and not full_refresh %}
    {{ return(load_csv_rows(model, rows)) }}
  {% endif %}
  {% set definition = _seed_columns(model, rows) %}
  {% call(staged) _staged_seed(model, rows, definition, stands_in=adapter.wap_is_pending()) %}
    {% if existing_relation is not none and not existing_relation.is_table %}
      {% do adapter.drop_relation(existing_relation) %}
    {% endif %}
    {% do _run_seed_statement(_create_seed_sql(model, definition) ~ ' as select * from ' ~ staged.render()) %}
  {% endcall %}
  {{ return(_create_seed_sql(model, definition)) }}
{% endmacro %}

{% macro snowflake__create_csv_table(model, agate_table) %}
  {{ return(_run_seed_statement(_create_seed_sql(model, _seed_columns(model, agate_table)))) }}
{% endmacro %}

{# The built-in load replaces the rows itself. A project's own may only add to them. #}
{% macro snowflake__reset_csv_table(model, full_refresh, old_relation, agate_table) %}
  {% if full_refresh or adapter.is_overridden('load_csv_rows') %}
    {{ return(dbt.default__reset_csv_table(model, full_refresh, old_relation, agate_table)) }}
  {% endif %}
  {{ return('') }}
{% endmacro %}

{# `create table ... like` would also copy masking policies, and masked values would be written back. #}
{% macro snowflake__load_csv_rows(model, agate_table) %}
  {% set columns = get_seed_column_quoted_csv(model, agate_table.column_names) %}
  {% set text = 'insert overwrite into ' ~ this.render() ~ ' (' ~ columns ~ ')' %}
  {% call(staged) _staged_seed(model, agate_table, 'as select ' ~ columns ~ ' from ' ~ this.render() ~ ' limit 0') %}
    {% do _run_seed_statement(text ~ ' select * from ' ~ staged.render()) %}
  {% endcall %}
  {{ return(text) }}
{% endmacro %}

{% macro _check_seed_names(model, rows) %}
  {% for name in rows.column_names if not model['config'].get('quote_columns') %}
    {% if not modules.re.fullmatch('(?!\\d)[\\w$]+|"([^"]|"")+"', name | trim) %}
      {% do exceptions.raise_compiler_error(
        "The column '" ~ name ~ "' needs quotes on Snowflake. Rename it, or set `quote_columns: true` on the seed."
      ) %}
    {% endif %}
  {% endfor %}
{% endmacro %}

{% macro _create_seed_sql(model, definition) -%}
  create or replace {{ 'transient ' if model['config'].get('transient', true) }}table {{ this.render() }} {{ definition }}
{%- endmacro %}

{# After a failure the table goes with the connection. #}
{% macro _staged_seed(model, rows, definition, stands_in=false) %}
  {% set use = caller %}
  {% set staged = this.incorporate(type='table').with_suffix('__dbt_tmp' ~ _moment()) %}
  {% do _run_seed_statement('create temporary table ' ~ staged.render() ~ ' ' ~ definition) %}
  {% do adapter.copy_rows(staged, get_seed_column_quoted_csv(model, rows.column_names), rows) %}
  {% if stands_in %}
    {% call adapter.wap_stand_in(staged) %}{% do use(staged) %}{% endcall %}
  {% else %}
    {% do use(staged) %}
    {% do _run_seed_statement('drop table if exists ' ~ staged.render()) %}
  {% endif %}
{% endmacro %}

{% macro _run_seed_statement(text) %}
  {% call statement(auto_begin=false) %}{{ text }}{% endcall %}
  {{ return(text) }}
{% endmacro %}
