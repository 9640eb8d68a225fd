{#
  DDL commits, so no transaction can hold a whole build. Its batches fill a temporary table,
  which goes with the session if anything fails, and one statement then replaces the model's table.
#}
{% macro _begin_staged_batches() %}
  {% do _refuse_iceberg() %}
  {% do run_hooks(pre_hooks, inside_transaction=false) %}
  {% do run_hooks(pre_hooks, inside_transaction=true) %}
  {{ return(make_temp_relation(this.incorporate(type='table'), '__dbt_batches')) }}
{% endmacro %}

{% macro _publish_staged_batches(staging_relation) %}
  {% set target_relation = this.incorporate(type='table') %}
  {% call _with_hooks('incremental', target_relation, rebuilds=true) %}
    {% do _build_relation(load_cached_relation(this), target_relation, 'select * from ' ~ staging_relation.render()) %}
    {% do drop_relation(staging_relation) %}
  {% endcall %}
{% endmacro %}
