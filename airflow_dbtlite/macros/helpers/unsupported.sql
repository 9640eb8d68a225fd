{# A macro takes any arguments only if its body names `varargs` and `kwargs`, so each one hands them over. #}
{% macro _refuse(name, feature, positional, named) %}
  {% do exceptions.raise_compiler_error('`' ~ name ~ '` is not supported, because ' ~ feature ~ ' are not.') %}
{% endmacro %}

{% macro get_aggregate_function_create_replace_signature() %}{{ _refuse('get_aggregate_function_create_replace_signature', "the parts of dbt's DDL for functions", varargs, kwargs) }}{% endmacro %}
{% macro get_formatted_aggregate_function_args() %}{{ _refuse('get_formatted_aggregate_function_args', "the parts of dbt's DDL for functions", varargs, kwargs) }}{% endmacro %}
{% macro get_function_language_specifier() %}{{ _refuse('get_function_language_specifier', "the parts of dbt's DDL for functions", varargs, kwargs) }}{% endmacro %}
{% macro get_aggregate_function_volatility_specifier() %}{{ _refuse('get_aggregate_function_volatility_specifier', "the parts of dbt's DDL for functions", varargs, kwargs) }}{% endmacro %}
{% macro formatted_scalar_function_args_javascript() %}{{ _refuse('formatted_scalar_function_args_javascript', "the parts of dbt's DDL for functions", varargs, kwargs) }}{% endmacro %}
{% macro scalar_function_volatility_javascript() %}{{ _refuse('scalar_function_volatility_javascript', "the parts of dbt's DDL for functions", varargs, kwargs) }}{% endmacro %}
{% macro list_function_relations_without_caching() %}{{ _refuse('list_function_relations_without_caching', 'relation caches', varargs, kwargs) }}{% endmacro %}

{% macro get_catalog_for_single_relation() %}{{ _refuse('get_catalog_for_single_relation', 'catalogs of one relation', varargs, kwargs) }}{% endmacro %}
{% macro get_relations() %}{{ _refuse('get_relations', 'relation caches', varargs, kwargs) }}{% endmacro %}
{% macro default__get_relation_last_modified() %}{{ _refuse('get_relation_last_modified', 'times of change on this warehouse', varargs, kwargs) }}{% endmacro %}
