{% macro get_incremental_microbatch_sql(arg_dict) %}
  {{ return(adapter.dispatch('get_incremental_microbatch_sql', 'dbt')(arg_dict)) }}
{% endmacro %}

{# New rows outside the window are left out: no later run of this batch would delete them. #}
{% macro default__get_incremental_microbatch_sql(arg_dict) -%}
{%- set in_window -%}
  {{ config.get('event_time') }} >= '{{ model.batch.event_time_start }}' and {{ config.get('event_time') }} < '{{ model.batch.event_time_end }}'
{%- endset -%}
delete from {{ arg_dict['target_relation'] }}
where {{ in_window }}{{ _and_predicates(arg_dict['incremental_predicates']) }};
{{ get_insert_into_sql(arg_dict['target_relation'], arg_dict['temp_relation'], arg_dict['dest_columns']) }}
where {{ in_window }}
{%- endmacro %}
