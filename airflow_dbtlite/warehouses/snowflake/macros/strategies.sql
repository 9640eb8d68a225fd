{# One statement is atomic by itself. DDL among several would commit those before it. #}
{% macro snowflake_dml_explicit_transaction(dml) -%}
begin;
{{ dml }}
;
commit;
{%- endmacro %}

{% macro snowflake__get_incremental_default_sql(arg_dict) %}
  {{ return(get_incremental_merge_sql(arg_dict)) }}
{% endmacro %}

{% macro snowflake__get_merge_sql(target, source_sql, unique_key, dest_columns, incremental_predicates=none) %}
  {% if not unique_key %}
    {{ return(get_insert_into_sql(target, source_sql, dest_columns)) }}
  {% endif %}
  {{ return(dbt.default__get_merge_sql(target, source_sql, unique_key, dest_columns, incremental_predicates)) }}
{% endmacro %}

{% macro snowflake__get_delete_insert_merge_sql(target, source, unique_key, dest_columns, incremental_predicates=none) %}
  {% set dml = dbt.default__get_delete_insert_merge_sql(target, source, unique_key, dest_columns, incremental_predicates) %}
  {{ return(snowflake_dml_explicit_transaction(dml) if unique_key else dml) }}
{% endmacro %}

{% macro get_incremental_insert_overwrite_sql(arg_dict) %}
  {{ return(adapter.dispatch('insert_overwrite_get_sql', 'dbt')(
    arg_dict['target_relation'], arg_dict['temp_relation'], arg_dict['unique_key'], arg_dict['dest_columns']
  )) }}
{% endmacro %}

{% macro snowflake__insert_overwrite_get_sql(target, source, unique_key, dest_columns) -%}
{%- set columns = (_as_list(config.get('overwrite_columns')) or dest_columns | map(attribute='quoted')) | join(', ') -%}
insert overwrite into {{ target.render() }} ({{ columns }})
select {{ columns }} from {{ source.render() }}
{%- endmacro %}

{% macro snowflake__get_incremental_microbatch_sql(arg_dict) %}
  {% set event_time = 'DBT_INTERNAL_TARGET.' ~ config.get('event_time') %}
  {% set dml -%}
delete from {{ arg_dict['target_relation'] }} as DBT_INTERNAL_TARGET
where {{ event_time }} >= to_timestamp_tz('{{ model.batch.event_time_start }}')
  and {{ event_time }} < to_timestamp_tz('{{ model.batch.event_time_end }}'){{ _and_predicates(arg_dict['incremental_predicates']) }};
{{ get_insert_into_sql(arg_dict['target_relation'], arg_dict['temp_relation'], arg_dict['dest_columns']) }}
  {%- endset %}
  {{ return(snowflake_dml_explicit_transaction(dml)) }}
{% endmacro %}
