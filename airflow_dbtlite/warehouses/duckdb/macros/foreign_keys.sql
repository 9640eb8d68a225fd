{# DuckDB cannot add or drop a foreign key, drop the table that one points to, or be relied on to rename the one that has it. #}

{% macro duckdb__get_table_columns_and_constraints() %}
  {% set database = this.include(schema=false, identifier=false).render() %}
  {{ return(table_columns_and_constraints() | replace('references ' ~ database ~ '.', 'references ')) }}
{% endmacro %}

{# As `cascade` does elsewhere, this takes away the foreign keys that point to the table, and nothing else. #}
{% macro _drop_foreign_keys_to(parent) %}
  {% set keys = _catalog_rows(
    "select table_name, constraint_text from duckdb_constraints() where constraint_type = 'FOREIGN KEY'
    and lower(table_name) <> lower(referenced_table) and " ~ _in_catalog(parent, 'referenced_table')
  ) %}
  {% for name, own_keys in keys | groupby(0) %}
    {% set child = parent.replace_path(identifier=name).quote(identifier=true) %}
    {% do _drop_foreign_keys_to(child) %}
    {% set definition = namespace(text=_table_definition(child)) %}
    {% for key in own_keys %}
      {% set definition.text = definition.text | replace(', ' ~ key[1], '') %}
    {% endfor %}
    {% do _recreate_table(child, child, definition.text) %}
  {% endfor %}
{% endmacro %}

{% macro duckdb__drop_relation(relation) %}
  {% if relation.is_table %}
    {% do _drop_foreign_keys_to(relation) %}
  {% endif %}
  {{ return(dbt.default__drop_relation(relation)) }}
{% endmacro %}
