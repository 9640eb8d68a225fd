{# Projects call these by their prefixed names, which they have under dbt-snowflake. #}

{% macro snowflake__alter_relation_comment(relation, relation_comment) %}
  {{ return(dbt.default__alter_relation_comment(relation, relation_comment)) }}
{% endmacro %}

{% macro snowflake__truncate_relation(relation) %}
  {{ return(dbt.default__truncate_relation(relation)) }}
{% endmacro %}

{% macro snowflake__drop_table(relation) %}
  {{ return(dbt.default__drop_table(relation)) }}
{% endmacro %}

{% macro snowflake__get_drop_view_sql(relation) %}
  {{ return(dbt.snowflake__drop_view(relation)) }}
{% endmacro %}

{% macro snowflake__get_incremental_append_sql(arg_dict) %}
  {{ return(dbt.default__get_incremental_append_sql(arg_dict)) }}
{% endmacro %}

{% macro snowflake__diff_column_data_types(source_columns, target_columns) %}
  {{ return(dbt.default__diff_column_data_types(source_columns, target_columns)) }}
{% endmacro %}

{% macro snowflake__get_rename_intermediate_sql(relation) %}
  {{ return(dbt.default__get_rename_intermediate_sql(relation)) }}
{% endmacro %}

{% macro snowflake__get_create_backup_sql(relation) %}
  {{ return(dbt.default__get_create_backup_sql(relation)) }}
{% endmacro %}

{% macro snowflake__create_or_replace_view() %}
  {{ return(dbt.create_or_replace_view()) }}
{% endmacro %}
