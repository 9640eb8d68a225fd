{% macro get_insert_overwrite_merge_sql() %}{{ _refuse('get_insert_overwrite_merge_sql', 'insert_overwrite models', varargs, kwargs) }}{% endmacro %}
{% macro default__get_insert_overwrite_merge_sql() %}{{ _refuse('default__get_insert_overwrite_merge_sql', 'insert_overwrite models', varargs, kwargs) }}{% endmacro %}
{% macro default__get_incremental_insert_overwrite_sql() %}{{ _refuse('default__get_incremental_insert_overwrite_sql', 'insert_overwrite models', varargs, kwargs) }}{% endmacro %}
