{% macro create_indexes(relation) %}
  {{ return(adapter.dispatch('create_indexes', 'dbt')(relation)) }}
{% endmacro %}

{% macro default__create_indexes(relation) %}
  {% for index_dict in _configured_indexes() %}
    {% call statement() %}{{ get_create_index_sql(relation, index_dict) or '' }}{% endcall %}
  {% endfor %}
{% endmacro %}

{% macro _configured_indexes() %}
  {% set indexes = config.get('indexes') or [] %}
  {% if indexes is string or indexes is mapping or indexes is not iterable or none in indexes %}
    {% do exceptions.raise_compiler_error('`indexes` must be a list of mappings, such as [{columns: [a, b]}].') %}
  {% endif %}
  {{ return(indexes) }}
{% endmacro %}

{% macro get_create_index_sql(relation, index_dict) %}
  {{ return(adapter.dispatch('get_create_index_sql', 'dbt')(relation, index_dict)) }}
{% endmacro %}

{% macro default__get_create_index_sql(relation, index_dict) %}
  {{ return(none) }}
{% endmacro %}

{% macro _create_index(relation, index, method) -%}
  create {{ 'unique ' if index.unique }}index {{ adapter.quote(index.render(relation)) }}
  on {{ relation.render() }} {{ 'using ' ~ method ~ ' ' if method }}({{ index.columns | join(', ') }})
{%- endmacro %}

{% macro get_drop_index_sql(relation, index_name) %}
  {{ return(adapter.dispatch('get_drop_index_sql', 'dbt')(relation, index_name)) }}
{% endmacro %}

{% macro default__get_drop_index_sql(relation, index_name) -%}
  drop index if exists {{ relation.without_identifier().render() }}.{{ adapter.quote(index_name) }}
{%- endmacro %}

{% macro get_show_indexes_sql(relation) %}
  {{ return(adapter.dispatch('get_show_indexes_sql', 'dbt')(relation)) }}
{% endmacro %}

{% macro default__get_show_indexes_sql(relation) %}
  {% do exceptions.raise_compiler_error('`get_show_indexes_sql` is not supported on ' ~ adapter.type() ~ '.') %}
{% endmacro %}
