{% macro except() %}
  {{ return(adapter.dispatch('except', 'dbt')()) }}
{% endmacro %}

{% macro default__except() %}
  except
{% endmacro %}

{% macro intersect() %}
  {{ return(adapter.dispatch('intersect', 'dbt')()) }}
{% endmacro %}

{% macro default__intersect() %}
  intersect
{% endmacro %}

{% macro equals(expr1, expr2) %}
  {{ return(adapter.dispatch('equals', 'dbt')(expr1, expr2)) }}
{% endmacro %}

{% macro default__equals(expr1, expr2) %}
  {%- if adapter.behavior.enable_truthy_nulls_equals_macro %}
  (({{ expr1 }}) is not distinct from ({{ expr2 }}))
  {%- else %}
  ({{ expr1 }} = {{ expr2 }})
  {%- endif %}
{% endmacro %}
