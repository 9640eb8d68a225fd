{#
  Moves a table's rows, indexes and comments to a table with this name and definition.
  A caller's block may alter the new table while it is empty.
#}
{% macro _recreate_table(old, new, definition, removed_columns=[]) %}
  {% set rows = make_temp_relation(old, '__dbt_rows') %}
  {% set indexes = _indexes_of(old) %}
  {% set comments = _catalog_rows(
    'select null, comment from duckdb_tables() where comment is not null and ' ~ _in_catalog(old)
    ~ ' union all select column_name, comment from duckdb_columns() where comment is not null and ' ~ _in_catalog(old)
  ) %}
  {% call statement('empty_table') -%}
    create temporary table {{ rows }} as select * from {{ old.render() }};
    drop table {{ old.render() }};
    create table {{ new.render() }} {{ definition }}
    {%- for column, text in comments %}
    comment on {{ 'column' if column else 'table' }} {{ new.render() }}{{ '.' ~ adapter.quote(column) if column }} is {{ _quote_text(text) }};
    {%- endfor %}
  {%- endcall %}
  {% do caller() if caller %}
  {% set removed = removed_columns | map(attribute='name') | map('lower') | list + removed_columns | map(attribute='quoted') | map('lower') | list %}
  {% call statement('refill_table') -%}
    {{ get_insert_into_sql(new.render(), rows, adapter.get_columns_in_relation(new)) }};
    drop table {{ rows }};
    {%- for name, is_unique, sql, comment in indexes %}
      {%- set keys = _from_first_bracket(sql) %}
      {%- if _key_tokens(keys) | map('trim') | map('lower') | select('in', removed) | list %}
        {%- do _report_lost_index(name, new) %}
      {%- else %}
    create {{ 'unique ' if is_unique }}index {{ adapter.quote(name) }} on {{ new.render() }} {{ keys }}
        {%- if comment %}
    comment on index {{ new.without_identifier().render() }}.{{ adapter.quote(name) }} is {{ _quote_text(comment) }};
        {%- endif %}
      {%- endif %}
    {%- endfor %}
  {%- endcall %}
{% endmacro %}

{% macro _indexes_of(relation) %}
  {{ return(_catalog_rows('select index_name, is_unique, sql, comment from duckdb_indexes() where ' ~ _in_catalog(relation))) }}
{% endmacro %}

{% macro _in_catalog(relation, name_column='table_name') -%}
  lower(database_name) = lower({{ _quote_text(relation.database) if relation.database else 'current_database()' }})
  and lower(schema_name) = lower({{ _quote_text(relation.schema) if relation.schema else 'current_schema()' }})
  and lower({{ name_column }}) = lower({{ _quote_text(relation.identifier) }})
{%- endmacro %}

{% macro _table_definition(relation) %}
  {% set rows = _catalog_rows('select sql from duckdb_tables() where ' ~ _in_catalog(relation)) %}
  {{ return(_from_first_bracket(rows[0][0]) if rows else '') }}
{% endmacro %}

{# The definitions in DuckDB's catalog name a table without its database, so only what follows the name is used. #}
{% macro _from_first_bracket(definition) %}
  {{ return(modules.re.sub('^(?:"[^"]*"|[^("])+', '', definition)) }}
{% endmacro %}
