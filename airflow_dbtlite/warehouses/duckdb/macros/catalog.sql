{% macro duckdb__get_catalog(information_schema, schemas) %}
  {% set query -%}
    select c.database_name as table_database, c.schema_name as table_schema, c.table_name,
      if(v.view_name is null, 'BASE TABLE', 'VIEW') as table_type, coalesce(t.comment, v.comment) as table_comment,
      c.column_name, c.column_index, c.data_type as column_type, c.comment as column_comment
    from duckdb_columns() c
    left join duckdb_tables() t using (database_name, table_oid)
    left join duckdb_views() v on v.view_oid = c.table_oid and v.database_name = c.database_name
    where lower(c.database_name) = lower({{ _quote_text(information_schema.database) }})
      and {{ _among_schemas('c.schema_name', schemas) }}
  {%- endset %}
  {{ return(run_query(query)) }}
{% endmacro %}
