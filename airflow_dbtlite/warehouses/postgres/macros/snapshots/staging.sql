{# Autovacuum never sees a temporary table. Unanalyzed, it can pass for one row and get a nested loop. #}
{% macro postgres__snapshot_analyze_staging(staging_relation) %}
  {% call statement() -%}
    analyze {{ staging_relation.include(database=false, schema=false) }} (dbt_change_type, {{ get_snapshot_table_column_names().dbt_scd_id }})
  {%- endcall %}
{% endmacro %}

{# Behind a pooler, the session that holds the table passes to someone else at the commit. #}
{% macro postgres___release_snapshot_staging(staging_relation) %}
  {% if not adapter.is_overridden('post_snapshot') %}
    {% call statement() %}drop table {{ staging_relation.render() }}{% endcall %}
  {% endif %}
{% endmacro %}
