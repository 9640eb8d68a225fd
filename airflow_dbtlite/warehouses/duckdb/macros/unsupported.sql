{% macro render_write_options() %}{{ _refuse('render_write_options', "the parts of dbt-duckdb's `external`", varargs, kwargs) }}{% endmacro %}
{% macro store_relation() %}{{ _refuse('store_relation', 'plugins', varargs, kwargs) }}{% endmacro %}

{% materialization table_function, adapter='duckdb' %}
  {% do exceptions.raise_compiler_error("The materialization 'table_function' is not supported. Create the macro in a hook.") %}
{% endmaterialization %}
