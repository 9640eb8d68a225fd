{# The session tags every query by itself. These are here for projects that tag in their own way. #}
{% macro set_query_tag() %}
  {{ return(adapter.dispatch('set_query_tag', 'dbt')()) }}
{% endmacro %}

{% macro snowflake__set_query_tag() %}
  {{ return(none) }}
{% endmacro %}

{% macro unset_query_tag(original_query_tag) %}
  {{ return(adapter.dispatch('unset_query_tag', 'dbt')(original_query_tag)) }}
{% endmacro %}

{% macro snowflake__unset_query_tag(original_query_tag) %}
  {{ return('') }}
{% endmacro %}

{% macro get_current_query_tag() %}
  {% set rows = _catalog_rows("show parameters like 'query_tag' in session") %}
  {{ return(rows[0][1] if rows else none) }}
{% endmacro %}

{% macro _tagged(materialize) %}
  {% set original_query_tag = set_query_tag() %}
  {% set built = materialize() %}
  {% do unset_query_tag(original_query_tag) %}
  {{ return(built) }}
{% endmacro %}

{% materialization view, adapter='snowflake' %}
  {{ return(_tagged(dbt.materialization_view_default)) }}
{% endmaterialization %}

{% materialization table, adapter='snowflake', supported_languages=['sql', 'python'] %}
  {% do _refuse_iceberg() %}
  {{ return(_tagged(dbt.materialization_table_default)) }}
{% endmaterialization %}

{% materialization incremental, adapter='snowflake', supported_languages=['sql', 'python'] %}
  {% do _refuse_iceberg() %}
  {% do dbt_snowflake_get_tmp_relation_type(config.get('incremental_strategy'), config.get('unique_key'), 'sql') %}
  {{ return(_tagged(dbt.materialization_incremental_default)) }}
{% endmaterialization %}

{# As under dbt, these only wrap the `default` one, which may be the project's. #}
{% materialization snapshot, adapter='snowflake' %}
  {% do _refuse_iceberg() %}
  {{ return(_tagged(materialization_snapshot_default)) }}
{% endmaterialization %}

{% materialization seed, adapter='snowflake' %}
  {{ return(_tagged(materialization_seed_default)) }}
{% endmaterialization %}

{% materialization test, adapter='snowflake' %}
  {{ return(_tagged(materialization_test_default)) }}
{% endmaterialization %}
