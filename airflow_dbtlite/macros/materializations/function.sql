{% materialization function, default, supported_languages=['sql', 'python', 'javascript'] %}
  {% set target_relation = this.incorporate(type='function') %}
  {% do run_hooks(pre_hooks, inside_transaction=false) %}
  {% do run_hooks(pre_hooks) %}
  {% do adapter.dispatch('_create_function', 'dbt')(target_relation) %}
  {% do run_hooks(post_hooks) %}
  {% do adapter.commit() %}
  {% do run_hooks(post_hooks, inside_transaction=false) %}
  {{ return({'relations': [target_relation]}) }}
{% endmaterialization %}

{# The macros that write the DDL read `model`, so that takes each signature in turn. #}
{% macro default___create_function(target_relation) %}
  {% set name = config.get('type') ~ '_function_' ~ model['language'] %}
  {% if name not in adapter.dispatch('_function_kinds', 'dbt')() and not adapter.is_overridden(name) %}
    {% do exceptions.raise_compiler_error(
      'A function of type ' ~ config.get('type') ~ ' in ' ~ model['language'] ~ ' is not supported on ' ~ adapter.type() ~ '.'
    ) %}
  {% endif %}
  {% for signature in model['signatures'] | reverse %}
    {% do model.update({'arguments': signature['arguments'], 'returns': signature['returns'], 'compiled_code': signature['compiled_body']}) %}
    {% do function_execute_build_sql(adapter.dispatch(name, 'dbt')(target_relation), none, target_relation) %}
  {% endfor %}
  {% do adapter.dispatch('_warn_of_other_signatures', 'dbt')(target_relation) %}
{% endmacro %}

{% macro default___function_kinds() %}
  {{ return(['scalar_function_sql']) }}
{% endmacro %}

{% macro default___warn_of_other_signatures(relation) %}
{% endmacro %}

{% macro function_execute_build_sql(build_sql, existing_relation, target_relation) %}
  {{ return(adapter.dispatch('function_execute_build_sql', 'dbt')(build_sql, existing_relation, target_relation)) }}
{% endmacro %}

{% macro default__function_execute_build_sql(build_sql, existing_relation, target_relation) %}
  {% call statement('main') %}{{ build_sql }}{% endcall %}
  {% set signature = target_relation.render() ~ '(' ~ model['arguments'] | map(attribute='data_type') | join(', ') ~ ')' %}
  {% do adapter.dispatch('_grant_on_function', 'dbt')(signature, config.get('grants')) if config.get('grants') %}
  {% if _persisted_docs().get('relation') and model['description'] %}
    {% call statement() %}comment on function {{ signature }} is {{ _quote_text(model['description']) }}{% endcall %}
  {% endif %}
{% endmacro %}

{% macro scalar_function_sql(target_relation) %}
  {{ return(adapter.dispatch('scalar_function_sql', 'dbt')(target_relation)) }}
{% endmacro %}

{% macro default__scalar_function_sql(target_relation) -%}
{{ scalar_function_create_replace_signature_sql(target_relation) }}
{{ scalar_function_body_sql() }}
{%- endmacro %}

{% macro scalar_function_create_replace_signature_sql(target_relation) %}
  {{ return(adapter.dispatch('scalar_function_create_replace_signature_sql', 'dbt')(target_relation)) }}
{% endmacro %}

{% macro default__scalar_function_create_replace_signature_sql(target_relation) -%}
create or replace function {{ target_relation.render() }}({{ formatted_scalar_function_args_sql() }})
returns {{ model['returns']['data_type'] }} language {{ model['language'] }} {{ scalar_function_volatility_sql() }} as
{%- endmacro %}

{% macro formatted_scalar_function_args_sql() %}
  {{ return(adapter.dispatch('formatted_scalar_function_args_sql', 'dbt')()) }}
{% endmacro %}

{% macro default__formatted_scalar_function_args_sql(mark='') -%}
  {%- for argument in model['arguments'] -%}
    {{ mark }}{{ argument['name'] }}{{ mark }} {{ argument['data_type'] }}
    {{- ' default ' ~ argument['default_value'] if argument.get('default_value') is not none }}{{ ', ' if not loop.last }}
  {%- endfor -%}
{%- endmacro %}

{% macro scalar_function_body_sql() %}
  {{ return(adapter.dispatch('scalar_function_body_sql', 'dbt')()) }}
{% endmacro %}

{% macro default__scalar_function_body_sql() %}
  {{ return(_quote_text('\n' ~ model['compiled_code'] ~ '\n')) }}
{% endmacro %}

{% macro scalar_function_volatility_sql() %}
  {{ return(adapter.dispatch('scalar_function_volatility_sql', 'dbt')()) }}
{% endmacro %}

{% macro default__scalar_function_volatility_sql() %}
  {{ return({'deterministic': 'immutable', 'stable': 'stable', 'non-deterministic': 'volatile'}.get(config.get('volatility') | lower, '')) }}
{% endmacro %}

{% macro unsupported_volatility_warning(volatility) %}
  {% do exceptions.warn(model['name'] ~ ': ' ~ adapter.type() ~ " has no volatility '" ~ volatility ~ "', so that is left out.") %}
  {{ return('') }}
{% endmacro %}

{% macro _function_exists(relation) %}
  {{ return(adapter.dispatch('_function_exists', 'dbt')(relation)) }}
{% endmacro %}
