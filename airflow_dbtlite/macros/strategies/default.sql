{% macro get_incremental_default_sql(arg_dict) %}
  {{ return(adapter.dispatch('get_incremental_default_sql', 'dbt')(arg_dict)) }}
{% endmacro %}

{% macro default__get_incremental_default_sql(arg_dict) %}
  {{ return((get_incremental_delete_insert_sql if arg_dict['unique_key'] else get_incremental_append_sql)(arg_dict)) }}
{% endmacro %}
