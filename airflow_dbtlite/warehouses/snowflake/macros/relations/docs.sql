{# A view's columns get their comments when it is created. #}
{% macro snowflake__persist_docs(relation, model, for_relation=true, for_columns=true) %}
  {{ return(dbt.default__persist_docs(relation, model, for_relation, for_columns and not relation.is_view)) }}
{% endmacro %}

{% macro snowflake__alter_column_comment(relation, column_dict) %}
  {%- set stored = get_list_of_column_names(adapter.get_columns_in_relation(relation)) %}
  {%- for name, description in _column_descriptions(relation, column_dict, stored).items() %}
    {{ 'alter ' ~ _kind_of(relation) ~ ' ' ~ relation.render() ~ ' alter' if loop.first }}
    column {{ adapter.quote(name) }} comment {{ _quote_text(description) }}{{ ';' if loop.last else ',' }}
  {%- endfor %}
{% endmacro %}

{% macro _view_column_comments(relation, sql) %}
  {% if not (_persisted_docs().get('columns') and model.columns) %}
    {{ return('') }}
  {% endif %}
  {% set names = get_list_of_column_names(get_column_schema_from_query(sql, config.get('sql_header'))) %}
  {{ return(' ' ~ get_persist_docs_column_list(model.columns, names)) }}
{% endmacro %}

{% macro get_persist_docs_column_list(model_columns, query_columns) -%}
{%- set descriptions = _column_descriptions(this, model_columns, query_columns) -%}
(
  {%- for name in query_columns %}
  {{ adapter.quote(name) }}{{ ' comment ' ~ _quote_text(descriptions[name]) if descriptions.get(name) }}{{ ',' if not loop.last }}
  {%- endfor %}
)
{%- endmacro %}

{% macro get_column_comment_sql(column_name, column_dict) %}
  {% set spellings = [column_name, column_name | upper, column_name | lower] | select('in', column_dict) | list %}
  {{ return(adapter.quote(column_name) ~ ' comment ' ~ _quote_text(column_dict[spellings[0]]['description'] if spellings else '')) }}
{% endmacro %}
