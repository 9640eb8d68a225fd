{% macro tinypg__create_table_as(temporary, relation, sql) -%}
  create {{ 'temporary' if temporary }} table {{ relation }} {{ adapter.fillfactor(70) }} as ({{ sql }}
  );
{%- endmacro %}
