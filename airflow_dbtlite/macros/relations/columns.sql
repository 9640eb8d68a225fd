{% macro get_columns_in_relation(relation) %}
  {{ return(adapter.dispatch('get_columns_in_relation', 'dbt')(relation)) }}
{% endmacro %}

{% macro sql_convert_columns_in_relation(table) %}
  {% set columns = [] %}
  {% for row in table %}
    {% do columns.append(api.Column(*row)) %}
  {% endfor %}
  {{ return(columns) }}
{% endmacro %}

{% macro _query_columns(sql) %}
  {% if not execute %}
    {{ return([]) }}
  {% endif %}
  {% call statement('get_columns_in_relation', fetch_result=true, auto_begin=false) %}{{ sql }}{% endcall %}
  {{ return(sql_convert_columns_in_relation(load_result('get_columns_in_relation').data)) }}
{% endmacro %}

{% macro get_list_of_column_names(columns) %}
  {{ return(columns | map(attribute='name') | list) }}
{% endmacro %}

{% macro _by_name(columns) %}
  {{ return(dict(zip(get_list_of_column_names(columns), columns))) }}
{% endmacro %}

{% macro get_quoted_csv(column_names) -%}
  {%- for name in column_names %}{{ adapter.quote(name) }}{{ ', ' if not loop.last }}{% endfor -%}
{%- endmacro %}

{% macro diff_columns(source_columns, target_columns) %}
  {{ return(source_columns | rejectattr('name', 'in', get_list_of_column_names(target_columns)) | list) }}
{% endmacro %}

{% macro get_empty_subquery_sql(select_sql, select_sql_header=none) %}
  {{ return(adapter.dispatch('get_empty_subquery_sql', 'dbt')(select_sql, select_sql_header)) }}
{% endmacro %}

{% macro default__get_empty_subquery_sql(select_sql, select_sql_header=none) -%}
  {{ select_sql_header or '' }}
  select * from (
    {{ select_sql }}
  ) as __dbt_sbq where false limit 0
{%- endmacro %}

{% macro get_column_schema_from_query(select_sql, select_sql_header=none) %}
  {{ return(adapter.get_column_schema_from_query(get_empty_subquery_sql(select_sql, select_sql_header))) }}
{% endmacro %}

{% macro get_columns_in_query(select_sql) %}
  {{ return(adapter.dispatch('get_columns_in_query', 'dbt')(select_sql)) }}
{% endmacro %}

{% macro default__get_columns_in_query(select_sql) %}
  {{ return(run_query(get_empty_subquery_sql(select_sql)).column_names | list if execute else []) }}
{% endmacro %}

{% macro alter_column_type(relation, column_name, new_column_type) %}
  {{ return(adapter.dispatch('alter_column_type', 'dbt')(relation, column_name, new_column_type)) }}
{% endmacro %}

{% macro default__alter_column_type(relation, column_name, new_column_type) %}
  {% call statement('alter_column_type') -%}
    alter table {{ relation.render() }} alter column {{ adapter.quote(column_name) }} type {{ new_column_type }}
  {%- endcall %}
{% endmacro %}

{# Each change has a `column_name` and a `new_type`. #}
{% macro _alter_column_types(relation, changes) %}
  {% call _keeping_views(relation, changes | map(attribute='column_name') | list) %}
    {% if adapter.is_overridden('alter_column_type') %}
      {% do dbt.default___alter_column_types(relation, changes) %}
    {% else %}
      {% do adapter.dispatch('_alter_column_types', 'dbt')(relation, changes) %}
    {% endif %}
  {% endcall %}
{% endmacro %}

{% macro default___alter_column_types(relation, changes) %}
  {% for change in changes %}
    {% do alter_column_type(relation, change['column_name'], change['new_type']) %}
  {% endfor %}
{% endmacro %}

{% macro alter_relation_add_remove_columns(relation, add_columns=none, remove_columns=none) %}
  {{ return(adapter.dispatch('alter_relation_add_remove_columns', 'dbt')(relation, add_columns, remove_columns)) }}
{% endmacro %}

{% macro default__alter_relation_add_remove_columns(relation, add_columns=none, remove_columns=none) %}
  {% call statement('alter_relation_add_remove_columns') %}
    {% for column in add_columns or [] %}
      alter table {{ relation.render() }} add column {{ column.quoted }} {{ column.data_type }};
    {% endfor %}
    {% for column in remove_columns or [] %}
      alter table {{ relation.render() }} drop column {{ column.quoted }};
    {% endfor %}
  {% endcall %}
{% endmacro %}

{% macro _catalog_rows(sql) %}
  {{ return(adapter.add_query(sql, auto_begin=false)[1].fetchall()) }}
{% endmacro %}
