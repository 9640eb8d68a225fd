{# As under dbt, `type` has no effect: it names a method of PostgreSQL's. #}
{% macro duckdb__get_create_index_sql(relation, index_dict) %}
  {{ return(_create_index(relation, adapter.parse_index(index_dict), none)) }}
{% endmacro %}
