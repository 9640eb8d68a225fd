{% macro py_write_table() %}{{ _refuse('py_write_table', 'Python models', varargs, kwargs) }}{% endmacro %}

{% macro external_location() %}{{ _refuse('external_location', 'external tables', varargs, kwargs) }}{% endmacro %}
{% macro location_exists() %}{{ _refuse('location_exists', 'external tables', varargs, kwargs) }}{% endmacro %}
{% macro register_upstream_external_models() %}{{ _refuse('register_upstream_external_models', 'external tables', varargs, kwargs) }}{% endmacro %}
{% macro render_write_options() %}{{ _refuse('render_write_options', 'external tables', varargs, kwargs) }}{% endmacro %}
{% macro store_relation() %}{{ _refuse('store_relation', 'external tables', varargs, kwargs) }}{% endmacro %}
{% macro write_to_file() %}{{ _refuse('write_to_file', 'external tables', varargs, kwargs) }}{% endmacro %}

{% materialization external, adapter='duckdb' %}
  {% do exceptions.raise_compiler_error("The materialization 'external' is not supported. Build a table, and copy it in a post-hook.") %}
{% endmaterialization %}

{% materialization table_function, adapter='duckdb' %}
  {% do exceptions.raise_compiler_error("The materialization 'table_function' is not supported. Create the macro in a hook.") %}
{% endmaterialization %}
