{% macro snowflake__get_relation_last_modified(information_schema, relations) %}
  {% call statement('last_modified', fetch_result=true, auto_begin=false) -%}
    select table_schema as schema, table_name as identifier, last_altered as last_modified,
      {{ current_timestamp() }} as snapshotted_at
    from {{ information_schema }}.tables
    where
    {%- for relation in relations %}
      {{ 'or ' if not loop.first }}(table_schema = {{ _catalog_name(relation, 'schema') }} and table_name = {{ _catalog_name(relation, 'identifier') }})
    {%- endfor %}
  {%- endcall %}
  {{ return(load_result('last_modified')) }}
{% endmacro %}

{# A name as the catalog spells it. Projects also write the quotes into the name itself. #}
{% macro _catalog_name(relation, part) %}
  {% set name = relation.path.get_part(part) %}
  {% if not relation.quote_policy.get_part(part) %}
    {% set name = name[1:-1] | replace('""', '"') if name.startswith('"') else name | upper %}
  {% endif %}
  {{ return(_quote_text(name)) }}
{% endmacro %}
