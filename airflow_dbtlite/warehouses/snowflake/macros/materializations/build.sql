{% macro snowflake___closing_steps(kind) %}
  {% if kind in ('table', 'incremental') %}
    {{ return(['hooks', 'grants', 'docs']) }}
  {% endif %}
  {{ return(['grants', 'hooks', 'docs'] if kind == 'view' else ['grants', 'docs', 'hooks']) }}
{% endmacro %}

{% macro snowflake___has_outside_hooks(kind) %}
  {{ return(kind in ('seed', 'snapshot')) }}
{% endmacro %}

{% macro snowflake___run_outside_hooks(kind, hooks) %}
  {% if _has_outside_hooks(kind) %}
    {% do run_hooks(hooks, inside_transaction=false) %}
  {% elif hooks | selectattr('transaction', 'false') | list %}
    {% do adapter.log_warning(
      model['name'] ~ ': as under dbt, a hook with `transaction: false` does not run on Snowflake. Remove that to run it.'
    ) %}
  {% endif %}
{% endmacro %}
