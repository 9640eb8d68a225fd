{% macro duckdb__get_columns_in_relation(relation) %}
  {% if relation.external %}
    {{ return(_query_columns('select column_name, column_type from (describe select * from ' ~ relation.render() ~ ')')) }}
  {% endif %}
  {% set query -%}
    select column_name, data_type
    from system.information_schema.columns
    where lower(table_name) = lower({{ _quote_text(relation.identifier) }})
    {%- if relation.schema %}
      and lower(table_schema) = lower({{ _quote_text(relation.schema) }})
      and lower(table_catalog) = lower({{ _quote_text(relation.database) if relation.database else 'current_database()' }})
    {%- else %}
      and table_catalog in ('temp', current_database()) and table_schema in ('main', current_schema())
    {%- endif %}
    order by ordinal_position
  {%- endset %}
  {{ return(_query_columns(query)) }}
{% endmacro %}

{% macro duckdb__rename_relation(from_relation, to_relation) %}
  {% set definition = '' if from_relation.is_view else _table_definition(from_relation) %}
  {% if 'FOREIGN KEY (' in definition %}
    {% set own_name = '"?' ~ modules.re.escape(from_relation.identifier) ~ '"?[(]' %}
    {% set pieces = modules.re.split('(?<=[. ])' ~ own_name, definition) %}
    {{ return(_recreate_table(from_relation, to_relation, pieces | join(adapter.quote(to_relation.identifier) ~ '('))) }}
  {% endif %}
  {% call statement('rename_relation') -%}
    alter {{ 'view' if from_relation.is_view else 'table' }} {{ from_relation.render() }}
    rename to {{ adapter.quote_as_configured(to_relation.identifier, 'identifier') }}
  {%- endcall %}
{% endmacro %}
