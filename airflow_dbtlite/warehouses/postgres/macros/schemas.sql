{% macro postgres__create_schema(relation) %}
  {% do adapter.verify_database(relation.database) %}
  {% do dbt.default__create_schema(relation.include(database=false)) %}
{% endmacro %}

{% macro postgres__drop_schema(relation) %}
  {% do adapter.verify_database(relation.database) %}
  {% do dbt.default__drop_schema(relation.include(database=false)) %}
{% endmacro %}

{% macro postgres__list_schemas(database) %}
  {% do adapter.verify_database(database) %}
  {{ return(run_query('select nspname from pg_catalog.pg_namespace')) }}
{% endmacro %}

{% macro postgres__check_schema_exists(information_schema, schema) %}
  {% do adapter.verify_database(information_schema.database) %}
  {{ return(run_query('select count(*) from pg_catalog.pg_namespace where nspname = ' ~ _quote_text(schema))) }}
{% endmacro %}
