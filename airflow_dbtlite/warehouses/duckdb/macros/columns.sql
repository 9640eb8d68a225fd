{# DuckDB ignores case even in quoted names, so a column that is only spelled differently is the same column. #}
{% macro duckdb__check_for_schema_changes(source_relation, target_relation) %}
  {% set target_columns = adapter.get_columns_in_relation(target_relation) %}
  {% set spellings = dict(zip(target_columns | map(attribute='name') | map('lower'), get_list_of_column_names(target_columns))) %}
  {% set source_columns = [] %}
  {% for column in adapter.get_columns_in_relation(source_relation) %}
    {% do source_columns.append(api.Column(spellings.get(column.name | lower, column.name), column.dtype)) %}
  {% endfor %}
  {{ return(_schema_changes(source_columns, target_columns)) }}
{% endmacro %}

{% macro duckdb__alter_column_type(relation, column_name, new_column_type) %}
  {% do duckdb___alter_column_types(relation, [{'column_name': column_name, 'new_type': new_column_type}]) %}
{% endmacro %}

{% macro duckdb___alter_column_types(relation, changes) %}
  {% call _keeping_indexes(relation) %}
    {% for change in changes %}
      {% do dbt.default__alter_column_type(relation, change['column_name'], change['new_type']) %}
    {% endfor %}
  {% endcall %}
{% endmacro %}

{# A cast that failed would end the transaction. #}
{% macro duckdb___probing_cast(value, type) %}
  {{ return('try_cast(' ~ value ~ ' as ' ~ type ~ ')') }}
{% endmacro %}

{% macro duckdb__alter_relation_add_remove_columns(relation, add_columns=none, remove_columns=none) %}
  {% if add_columns %}
    {% do dbt.default__alter_relation_add_remove_columns(relation, add_columns, none) %}
  {% endif %}
  {% if remove_columns %}
    {% call _keeping_indexes(relation, remove_columns) %}
      {% do dbt.default__alter_relation_add_remove_columns(relation, none, remove_columns) %}
    {% endcall %}
  {% endif %}
{% endmacro %}

{#
  DuckDB will not drop or retype a column of an indexed table, and an index that is dropped stays in the way
  until the commit. To remain one transaction, the caller's block alters a new, empty table, which is then filled.
#}
{% macro _keeping_indexes(relation, removed_columns=[]) %}
  {% if _indexes_of(relation) %}
    {% do _recreate_table(relation, relation, _table_definition(relation), removed_columns, caller=caller) %}
  {% else %}
    {% do caller() %}
  {% endif %}
{% endmacro %}
