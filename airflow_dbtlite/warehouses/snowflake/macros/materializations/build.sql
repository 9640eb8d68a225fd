{% macro snowflake___closing_steps(kind) %}
  {% if kind in ('table', 'incremental') %}
    {{ return(['hooks', 'grants', 'docs']) }}
  {% endif %}
  {{ return(['grants', 'hooks', 'docs'] if kind == 'view' else ['grants', 'docs', 'hooks']) }}
{% endmacro %}
