{% macro persist_docs(relation, model, for_relation=true, for_columns=true) %}
  {{ return(adapter.dispatch('persist_docs', 'dbt')(relation, model, for_relation, for_columns)) }}
{% endmacro %}

{% macro default__persist_docs(relation, model, for_relation=true, for_columns=true) %}
  {% set wanted = _persisted_docs() %}
  {% if for_relation and wanted.get('relation') and model.description %}
    {% call statement() %}{{ alter_relation_comment(relation, model.description) }}{% endcall %}
  {% endif %}
  {% if for_columns and wanted.get('columns') and model.columns %}
    {% call statement() %}{{ alter_column_comment(relation, model.columns) }}{% endcall %}
  {% endif %}
{% endmacro %}

{% macro _persisted_docs() %}
  {% set wanted = config.get('persist_docs') or {} %}
  {% if wanted is not mapping %}
    {% do exceptions.raise_compiler_error('persist_docs must be a mapping, such as {relation: true, columns: true}.') %}
  {% endif %}
  {{ return(wanted) }}
{% endmacro %}

{% macro alter_relation_comment(relation, relation_comment) %}
  {{ return(adapter.dispatch('alter_relation_comment', 'dbt')(relation, relation_comment)) }}
{% endmacro %}

{% macro default__alter_relation_comment(relation, relation_comment) -%}
  comment on {{ (relation.type or 'table') | replace('_', ' ') }} {{ relation.render() }} is {{ _quote_text(relation_comment) }};
{%- endmacro %}

{% macro alter_column_comment(relation, column_dict) %}
  {{ return(adapter.dispatch('alter_column_comment', 'dbt')(relation, column_dict)) }}
{% endmacro %}

{% macro default__alter_column_comment(relation, column_dict) %}
  {#- The information schema does not list a materialized view's columns. #}
  {%- set stored = get_columns_in_query('select * from ' ~ relation.render()) if relation.is_materialized_view
    else get_list_of_column_names(adapter.get_columns_in_relation(relation)) %}
  {%- for name, description in _column_descriptions(relation, column_dict, stored).items() %}
      comment on column {{ relation.render() }}.{{ adapter.quote(name) }} is {{ _quote_text(description) }};
  {%- endfor %}
{% endmacro %}

{# Gives the descriptions by the names that the warehouse has for their columns. #}
{% macro _column_descriptions(relation, column_dict, stored) %}
  {% set descriptions = {} %}
  {% for name, column in column_dict.items() %}
    {% set spellings = stored | select('equalto', name) | list %}
    {% for other in stored if not column.get('quote') and other | lower == name | lower %}
      {% do spellings.append(other) %}
    {% endfor %}
    {% if spellings %}
      {% do descriptions.update({spellings[0]: column.get('description') or ''}) %}
    {% else %}
      {% do exceptions.warn("The column '" ~ name ~ "' is described, but " ~ relation ~ ' has no such column.') %}
    {% endif %}
  {% endfor %}
  {{ return(descriptions) }}
{% endmacro %}
