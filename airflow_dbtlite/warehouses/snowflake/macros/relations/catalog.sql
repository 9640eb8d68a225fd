{% macro snowflake__get_catalog(information_schema, schemas) %}
  {% set stats = [
    ('row_count', 'Row Count', 't.row_count', 'How many rows the table has, roughly'),
    ('bytes', 'Approximate Size', 't.bytes', 'How many bytes a scan of the table reads'),
    ('clustering_key', 'Clustering Key', 't.clustering_key', 'What the table is clustered by'),
    ('last_modified', 'Last Modified', "case when t.table_type = 'BASE TABLE' then t.last_altered end", 'When the table last changed'),
  ] %}
  {% set query -%}
    select t.table_catalog as "table_database", t.table_schema as "table_schema", t.table_name as "table_name",
      t.table_type as "table_type", t.comment as "table_comment", t.table_owner as "table_owner",
      {%- for id, label, value, description in stats %}
      '{{ label }}' as "stats:{{ id }}:label", {{ value }} as "stats:{{ id }}:value",
      '{{ description }}' as "stats:{{ id }}:description", ({{ value }}) is not null as "stats:{{ id }}:include",
      {%- endfor %}
      c.column_name as "column_name", c.ordinal_position as "column_index", c.data_type as "column_type", c.comment as "column_comment"
    from {{ information_schema }}.tables t
    join {{ information_schema }}.columns c on c.table_schema = t.table_schema and c.table_name = t.table_name
    where {{ _among_schemas('t.table_schema', schemas) }}
  {%- endset %}
  {{ return(run_query(query)) }}
{% endmacro %}
