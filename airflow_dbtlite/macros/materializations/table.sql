{% materialization table, default %}
  {% set existing_relation = load_cached_relation(this) %}
  {% set target_relation = this.incorporate(type='table') %}

  {% call _with_hooks('table', target_relation, rebuilds=true) %}
    {% do _build_relation(existing_relation, target_relation, _query_of_model(target_relation)) %}
  {% endcall %}

  {{ return({'relations': [target_relation]}) }}
{% endmaterialization %}
