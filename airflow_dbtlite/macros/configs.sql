{% macro set_sql_header(config) -%}
  {%- do config.set('sql_header', caller()) -%}
{%- endmacro %}

{% macro should_full_refresh() %}
  {% set configured = config.get('full_refresh') %}
  {{ return(flags.FULL_REFRESH if configured is none else configured) }}
{% endmacro %}

{% macro should_store_failures() %}
  {% set kind = config.get('store_failures_as') %}
  {% if kind %}
    {{ return(kind != 'ephemeral') }}
  {% endif %}
  {% set configured = config.get('store_failures') %}
  {{ return(flags.STORE_FAILURES if configured is none else configured) }}
{% endmacro %}

{% macro is_incremental() %}
  {% if not execute or config.get('materialized') != 'incremental' or should_full_refresh() %}
    {{ return(false) }}
  {% endif %}
  {% set existing = load_relation(this) %}
  {{ return(existing is not none and existing.is_table) }}
{% endmacro %}
