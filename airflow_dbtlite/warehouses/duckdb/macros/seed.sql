{% macro duckdb__get_binding_char() %}
  {{ return('?') }}
{% endmacro %}

{% macro duckdb__seed_column_type(column_type) %}
  {{ return('DOUBLE' if adapter.behavior.duckdb_float_as_double and column_type | lower == 'float' else column_type) }}
{% endmacro %}

{# Under dbt, DuckDB reads each cell of the file as the type that its column already has. #}
{% macro duckdb___kept_seed_columns(relation) %}
  {{ return(adapter.get_columns_in_relation(relation)) }}
{% endmacro %}
