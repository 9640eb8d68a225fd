{% macro postgres__get_create_index_sql(relation, index_dict) %}
  {% set index = adapter.parse_index(index_dict) %}
  {{ return(_create_index(relation, index, index.type)) }}
{% endmacro %}

{% macro postgres__get_drop_index_sql(relation, index_name) %}
  {{ return(dbt.default__get_drop_index_sql(relation, index_name)) }}
{% endmacro %}

{% macro postgres__get_show_indexes_sql(relation) -%}
  select c.relname as name, am.amname as method, i.indisunique as "unique",
    (select string_agg(pg_get_indexdef(c.oid, n, true), ',' order by n) from generate_series(1, i.indnkeyatts) n) as column_names
  from pg_catalog.pg_index i
  join pg_catalog.pg_class c on c.oid = i.indexrelid
  join pg_catalog.pg_am am on am.oid = c.relam
  where i.indrelid = {{ _regclass(relation) }}
  order by 1
{%- endmacro %}
