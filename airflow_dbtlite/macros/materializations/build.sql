{#
  The frame of every built-in build. The caller's block is the main step; all up to the commit is atomic.
  `rebuilds` tells whether that step replaces an existing relation of the target's type. By default a full refresh does.
#}
{% macro _with_hooks(kind, target_relation, rebuilds=none) %}
  {# A failed attempt may have got past its write, and kept it. The pre-hooks went before that. #}
  {% set earlier = adapter.earlier_write() %}
  {% if earlier is none %}
    {% do _run_outside_hooks(kind, pre_hooks) %}
    {% do run_hooks(pre_hooks, inside_transaction=true) %}
  {% endif %}
  {% set existing_relation = load_cached_relation(this) %}
  {% do adapter.wap_start() %}
  {% do caller() if earlier is none else store_result('main', earlier) %}
  {% set left = adapter.steps_left(post_hooks) %}
  {% set ignored = [] if not left or _has_outside_hooks(kind) else left | selectattr('transaction', 'false') | list %}
  {% set hooks = adapter.wap_audit(left | reject('in', ignored) | list) %}
  {% set is_new = (should_full_refresh() if rebuilds is none else rebuilds)
    or existing_relation is none or existing_relation.type != target_relation.type %}
  {# A view has no indexes, and a materialized view's are part of its definition. #}
  {% if is_new and target_relation.is_table and config.get('indexes') %}
    {% do create_indexes(target_relation) %}
  {% endif %}
  {% do adapter.note_written(left, (hooks or []) + ignored) %}
  {% for step in _closing_steps(kind) if hooks is not none %}
    {% if step == 'grants' %}
      {# Applying them again would revoke what a finished hook has granted. #}
      {% for grants in adapter.steps_left([config.get('grants')]) %}
        {% do apply_grants(target_relation, grants, should_revoke(existing_relation, is_new)) %}
        {% do adapter.note_steps([grants]) if grants %}
      {% endfor %}
    {% elif step == 'docs' %}
      {% do persist_docs(target_relation, model) %}
    {% else %}
      {% do run_hooks(hooks, inside_transaction=true) %}
    {% endif %}
  {% endfor %}
  {% do adapter.note_built() if not left | selectattr('transaction', 'false') | list %}
  {# The project's own run_hooks would not have noted them. #}
  {% do adapter.note_steps(adapter.steps_left(post_hooks | selectattr('transaction') | list), is_commit_next=true) %}
  {% do adapter.commit() %}
  {% do adapter.note_steps([]) %}
  {% do _run_outside_hooks(kind, (hooks or []) + ignored) %}
{% endmacro %}

{% macro _has_outside_hooks(kind) %}
  {{ return(adapter.dispatch('_has_outside_hooks', 'dbt')(kind)) }}
{% endmacro %}

{% macro default___has_outside_hooks(kind) %}
  {{ return(true) }}
{% endmacro %}

{% macro _run_outside_hooks(kind, hooks) %}
  {{ return(adapter.dispatch('_run_outside_hooks', 'dbt')(kind, hooks) if hooks else none) }}
{% endmacro %}

{% macro default___run_outside_hooks(kind, hooks) %}
  {% do run_hooks(hooks, inside_transaction=false) %}
{% endmacro %}

{# The order is dbt's. It decides whether the config or a hook wins. #}
{% macro _closing_steps(kind) %}
  {{ return(adapter.dispatch('_closing_steps', 'dbt')(kind)) }}
{% endmacro %}

{% macro default___closing_steps(kind) %}
  {{ return(['hooks', 'grants', 'docs'] if kind == 'table' else ['grants', 'docs', 'hooks']) }}
{% endmacro %}

{# The caller's block changes a table's rows or columns. It is given the relation to change. #}
{% macro _changing_table(relation) %}
  {% do adapter.dispatch('_changing_table', 'dbt')(relation, caller) %}
{% endmacro %}

{% macro default___changing_table(relation, change) %}
  {% call adapter.wap_change() %}{% do change(relation) %}{% endcall %}
{% endmacro %}
