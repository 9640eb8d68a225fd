{% macro postgres__get_incremental_microbatch_sql(arg_dict) %}
  {% if not arg_dict['unique_key'] %}
    {% do exceptions.raise_compiler_error('On PostgreSQL, the microbatch strategy merges each batch by its key. Set a unique_key.') %}
  {% endif %}
  {{ return(get_incremental_merge_sql(arg_dict)) }}
{% endmacro %}

{#
  Each table that a transaction makes holds locks until the commit, and their number is limited. So batches with
  the same columns share one helper. A rollback frees the locks of the empty table that shows a batch's columns.
#}
{% macro postgres___stage_held_batch(target_relation, sql, held) %}
  {% if adapter.is_overridden('create_table_as') or adapter.is_overridden('get_create_table_as_sql') %}
    {{ return(_stage_new_rows(target_relation, sql)) }}
  {% endif %}
  {% if 'table' in held %}
    {% set probe = make_temp_relation(target_relation, '__dbt_probe') %}
    {% call statement() -%}
      savepoint dbtlite_batch;
      {{ get_create_table_as_sql(true, probe, get_empty_subquery_sql(sql)) }}
    {%- endcall %}
    {% set columns = _stored_columns(probe) %}
    {% call statement() %}rollback to savepoint dbtlite_batch; release savepoint dbtlite_batch{% endcall %}
    {% call statement() -%}
      {% if columns == held['columns'] -%}
      truncate {{ held['table'].render() }};
      {{ config.get('sql_header') or '' }}
      insert into {{ held['table'].render() }} (
{{ get_select_subquery(sql) if _has_contract() else sql }}
      )
      {%- else %}drop table {{ held['table'].render() }}{% endif %}
    {%- endcall %}
    {% if columns == held['columns'] %}
      {{ return(held['table']) }}
    {% endif %}
  {% endif %}
  {% set new_rows = _stage_new_rows(target_relation, sql) %}
  {# A query that also writes cannot stand inside another. #}
  {% if 'table' in held or adapter.try_query(get_empty_subquery_sql(sql)) is not none %}
    {% do held.update(table=new_rows, columns=_stored_columns(new_rows)) %}
  {% endif %}
  {{ return(new_rows) }}
{% endmacro %}

{% macro _stored_columns(relation) %}
  {{ return(_catalog_rows(
    'select attname, atttypid, atttypmod, attcollation from pg_catalog.pg_attribute where attnum > 0 and attrelid = '
    ~ _table_oid(relation) ~ ' order by attnum'
  )) }}
{% endmacro %}
