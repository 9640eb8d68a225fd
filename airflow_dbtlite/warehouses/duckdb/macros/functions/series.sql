{% macro duckdb__generate_series(upper_bound) %}
  select n as generated_number from generate_series(1, {{ upper_bound }}) as numbers (n)
{% endmacro %}
