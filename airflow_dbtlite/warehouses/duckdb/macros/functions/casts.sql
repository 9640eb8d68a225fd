{% macro duckdb__safe_cast(field, type) -%}
  try_cast({{ field }} as {{ type }})
{%- endmacro %}

{% macro duckdb__type_float() %}
  {{ return('DOUBLE' if adapter.behavior.duckdb_float_as_double else dbt.default__type_float()) }}
{% endmacro %}
