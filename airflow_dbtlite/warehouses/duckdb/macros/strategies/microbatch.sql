{% macro duckdb__get_incremental_microbatch_sql(arg_dict) %}
  {% if arg_dict['unique_key'] %}
    {% do exceptions.raise_compiler_error(
      "On DuckDB, the microbatch strategy replaces each batch by its event_time. Remove the unique_key, or use the strategy 'merge'."
    ) %}
  {% endif %}
  {{ return(dbt.default__get_incremental_microbatch_sql(arg_dict)) }}
{% endmacro %}
