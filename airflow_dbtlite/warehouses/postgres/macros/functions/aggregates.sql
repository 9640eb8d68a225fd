{# PostgreSQL has any_value only from version 16. #}
{% macro postgres__any_value(expression) -%}
  min({{ expression }})
{%- endmacro %}
