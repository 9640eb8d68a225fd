{% macro validate_doc_columns(relation, column_dict, existing_column_names) %}
  {% set present = {} %}
  {% for name, column in column_dict.items() %}
    {% if name in existing_column_names or (not column.get('quote') and name | lower in existing_column_names | map('lower')) %}
      {% do present.update({name: column}) %}
    {% else %}
      {% do exceptions.warn("The column '" ~ name ~ "' is described, but " ~ relation ~ ' has no such column.') %}
    {% endif %}
  {% endfor %}
  {{ return(present) }}
{% endmacro %}
