{#
  DDL commits, so no transaction can hold a whole build. Its batches fill a temporary table,
  which goes with the session if anything fails, and one statement then replaces the model's table.
#}
{% macro snowflake___begin_staged_batches() %}
  {% do _refuse_iceberg() %}
  {% do _run_outside_hooks('incremental', pre_hooks) %}
  {% do run_hooks(pre_hooks, inside_transaction=true) %}
  {{ return(make_temp_relation(this.incorporate(type='table'), '__dbt_batches')) }}
{% endmacro %}
