{% macro generate_database_name(custom_database_name=none, node=none) %}
  {{ return(adapter.dispatch('generate_database_name', 'dbt')(custom_database_name, node)) }}
{% endmacro %}

{% macro default__generate_database_name(custom_database_name=none, node=none) %}
  {{ return(target.database if custom_database_name is none else custom_database_name) }}
{% endmacro %}

{% macro generate_schema_name(custom_schema_name=none, node=none) %}
  {{ return(adapter.dispatch('generate_schema_name', 'dbt')(custom_schema_name, node)) }}
{% endmacro %}

{% macro default__generate_schema_name(custom_schema_name=none, node=none) %}
  {{ return(target.schema if custom_schema_name is none else target.schema ~ '_' ~ custom_schema_name | trim) }}
{% endmacro %}

{% macro generate_schema_name_for_env(custom_schema_name, node) %}
  {% set is_custom = target.name == 'prod' and custom_schema_name is not none %}
  {{ return(custom_schema_name | trim if is_custom else target.schema) }}
{% endmacro %}

{% macro generate_alias_name(custom_alias_name=none, node=none) %}
  {{ return(adapter.dispatch('generate_alias_name', 'dbt')(custom_alias_name, node)) }}
{% endmacro %}

{% macro default__generate_alias_name(custom_alias_name=none, node=none) %}
  {% if custom_alias_name %}
    {{ return(custom_alias_name | trim) }}
  {% endif %}
  {{ return(node.name ~ '_v' ~ node.version | replace('.', '_') if node.version else node.name) }}
{% endmacro %}

{% macro generate_latest_version_pointer_alias(custom_alias_name=none, node=none) %}
  {{ return(adapter.dispatch('generate_latest_version_pointer_alias', 'dbt')(custom_alias_name, node)) }}
{% endmacro %}

{% macro default__generate_latest_version_pointer_alias(custom_alias_name=none, node=none) %}
  {{ return(custom_alias_name or node.name) }}
{% endmacro %}
