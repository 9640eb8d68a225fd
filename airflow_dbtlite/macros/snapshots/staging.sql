{% macro build_snapshot_staging_table(strategy, sql, target_relation) %}
  {% set staging_relation = make_temp_relation(target_relation) %}
  {% call statement('build_snapshot_staging_relation') -%}
    {{ get_create_table_as_sql(true, staging_relation, snapshot_staging_table(strategy, sql, target_relation)) }}
  {%- endcall %}
  {% do adapter.dispatch('snapshot_analyze_staging', 'dbt')(staging_relation) %}
  {{ return(staging_relation) }}
{% endmacro %}

{% macro default__snapshot_analyze_staging(staging_relation) %}{% endmacro %}

{% macro post_snapshot(staging_relation) %}
  {{ return(adapter.dispatch('post_snapshot', 'dbt')(staging_relation)) }}
{% endmacro %}

{# The staging table is temporary, and goes with the node's session. #}
{% macro default__post_snapshot(staging_relation) %}{% endmacro %}

{% macro default___release_snapshot_staging(staging_relation) %}{% endmacro %}

{% macro snapshot_staging_table(strategy, source_sql, target_relation) %}
  {{ return(adapter.dispatch('snapshot_staging_table', 'dbt')(strategy, source_sql, target_relation)) }}
{% endmacro %}

{#
  One row for each version to add ('insert') or to close ('update', 'delete'), with the columns that a project's own
  `snapshot_merge_sql` expects. The one full join can only be hashed or merged, however wrong the planner's estimates.
#}
{% macro default__snapshot_staging_table(strategy, source_sql, target_relation) -%}
{%- set columns = get_snapshot_table_column_names() -%}
{#- Under --empty the source shows no rows, which says nothing of what was deleted. -#}
{%- set marks_deletes = strategy.hard_deletes == 'new_record' -%}
{%- set closes_deletes = not flags.EMPTY and not flags.SAMPLE and (marks_deletes or strategy.hard_deletes == 'invalidate') -%}
{%- set fields = _snapshot_source_fields(source_sql, strategy.unique_key) -%}
{%- set stored = _snapshot_stored_fields(fields, target_relation, strategy.unique_key) if marks_deletes else [] -%}
{%- set now = snapshot_get_time() -%}
with snapshot_query as (
{{ source_sql }}
),
source_data as (
  select *, true as dbt_in_source, {{ unique_key_fields(strategy.unique_key) }},
  {{ _snapshot_version_fields(strategy, columns) }}
  from snapshot_query
),
snapshotted_data as (
  select *, true as dbt_in_snapshot, {{ unique_key_fields(strategy.unique_key) }}
  from {{ target_relation }}
  where {{ _snapshot_row_is_current(columns.dbt_valid_to) }}
),
dbt_compared as (
  select source_data.*,
    snapshotted_data.{{ columns.dbt_scd_id }} as dbt_old_scd_id,
    {%- if marks_deletes %}
    snapshotted_data.{{ columns.dbt_valid_to }} as dbt_old_valid_to,
    snapshotted_data.{{ columns.dbt_is_deleted }} as dbt_old_is_deleted,
    {%- endif %}
    {%- for field in fields %}{% if field in stored %}
    snapshotted_data.{{ field }} as dbt_old_{{ loop.index }},
    {%- endif %}{% endfor %}
    dbt_in_source and {{ unique_key_is_null(strategy.unique_key, 'snapshotted_data') }} as dbt_row_is_new,
    dbt_in_source and dbt_in_snapshot and (
      {{ strategy.row_changed }}
      {% if marks_deletes %}or snapshotted_data.{{ columns.dbt_is_deleted }} = 'True'{% endif %}
    ) as dbt_row_is_changed,
    {% if closes_deletes -%}
    dbt_in_snapshot and {{ unique_key_is_null(strategy.unique_key, 'source_data') }}
      {%- if marks_deletes %} and snapshotted_data.{{ columns.dbt_is_deleted }} != 'True'{% endif %}
    {%- else %}false{% endif %} as dbt_row_is_gone
  from source_data
  full join snapshotted_data on {{ unique_key_join_on(strategy.unique_key, 'snapshotted_data', 'source_data') }}
),
dbt_changes as (
  select * from dbt_compared where dbt_row_is_new or dbt_row_is_changed or dbt_row_is_gone
)

select 'insert' as dbt_change_type, {{ fields | join(', ') }},
  {{ columns.dbt_updated_at }}, {{ columns.dbt_valid_from }}, {{ columns.dbt_valid_to }}, {{ columns.dbt_scd_id }}
  {%- if marks_deletes %}, 'False' as {{ columns.dbt_is_deleted }}{% endif %}
from dbt_changes where dbt_row_is_new or dbt_row_is_changed

union all
select 'update', {{ fields | join(', ') }},
  {{ columns.dbt_updated_at }}, {{ columns.dbt_valid_from }}, {{ columns.dbt_updated_at }}, dbt_old_scd_id
  {%- if marks_deletes %}, dbt_old_is_deleted{% endif %}
from dbt_changes where dbt_row_is_changed
{%- if closes_deletes %}

union all
select 'delete', {{ fields | join(', ') }},
  {{ now }}, {{ now }}, {{ now }}, dbt_old_scd_id
  {%- if marks_deletes %}, dbt_old_is_deleted{% endif %}
from dbt_changes where dbt_row_is_gone
{%- endif %}
{%- if marks_deletes %}

union all
select 'insert', {% for field in fields %}{{ 'dbt_old_' ~ loop.index if field in stored else field }}, {% endfor %}
  {{ now }}, {{ now }}, dbt_old_valid_to, {{ snapshot_hash_arguments(['dbt_old_scd_id', now]) }}, 'True'
from dbt_changes where dbt_row_is_gone
{%- endif %}
{%- endmacro %}

{% macro _snapshot_source_fields(source_sql, unique_key) %}
  {% set quoted = [] %}
  {% for name in get_columns_in_query(source_sql) %}
    {% do quoted.append(adapter.quote(name)) %}
  {% endfor %}
  {{ return(quoted + _unique_key_names(unique_key)) }}
{% endmacro %}

{# Those of the fields that the table has too. #}
{% macro _snapshot_stored_fields(fields, target_relation, unique_key) %}
  {% set present = adapter.get_columns_in_relation(target_relation) | map(attribute='quoted') | list + _unique_key_names(unique_key) %}
  {% set exists = adapter.dispatch('snapshot_check_column_exists', 'dbt') %}
  {% set stored = [] %}
  {% for field in fields if exists(field, present) %}
    {% do stored.append(field) %}
  {% endfor %}
  {{ return(stored) }}
{% endmacro %}
