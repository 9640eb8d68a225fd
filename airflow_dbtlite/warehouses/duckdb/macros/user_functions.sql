{# DuckDB calls them macros, and takes all the overloads of one in a single statement. #}
{% macro duckdb___create_function(target_relation) %}
  {% if (config.get('type'), model['language']) != ('scalar', 'sql') %}
    {% do exceptions.raise_compiler_error(
      'A function of type ' ~ config.get('type') ~ ' in ' ~ model['language'] ~ ' is not supported on duckdb.'
    ) %}
  {% endif %}
  {% call statement('main') -%}
create or replace macro {{ target_relation.render() }}
    {%- for signature in model['signatures'] %}
      {#- An argument is pasted into the body, where a table of the body could take it for its own column. So it is bound outside. #}
      {%- set prefix = '_dbt_' if signature['arguments'] and modules.re.search('(?i)\\bfrom\\b', signature['compiled_body']) else '' %}
({% for argument in signature['arguments'] -%}
  {{ prefix }}{{ argument['name'] }} {{ argument['data_type'] }}{{ ' := ' ~ argument['default_value'] if argument.get('default_value') is not none }}{{ ', ' if not loop.last }}
{%- endfor %}) as cast(({{ 'select (' if prefix }}
{{ signature['compiled_body'].rstrip().removesuffix(';') }}
{% if prefix -%}
  ) from (select {% for argument in signature['arguments'] %}{{ prefix }}{{ argument['name'] }} as {{ argument['name'] }}{{ ', ' if not loop.last }}{% endfor %}) as _dbt_arguments
{%- endif %}) as {{ signature['returns']['data_type'] }}){{ ',' if not loop.last }}
    {%- endfor %}
  {%- endcall %}
  {% do apply_grants(target_relation, config.get('grants')) %}
  {% if _persisted_docs().get('relation') and model['description'] %}
    {% call statement() %}comment on macro {{ target_relation.render() }} is {{ _quote_text(model['description']) }}{% endcall %}
  {% endif %}
{% endmacro %}

{% macro duckdb___function_exists(relation) %}
  {{ return(_catalog_rows('select 1 from duckdb_functions() where ' ~ _in_catalog(relation, 'function_name')) != []) }}
{% endmacro %}
