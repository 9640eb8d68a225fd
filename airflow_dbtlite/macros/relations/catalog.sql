{# Gives a row for each column, under the names of catalog.json: `table_*`, `column_*` and `stats:*`. #}
{% macro get_catalog(information_schema, schemas) %}
  {{ return(adapter.dispatch('get_catalog', 'dbt')(information_schema, schemas)) }}
{% endmacro %}

{% macro default__get_catalog(information_schema, schemas) %}
  {{ return(run_query(
    'select t.table_catalog as table_database, t.table_schema, t.table_name, t.table_type,'
    ~ ' column_name, ordinal_position as column_index, data_type as column_type'
    ~ ' from ' ~ information_schema ~ '.tables t join ' ~ information_schema ~ '.columns using (table_catalog, table_schema, table_name)'
    ~ ' where ' ~ _among_schemas('t.table_schema', schemas)
  )) }}
{% endmacro %}

{% macro get_catalog_relations(information_schema, relations) %}
  {{ return(adapter.dispatch('get_catalog_relations', 'dbt')(information_schema, relations)) }}
{% endmacro %}

{% macro default__get_catalog_relations(information_schema, relations) %}
  {% set found = get_catalog(information_schema, relations | map(attribute='schema') | unique | list) %}
  {{ return(adapter.catalog_rows_of(found, relations) if execute else none) }}
{% endmacro %}

{% macro _among_schemas(column, schemas) -%}
  lower({{ column }}) in ({% for schema in schemas %}lower({{ _quote_text(schema.strip('"')) }}){{ ', ' if not loop.last }}{% else %}null{% endfor %})
{%- endmacro %}
