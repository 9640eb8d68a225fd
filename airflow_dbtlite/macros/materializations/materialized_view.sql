{% materialization materialized_view, default %}
  {% set existing_relation = load_cached_relation(this) %}
  {% set target_relation = this.incorporate(type='materialized_view') %}

  {% call _with_hooks('materialized_view', target_relation) %}
    {% if existing_relation is none or not existing_relation.is_materialized_view or should_full_refresh() %}
      {% do _build_relation(existing_relation, target_relation, sql) %}
    {% else %}
      {% do _update_materialized_view(existing_relation, target_relation) %}
    {% endif %}
  {% endcall %}

  {{ return({'relations': [target_relation]}) }}
{% endmaterialization %}

{% macro _update_materialized_view(existing_relation, target_relation) %}
  {% do _on_configuration_change() %}
  {% set changes = get_materialized_view_configuration_changes(existing_relation, config) %}
  {% if changes and not _applies_changes('The indexes of ' ~ target_relation ~ ' differ from its config') %}
    {% do materialized_view_execute_no_op(target_relation) %}
  {% else %}
    {% do adapter.lock_relation(target_relation) %}
    {% call statement('main') -%}
      {% if changes %}{{ get_alter_materialized_view_as_sql(target_relation, changes, sql, existing_relation, none, none) }};{% endif %}
      {{ config.get('sql_header') or '' }}
      {{ refresh_materialized_view(target_relation) }}
    {%- endcall %}
  {% endif %}
{% endmacro %}

{% macro _on_configuration_change() %}
  {% set choice = config.get('on_configuration_change') or 'apply' %}
  {% if choice not in ('apply', 'continue', 'fail') %}
    {% do exceptions.raise_compiler_error("on_configuration_change must be apply, continue or fail, not '" ~ choice ~ "'.") %}
  {% endif %}
  {{ return(choice) }}
{% endmacro %}

{% macro _applies_changes(difference) %}
  {% set choice = _on_configuration_change() %}
  {% set notice = difference ~ ', and on_configuration_change is ' ~ choice %}
  {% if choice == 'fail' %}
    {% do exceptions.raise_fail_fast_error(notice ~ '. Set it to apply, or run with --full-refresh.') %}
  {% elif choice == 'continue' %}
    {% do exceptions.warn(notice ~ ', so it is neither changed nor refreshed.') %}
  {% endif %}
  {{ return(choice == 'apply') }}
{% endmacro %}

{% macro materialized_view_execute_no_op(target_relation) %}
  {% do store_raw_result('main', message='skip ' ~ target_relation, code='skip', rows_affected=-1) %}
{% endmacro %}
