{% macro snowflake__snapshot_merge_sql(target, source, insert_cols) -%}
{%- set columns = get_snapshot_table_column_names() -%}
merge into {{ target.render() }} as DBT_INTERNAL_DEST
using {{ source }} as DBT_INTERNAL_SOURCE
on DBT_INTERNAL_SOURCE.{{ columns.dbt_scd_id }} = DBT_INTERNAL_DEST.{{ columns.dbt_scd_id }}
when matched and DBT_INTERNAL_SOURCE.dbt_change_type in ('update', 'delete')
  and {{ _snapshot_row_is_current('DBT_INTERNAL_DEST.' ~ columns.dbt_valid_to) }}
  then update set {{ columns.dbt_valid_to }} = DBT_INTERNAL_SOURCE.{{ columns.dbt_valid_to }}
when not matched and DBT_INTERNAL_SOURCE.dbt_change_type = 'insert'
  then insert ({{ insert_cols | join(', ') }})
  values (DBT_INTERNAL_SOURCE.{{ insert_cols | join(', DBT_INTERNAL_SOURCE.') }})
{%- endmacro %}

{# A session that still has a temporary table cannot serve another node. #}
{% macro snowflake__post_snapshot(staging_relation) %}
  {% do drop_relation(staging_relation) %}
{% endmacro %}
