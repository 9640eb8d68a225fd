{# An array holds variants, so even an empty one needs no type. #}
{% macro snowflake__array_construct(inputs, data_type) -%}
  array_construct({{ inputs | join(', ') }})
{%- endmacro %}
