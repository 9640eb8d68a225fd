{% macro snowflake__cast(field, type) -%}
  {%- if type | lower in ('geography', 'geometry') -%}
    to_{{ type | lower }}({{ field }})
  {%- else -%}
    cast({{ field }} as {{ type }})
  {%- endif -%}
{%- endmacro %}

{# try_cast reads only text, and cannot make a variant or a spatial value. #}
{% macro snowflake__safe_cast(field, type) -%}
  {%- if type | lower in ('geography', 'geometry') -%}
    try_to_{{ type | lower }}({{ field }})
  {%- elif type | lower == 'variant' -%}
    cast({{ field }} as {{ type }})
  {%- else -%}
    try_cast({{ dbt.string_literal(field) if field is number else field }} as {{ type }})
  {%- endif -%}
{%- endmacro %}
