{% macro snowflake__get_columns_in_relation(relation) %}
  {% set columns = [] %}
  {% for row in adapter.unless_missing(_catalog_rows, 'describe table ' ~ relation.render()) %}
    {% do columns.append(api.Column.from_description(row[0], row[1])) %}
  {% endfor %}
  {{ return(columns) }}
{% endmacro %}

{# Snowflake refuses a new type that does not repeat the column's collation. #}
{% macro snowflake__alter_column_type(relation, column_name, new_column_type) %}
  {% set collated = adapter.get_columns_in_relation(relation) | selectattr('name', 'equalto', column_name) | selectattr('collation') | list %}
  {% call statement('alter_column_type') -%}
    alter table {{ relation.render() }} alter column {{ adapter.quote(column_name) }} set data type {{ new_column_type }}
    {%- if collated and 'collate' not in new_column_type | lower %} collate {{ _quote_text(collated[0].collation) }}{% endif %}
  {%- endcall %}
{% endmacro %}

{% macro snowflake__alter_relation_add_remove_columns(relation, add_columns=none, remove_columns=none) %}
  {% call statement('alter_relation_add_remove_columns') %}
    {% for column in add_columns or [] %}
      alter table {{ relation.render() }} add column {{ column.quoted }} {{ column.expanded_data_type }};
    {% endfor %}
  {% endcall %}
  {% do dbt.default__alter_relation_add_remove_columns(relation, none, remove_columns) %}
{% endmacro %}

{# A view describes a cast to text with the greatest length, whatever a table of that type has. The contract decides. #}
{% macro snowflake__check_for_schema_changes(source_relation, target_relation) %}
  {% set new_columns, stored = adapter.get_columns_in_relation(source_relation), adapter.get_columns_in_relation(target_relation) %}
  {% if _has_contract() %}
    {% set new_columns = adapter.with_declared_lengths(new_columns, stored, model['columns'].values()) %}
  {% endif %}
  {{ return(_schema_changes(new_columns, stored)) }}
{% endmacro %}
