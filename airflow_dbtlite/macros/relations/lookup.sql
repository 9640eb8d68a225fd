{% macro load_cached_relation(relation) %}
  {{ return(adapter.get_relation(relation.database, relation.schema, relation.identifier)) }}
{% endmacro %}

{% macro load_relation(relation) %}
  {{ return(load_cached_relation(relation)) }}
{% endmacro %}

{% macro get_or_create_relation(database, schema, identifier, type) %}
  {{ return(adapter.dispatch('get_or_create_relation', 'dbt')(database, schema, identifier, type)) }}
{% endmacro %}

{% macro default__get_or_create_relation(database, schema, identifier, type) %}
  {% set existing = adapter.get_relation(database, schema, identifier) %}
  {{ return((true, existing) if existing else (false, api.Relation.create(database, schema, identifier, type))) }}
{% endmacro %}

{% macro list_relations_without_caching(schema_relation) %}
  {{ return(adapter.dispatch('list_relations_without_caching', 'dbt')(schema_relation)) }}
{% endmacro %}

{# Gives the database, name, schema and type of each relation. #}
{% macro _relation_rows(schema_relation) %}
  {{ return(adapter.dispatch('_relation_rows', 'dbt')(schema_relation)) }}
{% endmacro %}

{% macro default___relation_rows(schema_relation) %}
  {{ return(list_relations_without_caching(schema_relation)) }}
{% endmacro %}

{% macro default__list_relations_without_caching(schema_relation) %}
  {{ return(run_query(
    "select table_catalog as database, table_name as name, table_schema as schema,
      case table_type when 'VIEW' then 'view' else 'table' end as type
    from information_schema.tables
    where lower(table_schema) = lower(" ~ _quote_text(schema_relation.schema) ~ ")
      and lower(table_catalog) = lower(" ~ _quote_text(schema_relation.database or target.database) ~ ")"
  )) }}
{% endmacro %}
