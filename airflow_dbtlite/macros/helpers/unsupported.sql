{# A macro takes any arguments only if its body names `varargs` and `kwargs`, so each one hands them over. #}
{% macro _refuse(name, feature, positional, named) %}
  {% do exceptions.raise_compiler_error('`' ~ name ~ '` is not supported, because ' ~ feature ~ ' are not.') %}
{% endmacro %}

{% macro resolve_model_name() %}{{ _refuse('resolve_model_name', 'Python models', varargs, kwargs) }}{% endmacro %}
{% macro build_ref_function() %}{{ _refuse('build_ref_function', 'Python models', varargs, kwargs) }}{% endmacro %}
{% macro build_source_function() %}{{ _refuse('build_source_function', 'Python models', varargs, kwargs) }}{% endmacro %}
{% macro build_config_dict() %}{{ _refuse('build_config_dict', 'Python models', varargs, kwargs) }}{% endmacro %}
{% macro py_script_postfix() %}{{ _refuse('py_script_postfix', 'Python models', varargs, kwargs) }}{% endmacro %}
{% macro py_script_comment() %}{{ _refuse('py_script_comment', 'Python models', varargs, kwargs) }}{% endmacro %}

{% macro function_execute_build_sql() %}{{ _refuse('function_execute_build_sql', 'user-defined functions', varargs, kwargs) }}{% endmacro %}
{% macro get_aggregate_function_create_replace_signature() %}{{ _refuse('get_aggregate_function_create_replace_signature', 'user-defined functions', varargs, kwargs) }}{% endmacro %}
{% macro get_formatted_aggregate_function_args() %}{{ _refuse('get_formatted_aggregate_function_args', 'user-defined functions', varargs, kwargs) }}{% endmacro %}
{% macro get_function_language_specifier() %}{{ _refuse('get_function_language_specifier', 'user-defined functions', varargs, kwargs) }}{% endmacro %}
{% macro get_aggregate_function_volatility_specifier() %}{{ _refuse('get_aggregate_function_volatility_specifier', 'user-defined functions', varargs, kwargs) }}{% endmacro %}
{% macro get_function_python_options() %}{{ _refuse('get_function_python_options', 'user-defined functions', varargs, kwargs) }}{% endmacro %}
{% macro scalar_function_sql() %}{{ _refuse('scalar_function_sql', 'user-defined functions', varargs, kwargs) }}{% endmacro %}
{% macro scalar_function_create_replace_signature_sql() %}{{ _refuse('scalar_function_create_replace_signature_sql', 'user-defined functions', varargs, kwargs) }}{% endmacro %}
{% macro formatted_scalar_function_args_sql() %}{{ _refuse('formatted_scalar_function_args_sql', 'user-defined functions', varargs, kwargs) }}{% endmacro %}
{% macro formatted_scalar_function_args_javascript() %}{{ _refuse('formatted_scalar_function_args_javascript', 'user-defined functions', varargs, kwargs) }}{% endmacro %}
{% macro scalar_function_body_sql() %}{{ _refuse('scalar_function_body_sql', 'user-defined functions', varargs, kwargs) }}{% endmacro %}
{% macro scalar_function_volatility_sql() %}{{ _refuse('scalar_function_volatility_sql', 'user-defined functions', varargs, kwargs) }}{% endmacro %}
{% macro scalar_function_volatility_javascript() %}{{ _refuse('scalar_function_volatility_javascript', 'user-defined functions', varargs, kwargs) }}{% endmacro %}
{% macro unsupported_volatility_warning() %}{{ _refuse('unsupported_volatility_warning', 'user-defined functions', varargs, kwargs) }}{% endmacro %}
{% macro list_function_relations_without_caching() %}{{ _refuse('list_function_relations_without_caching', 'user-defined functions', varargs, kwargs) }}{% endmacro %}

{% macro can_clone_table() %}{{ _refuse('can_clone_table', 'clones', varargs, kwargs) }}{% endmacro %}
{% macro create_or_replace_clone() %}{{ _refuse('create_or_replace_clone', 'clones', varargs, kwargs) }}{% endmacro %}

{% macro get_catalog() %}{{ _refuse('get_catalog', 'catalog queries', varargs, kwargs) }}{% endmacro %}
{% macro get_catalog_relations() %}{{ _refuse('get_catalog_relations', 'catalog queries', varargs, kwargs) }}{% endmacro %}
{% macro get_catalog_for_single_relation() %}{{ _refuse('get_catalog_for_single_relation', 'catalog queries', varargs, kwargs) }}{% endmacro %}
{% macro get_relations() %}{{ _refuse('get_relations', 'catalog queries', varargs, kwargs) }}{% endmacro %}
{% macro default__get_relation_last_modified() %}{{ _refuse('get_relation_last_modified', 'catalog queries', varargs, kwargs) }}{% endmacro %}

{% materialization clone, default %}
  {% do exceptions.raise_compiler_error("The materialization 'clone' is not supported. Use a table or a view.") %}
{% endmaterialization %}

{% materialization function, default %}
  {% do exceptions.raise_compiler_error("The materialization 'function' is not supported. Create the function in a hook.") %}
{% endmaterialization %}
