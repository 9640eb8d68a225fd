{% macro snapshot_string_as_time(timestamp) %}
  {{ return(adapter.dispatch('snapshot_string_as_time', 'dbt')(timestamp)) }}
{% endmacro %}

{% macro default__snapshot_string_as_time(timestamp) -%}
  {{ _quote_text(timestamp | string) }}::timestamp
{%- endmacro %}

{# The `nullif` is a NULL of the type of `updated_at`, which the column then takes. #}
{% macro get_dbt_valid_to_current(strategy, columns) -%}
  coalesce(nullif({{ strategy.updated_at }}, {{ strategy.updated_at }}), {{ config.get('dbt_valid_to_current') or 'null' }}) as {{ columns.dbt_valid_to }}
{%- endmacro %}

{# Rows written before `dbt_valid_to_current` was set still end in NULL. #}
{% macro _snapshot_row_is_current(valid_to) -%}
  {%- set open_end = config.get('dbt_valid_to_current') -%}
  ({{ valid_to }} is null{% if open_end %} or {{ valid_to }} = {{ open_end }}{% endif %})
{%- endmacro %}

{% macro get_snapshot_get_time_data_type() %}
  {{ return(get_column_schema_from_query('select ' ~ snapshot_get_time() ~ ' as dbt_snapshot_time')[0].dtype) }}
{% endmacro %}

{% macro get_updated_at_column_data_type(snapshot_sql) %}
  {% for column in get_column_schema_from_query(snapshot_sql) if column.name | lower == 'dbt_updated_at' %}
    {{ return(column.dtype) }}
  {% endfor %}
  {{ return(none) }}
{% endmacro %}

{# Only a deletion writes the clock's time into columns that have the type of `updated_at`. #}
{% macro check_time_data_types(sql) %}
  {% if adapter.get_hard_deletes_behavior(config) == 'ignore' %}
    {{ return('') }}
  {% endif %}
  {% set updated_at_type = get_updated_at_column_data_type(sql) %}
  {% set clock_type = get_snapshot_get_time_data_type() if updated_at_type else none %}
  {% if updated_at_type != clock_type %}
    {% do exceptions.warn_snapshot_timestamp_data_types(clock_type, updated_at_type) %}
  {% endif %}
{% endmacro %}
