{% materialization view, default %}
  {% set existing_relation = load_cached_relation(this) %}
  {% set target_relation = this.incorporate(type='view') %}

  {% call _with_hooks('view', target_relation, rebuilds=true) %}
    {% do _build_relation(existing_relation, target_relation, sql) %}
  {% endcall %}

  {{ return({'relations': [target_relation]}) }}
{% endmaterialization %}
