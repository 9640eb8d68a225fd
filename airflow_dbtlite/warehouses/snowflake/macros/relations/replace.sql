{#
  `create or replace` is atomic, but replaces only a relation of its own kind. Any other
  is dropped once the new one stands under a helper name, so a query that fails costs nothing.
#}
{% macro snowflake___build_relation(existing_relation, target_relation, sql, statement_name) %}
  {% if config.get('__dbt_internal_staged_batch') %}
    {% if config.get('__dbt_internal_staged_batch') > 1 %}
      {% do exceptions.raise_compiler_error('The earlier batches in ' ~ target_relation ~ ' were not found, so the build stops.') %}
    {% endif %}
    {% call statement(statement_name) %}{{ get_create_table_as_sql(true, target_relation, sql) }}{% endcall %}
  {% elif adapter.wap_is_pending() %}
    {% do adapter.run_sql_header() %}
    {% set candidate = make_temp_relation(target_relation, '__dbt_wap') %}
    {% call statement(statement_name) %}{{ _create_helper('temporary ' ~ _kind_of(candidate), candidate, sql) }}{% endcall %}
    {% call adapter.wap_stand_in(candidate) %}
      {% do _build_relation(existing_relation, target_relation, sql if candidate.is_view else 'select * from ' ~ candidate.render()) %}
    {% endcall %}
  {% elif existing_relation is none %}
    {% set text = get_create_sql(target_relation, sql) %}
    {% set is_from_hook = pre_hooks and load_cached_relation(target_relation) is not none %}
    {% call statement(statement_name) %}{{ text if is_from_hook else _without_replace(text, target_relation) }}{% endcall %}
  {% elif not existing_relation.can_be_replaced %}
    {% do exceptions.raise_compiler_error(
      existing_relation ~ ' is not a table, view or dynamic table, so it is left alone. Drop it, or set another `alias`.'
    ) %}
  {% elif existing_relation.type == target_relation.type and not existing_relation.is_iceberg_format %}
    {% call statement(statement_name) %}{{ get_replace_sql(existing_relation, target_relation, sql) }}{% endcall %}
  {% else %}
    {% set built = make_intermediate_relation(target_relation, '__dbt_tmp' ~ _moment()) %}
    {% call statement(statement_name) %}{{ get_create_sql(built, sql) }}{% endcall %}
    {% do adapter.drop_relation(existing_relation) %}
    {% do adapter.rename_relation(built, target_relation) %}
  {% endif %}
{% endmacro %}

{# If the look-up missed a relation, this fails where `or replace` would lose its history. There is nothing to copy from. #}
{% macro _without_replace(text, relation) %}
  {% set re = modules.re %}
  {% set found = re.search('(?is)\\bcreate\\s+or\\s+replace(\\s+(?:\\w+\\s+){1,3}' ~ re.escape(relation.render()) ~ '.*?\\sas\\s*\\()', text) %}
  {% if not found %}
    {{ return(text) }}
  {% endif %}
  {{ return(text[:found.start()] ~ 'create' ~ re.sub('(?im)^\\s*copy (grants|tags)\\b', '', found.group(1)) ~ text[found.end():]) }}
{% endmacro %}

{% macro snowflake__get_replace_sql(existing_relation, target_relation, sql) %}
  {% if existing_relation.is_dynamic_table and target_relation.is_dynamic_table %}
    {{ return(snowflake__get_replace_dynamic_table_sql(target_relation, sql)) }}
  {% endif %}
  {{ return(dbt.default__get_replace_sql(existing_relation, target_relation, sql)) }}
{% endmacro %}

{% macro snowflake__get_replace_table_sql(relation, sql) %}
  {{ return(get_create_table_as_sql(false, relation, sql)) }}
{% endmacro %}

{% macro snowflake__get_replace_view_sql(relation, sql) %}
  {{ return(get_create_view_as_sql(relation, sql)) }}
{% endmacro %}

{# A session need not have a current schema, so even a temporary relation has a full name. #}
{% macro snowflake__make_temp_relation(base_relation, suffix='__dbt_tmp') %}
  {% set brings_quotes = base_relation.identifier.startswith('"') and not base_relation.quote_policy.identifier %}
  {{ return(base_relation.replace_path(identifier=base_relation.identifier[:-1] ~ suffix ~ '"') if brings_quotes else base_relation.with_suffix(suffix)) }}
{% endmacro %}

{% macro snowflake__make_intermediate_relation(base_relation, suffix='__dbt_tmp') %}
  {{ return(dbt.snowflake__make_temp_relation(base_relation, suffix)) }}
{% endmacro %}

{% macro _kind_of(relation) %}
  {{ return('dynamic table' if relation.is_dynamic_table else 'view' if relation.is_view else 'table') }}
{% endmacro %}

{% macro snowflake__rename_relation(from_relation, to_relation) %}
  {% call statement('rename_relation') %}{{ get_rename_sql(from_relation, to_relation) }}{% endcall %}
{% endmacro %}

{# A bare new name would move the relation into the session's current schema. #}
{% macro snowflake__get_rename_sql(relation, new_name) -%}
  {%- set is_bare = new_name is string and modules.re.fullmatch('[^."]+|"(?:[^"]|"")+"', new_name) -%}
  alter {{ _kind_of(relation) }} {{ relation.render() }} rename to {{ relation.without_identifier() ~ '.' if is_bare and relation.schema }}{{ new_name }}
{%- endmacro %}

{% macro snowflake__get_rename_table_sql(relation, new_name) %}
  {{ return(dbt.snowflake__get_rename_sql(relation, new_name)) }}
{% endmacro %}

{% macro snowflake__get_rename_view_sql(relation, new_name) %}
  {{ return(dbt.snowflake__get_rename_sql(relation, new_name)) }}
{% endmacro %}

{% macro snowflake__get_drop_sql(relation) %}
  {{ return((snowflake__get_drop_dynamic_table_sql if relation.is_dynamic_table else dbt.default__get_drop_sql)(relation)) }}
{% endmacro %}

{% macro snowflake__get_drop_dynamic_table_sql(relation) -%}
  drop dynamic table if exists {{ relation.render() }}
{%- endmacro %}

{% macro snowflake__drop_view(relation) -%}
  drop view if exists {{ relation.render() }}
{%- endmacro %}
