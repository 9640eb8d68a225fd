{% macro duckdb__any_value(expression) -%}
  first({{ expression }})
{%- endmacro %}
