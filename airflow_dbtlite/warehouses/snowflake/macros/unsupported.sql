{% materialization materialized_view, default %}
  {% do exceptions.raise_compiler_error("The materialization 'materialized_view' is not supported on Snowflake. Use a dynamic_table.") %}
{% endmaterialization %}

{% materialization interactive_table, adapter='snowflake' %}
  {% do exceptions.raise_compiler_error("The materialization 'interactive_table' is not supported. Use a table or a dynamic_table.") %}
{% endmaterialization %}
