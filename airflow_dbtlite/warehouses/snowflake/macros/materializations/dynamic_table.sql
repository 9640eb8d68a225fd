{% materialization dynamic_table, adapter='snowflake' %}
  {{ return(_tagged(_materialize_dynamic_table)) }}
{% endmaterialization %}

{% macro _materialize_dynamic_table() %}
  {% set wanted = _dynamic_table_settings() %}
  {% set existing_relation = load_cached_relation(this) %}
  {% set target_relation = this.incorporate(type='dynamic_table') %}

  {% call _with_hooks('dynamic_table', target_relation) %}
    {% set is_kept = existing_relation is not none and existing_relation.is_dynamic_table and not should_full_refresh() %}
    {% set changes = snowflake__get_dynamic_table_configuration_changes(existing_relation, config) if is_kept else none %}
    {% set notice = 'The config of ' ~ target_relation ~ ' changes its ' ~ (changes or []) | join(', ') %}
    {% set is_skipped = changes and not _applies_changes(notice) %}
    {% if not is_kept %}
      {% do _build_relation(existing_relation, target_relation, sql) %}
    {% elif changes and not is_skipped %}
      {% call statement('main') %}{{ snowflake__get_alter_dynamic_table_as_sql(existing_relation, changes, target_relation, sql) }}{% endcall %}
    {% else %}
      {% do dynamic_table_execute_no_op(target_relation) %}
    {% endif %}
    {% if wanted.scheduler == 'DISABLE' and not is_skipped %}
      {% call statement('main' if is_kept and not changes else none) %}{{ snowflake__refresh_dynamic_table(target_relation) }}{% endcall %}
    {% endif %}
  {% endcall %}

  {{ return({'relations': [target_relation]}) }}
{% endmacro %}

{% macro dynamic_table_execute_no_op(relation) %}
  {% do materialized_view_execute_no_op(relation) %}
{% endmacro %}
