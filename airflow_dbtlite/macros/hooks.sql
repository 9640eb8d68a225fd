{% macro run_hooks(hooks, inside_transaction=true) %}
  {% for hook in hooks if hook.get('transaction', true) == inside_transaction %}
    {% if loop.first and not inside_transaction %}
      {% do adapter.commit() %}
    {% endif %}
    {% set text = render(hook['sql']) %}
    {% if not inside_transaction %}
      {# A macro in the hook may have run a statement, which opens a transaction. #}
      {% do adapter.commit() %}
    {% endif %}
    {% call statement(auto_begin=inside_transaction) %}{{ text }}{% endcall %}
    {% do adapter.note_steps([hook]) %}
  {% endfor %}
{% endmacro %}

{% macro make_hook_config(sql, inside_transaction) -%}
  {{ tojson({'sql': sql, 'transaction': inside_transaction}) }}
{%- endmacro %}

{% macro before_begin(sql) -%}
  {{ make_hook_config(sql, false) }}
{%- endmacro %}

{% macro in_transaction(sql) -%}
  {{ make_hook_config(sql, true) }}
{%- endmacro %}

{% macro after_commit(sql) -%}
  {{ make_hook_config(sql, false) }}
{%- endmacro %}
