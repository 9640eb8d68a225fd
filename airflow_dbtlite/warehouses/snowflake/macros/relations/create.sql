{% macro snowflake__get_create_sql(relation, sql) %}
  {{ return((snowflake__get_create_dynamic_table_as_sql if relation.is_dynamic_table else dbt.default__get_create_sql)(relation, sql)) }}
{% endmacro %}

{% macro snowflake__create_table_as(temporary, relation, compiled_code, language='sql') -%}
{%- if language != 'sql' -%}
  {{ return(py_write_table(compiled_code, relation, temporary)) }}
{%- elif temporary -%}
  {{ return(_create_helper('temporary table', relation, compiled_code)) }}
{%- endif -%}
{%- do _refuse_iceberg() -%}
{%- do get_assert_columns_equivalent(compiled_code) if _has_contract() -%}
{%- set query = get_select_subquery(compiled_code) if _has_contract() else compiled_code -%}
{%- set keys = _cluster_keys() -%}
{{ config.get('sql_header') or '' }}
create or replace {{ 'transient ' if config.get('transient') is none or config.get('transient') }}table {{ relation.render() }}
{{- ' ' ~ get_table_columns_and_constraints() if _has_contract() }}{{ _access_clauses(copies_tags=true) }}{{ _change_tracking() }} as (
{%- if keys %}
select * from (
{{ query }}
) order by {{ keys }}
);
alter table {{ relation.render() }} cluster by ({{ keys }});
{%- if config.get('automatic_clustering') %}
alter table {{ relation.render() }} resume recluster;
{%- endif %}
{%- else %}
{{ query }}
);
{%- endif %}
{%- endmacro %}

{% macro snowflake__create_view_as(relation, sql) %}
  {{ return(snowflake__create_view_as_with_temp_flag(relation, sql)) }}
{% endmacro %}

{% macro snowflake__create_view_as_with_temp_flag(relation, sql, is_temporary=false) -%}
{%- if is_temporary -%}
  {{ return(_create_helper('temporary view', relation, sql)) }}
{%- endif -%}
{%- do get_assert_columns_equivalent(sql) if _has_contract() -%}
{{ config.get('sql_header') or '' }}
create or replace {{ 'secure ' if config.get('secure') }}view {{ relation.render() }}
{{- _view_column_comments(relation, sql) }}{{ _access_clauses() }} as (
{{ sql }}
);
{%- endmacro %}

{# Under a contract the new rows get the declared types too, or they would look like a change of schema. #}
{% macro _create_helper(kind, relation, sql) -%}
{%- do get_assert_columns_equivalent(sql) if _has_contract() -%}
{{ config.get('sql_header') or '' }}
create or replace {{ kind }} {{ relation.render() }} as (
{%- if _has_contract() %}
select {% for column in model['columns'].values() -%}
  {{ dbt.cast(_declared_name(column), adapter.declared_type(column['data_type'])) }} as {{ _declared_name(column) }}{{ ', ' if not loop.last }}
{%- endfor %}
from (
{{ sql }}
) as model_subq
{%- else %}
{{ sql }}
{%- endif %}
);
{%- endmacro %}

{% macro _cluster_keys() %}
  {{ return(_as_list(config.get('cluster_by')) | join(', ')) }}
{% endmacro %}

{% macro _change_tracking() %}
  {% set value = config.get('change_tracking') %}
  {% if value is not none and value | lower not in ('true', 'false') %}
    {% do exceptions.raise_compiler_error("change_tracking must be true or false, not '" ~ value ~ "'.") %}
  {% endif %}
  {{ return('' if value is none else '\nchange_tracking = ' ~ value | lower) }}
{% endmacro %}

{% macro _access_clauses(copies_grants=true, copies_tags=false) -%}
{%- if copies_grants and config.get('copy_grants') %}
copy grants
{%- endif %}
{%- if copies_tags and config.get('copy_tags') %}
copy tags
{%- endif %}
{%- if config.get('row_access_policy') %}
with row access policy {{ config.get('row_access_policy') }}
{%- endif %}
{%- if config.get('table_tag') %}
with tag ({{ config.get('table_tag') }})
{%- endif %}
{%- endmacro %}

{# `external_volume`, `partition_by` and Iceberg's other configs have no effect without one of these. #}
{% macro _refuse_iceberg() %}
  {% for name, native in [('table_format', 'default'), ('catalog_name', 'info_schema'), ('catalog', 'info_schema')] %}
    {% if (config.get(name) or native) | lower != native %}
      {% do exceptions.raise_compiler_error(
        '`' ~ name ~ ': ' ~ config.get(name) ~ '` is not supported, because Iceberg tables and catalogs are not. Remove it to build a Snowflake table.'
      ) %}
    {% endif %}
  {% endfor %}
{% endmacro %}
