{# A view saves writing the new rows twice, but would give other rows to each statement that reads it. #}
{% macro dbt_snowflake_get_tmp_relation_type(strategy, unique_key, language) %}
  {% set chosen = config.get('tmp_relation_type') %}
  {% set deletes = strategy in ('delete+insert', 'microbatch') %}
  {% if chosen and chosen not in ('view', 'table', 'transient') %}
    {% do exceptions.raise_compiler_error("tmp_relation_type must be view, table or transient, not '" ~ chosen ~ "'.") %}
  {% elif chosen == 'view' and deletes and unique_key %}
    {% do exceptions.raise_compiler_error(
      'The strategy ' ~ strategy ~ ' with a unique_key needs the new rows to stay the same. Set tmp_relation_type to table or transient.'
    ) %}
  {% endif %}
  {% set reads_once = (strategy or 'default') in ('default', 'merge', 'append', 'insert_overwrite') or (deletes and not unique_key) %}
  {{ return(chosen or ('view' if reads_once else 'table')) }}
{% endmacro %}

{% macro resolve_incremental_tmp_relation(tmp_relation) %}
  {{ return(adapter.dispatch('resolve_incremental_tmp_relation', 'dbt')(tmp_relation)) }}
{% endmacro %}

{% macro snowflake__resolve_incremental_tmp_relation(tmp_relation) %}
  {{ return(tmp_relation) }}
{% endmacro %}

{% macro snowflake___stage_new_rows(target_relation, sql) %}
  {% set kind = dbt_snowflake_get_tmp_relation_type(config.get('incremental_strategy'), config.get('unique_key'), 'sql') %}
  {# The rows that were tested are the ones to publish, so each batch keeps its own until then. #}
  {% set kind = 'table' if adapter.wap_is_pending() else kind %}
  {# Other sessions see a transient table, so overlapping runs must not share its name. #}
  {% set named = make_temp_relation(target_relation, '__dbt_tmp' ~ (_moment() if kind == 'transient' or adapter.wap_is_pending() else '')) %}
  {% set new_rows = resolve_incremental_tmp_relation(named.incorporate(type='view' if kind == 'view' else 'table')) %}
  {% call statement() %}
    {%- if kind == 'view' %}{{ snowflake__create_view_as_with_temp_flag(new_rows, sql, true) }}
    {%- elif kind == 'table' %}{{ get_create_table_as_sql(true, new_rows, sql) }}
    {%- else %}{{ _create_helper('transient table', new_rows, sql) }}{% endif -%}
  {% endcall %}
  {{ return(new_rows) }}
{% endmacro %}
