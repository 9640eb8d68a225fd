{% macro snowflake___function_kinds() %}
  {{ return(['scalar_function_sql', 'scalar_function_python', 'scalar_function_javascript', 'aggregate_function_python']) }}
{% endmacro %}

{% macro snowflake__scalar_function_volatility_sql() %}
  {{ return(unsupported_volatility_warning('stable') if config.get('volatility') == 'stable' else dbt.default__scalar_function_volatility_sql()) }}
{% endmacro %}

{# JavaScript knows an unquoted name only in upper case. #}
{% macro snowflake__formatted_scalar_function_args_sql() %}
  {% set quotes = model['language'] == 'javascript' and (config.get('snowflake') or {}).get('quote_args', true) %}
  {{ return(dbt.default__formatted_scalar_function_args_sql('"' if quotes else '')) }}
{% endmacro %}

{% macro snowflake__scalar_function_javascript(target_relation) %}
  {{ return(dbt.default__scalar_function_sql(target_relation)) }}
{% endmacro %}

{% macro snowflake__scalar_function_python(target_relation) %}
  {{ return(_python_function('function', target_relation)) }}
{% endmacro %}

{% macro snowflake__aggregate_function_python(target_relation) %}
  {{ return(_python_function('aggregate function', target_relation)) }}
{% endmacro %}

{% macro _python_function(kind, target_relation) -%}
create or replace {{ kind }} {{ target_relation.render() }}({{ formatted_scalar_function_args_sql() }})
returns {{ model['returns']['data_type'] }} language python {{ scalar_function_volatility_sql() }}
{{ get_function_python_options() }} as
{{ scalar_function_body_sql() }}
{%- endmacro %}

{% macro get_function_python_options() -%}
  {%- for key in ('runtime_version', 'entry_point') if not config.get(key) %}
    {%- do exceptions.raise_compiler_error('A function in Python needs the config `' ~ key ~ '`.') %}
  {%- endfor -%}
  runtime_version = {{ _quote_text(config.get('runtime_version')) }} handler = {{ _quote_text(config.get('entry_point')) }}
  {%- for package in config.get('packages') or [] %}{{ ' packages = (' if loop.first else ', ' }}{{ _quote_text(package) }}{{ ')' if loop.last }}{% endfor %}
{%- endmacro %}

{# `create or replace` has dropped the earlier grants. #}
{% macro snowflake___grant_on_function(signature, grant_config) %}
  {% for privilege, grantees in grant_config.items() %}
    {% for grantee in grantees %}
      {% call statement('grants') -%}
        grant {{ adapter.render_privilege(privilege) }} on function {{ signature }} to {{ _grantee(grantee) | join(' ') }}
      {%- endcall %}
    {% endfor %}
  {% endfor %}
{% endmacro %}

{% macro snowflake___function_exists(relation) %}
  {% set query = 'show user functions like ' ~ _quote_text(relation.identifier) ~ ' in schema ' ~ relation.without_identifier().render() %}
  {{ return(relation.identifier | upper in adapter.unless_missing(run_query, query) | map(attribute='name') | map('upper')) }}
{% endmacro %}
