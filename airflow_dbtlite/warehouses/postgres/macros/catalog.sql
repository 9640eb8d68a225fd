{% macro postgres__get_catalog(information_schema, schemas) %}
  {% do adapter.verify_database(information_schema.database) %}
  {% set query -%}
    select current_database() as table_database, n.nspname as table_schema, c.relname as table_name,
      case c.relkind when 'v' then 'VIEW' when 'm' then 'MATERIALIZED VIEW' else 'BASE TABLE' end as table_type,
      obj_description(c.oid, 'pg_class') as table_comment, pg_get_userbyid(c.relowner) as table_owner,
      a.attname as column_name, a.attnum as column_index, format_type(a.atttypid, a.atttypmod) as column_type,
      col_description(c.oid, a.attnum) as column_comment
    from pg_catalog.pg_class c
    join pg_catalog.pg_namespace n on n.oid = c.relnamespace
    join pg_catalog.pg_attribute a on a.attrelid = c.oid and a.attnum > 0 and not a.attisdropped
    where c.relkind in ('r', 'p', 'f', 'v', 'm') and {{ _among_schemas('n.nspname', schemas) }}
  {%- endset %}
  {{ return(run_query(query)) }}
{% endmacro %}
