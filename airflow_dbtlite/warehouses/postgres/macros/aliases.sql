{# Projects call these by their prefixed names, which they have under dbt-postgres. #}

{% macro postgres__current_timestamp() %}
  {{ return(dbt.default__current_timestamp()) }}
{% endmacro %}

{% macro postgres__current_timestamp_in_utc_backcompat() %}
  {{ return(dbt.default__current_timestamp_in_utc_backcompat()) }}
{% endmacro %}

{% macro postgres__last_day(date, datepart) %}
  {{ return(dbt.default__last_day(date, datepart)) }}
{% endmacro %}

{% macro postgres__listagg(measure, delimiter_text, order_by_clause, limit_num) %}
  {{ return(dbt.default__listagg(measure, delimiter_text, order_by_clause, limit_num)) }}
{% endmacro %}

{% macro postgres__make_temp_relation(base_relation, suffix) %}
  {{ return(dbt.default__make_temp_relation(base_relation, suffix)) }}
{% endmacro %}

{% macro postgres__alter_relation_comment(relation, comment) %}
  {{ return(dbt.default__alter_relation_comment(relation, comment)) }}
{% endmacro %}

{% macro postgres__alter_column_comment(relation, column_dict) %}
  {{ return(dbt.default__alter_column_comment(relation, column_dict)) }}
{% endmacro %}

{% macro postgres__current_timestamp_backcompat() %}
  {{ return(dbt.default__current_timestamp_backcompat()) }}
{% endmacro %}

{% macro postgres__dateadd(datepart, interval, from_date_or_timestamp) %}
  {{ return(dbt.default__dateadd(datepart, interval, from_date_or_timestamp)) }}
{% endmacro %}

{% macro postgres__equals(expr1, expr2) %}
  {{ return(dbt.default__equals(expr1, expr2)) }}
{% endmacro %}

{% macro postgres__make_intermediate_relation(base_relation, suffix) %}
  {{ return(dbt.default__make_intermediate_relation(base_relation, suffix)) }}
{% endmacro %}

{% macro postgres__make_backup_relation(base_relation, backup_relation_type, suffix) %}
  {{ return(dbt.default__make_backup_relation(base_relation, backup_relation_type, suffix)) }}
{% endmacro %}

{% macro postgres__drop_table(relation) %}
  {{ return(dbt.default__drop_table(relation)) }}
{% endmacro %}

{% macro postgres__drop_view(relation) %}
  {{ return(dbt.default__drop_view(relation)) }}
{% endmacro %}

{% macro postgres__get_rename_table_sql(relation, new_name) %}
  {{ return(dbt.default__get_rename_table_sql(relation, new_name)) }}
{% endmacro %}

{% macro postgres__get_rename_view_sql(relation, new_name) %}
  {{ return(dbt.default__get_rename_view_sql(relation, new_name)) }}
{% endmacro %}

{% macro postgres__get_replace_table_sql(relation, sql) %}
  {{ return(dbt.default__get_replace_table_sql(relation, sql)) }}
{% endmacro %}

{% macro postgres__get_replace_view_sql(relation, sql) %}
  {{ return(dbt.default__get_replace_view_sql(relation, sql)) }}
{% endmacro %}
