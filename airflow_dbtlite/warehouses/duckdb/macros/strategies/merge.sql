{# dbt-duckdb merges by name, so a column that the model no longer gives is left as it is. #}
{% macro duckdb__get_incremental_merge_sql(args_dict) %}
  {% set given = adapter.get_columns_in_relation(args_dict['temp_relation']) | map(attribute='name') | map('lower') | list %}
  {% set columns = [] %}
  {% for column in args_dict['dest_columns'] if column.name | lower in given %}
    {% do columns.append(column) %}
  {% endfor %}
  {{ return(dbt.default__get_incremental_merge_sql(dict(args_dict, dest_columns=columns))) }}
{% endmacro %}

{% macro duckdb__get_merge_sql(target, source, unique_key, dest_columns, incremental_predicates=none) %}
  {% for name in ('merge_clauses', 'merge_returning_columns') if config.get(name) %}
    {% do exceptions.raise_compiler_error(
      "The config '" ~ name ~ "' is not supported. Remove it, or write the merge as a custom strategy."
    ) %}
  {% endfor %}
  {{ return(_merge(
    target,
    source,
    config.get('merge_on_using_columns') or unique_key,
    dest_columns,
    incremental_predicates,
    update_if=config.get('merge_update_condition'),
    insert_if=config.get('merge_insert_condition'),
    expressions=config.get('merge_update_set_expressions') or {},
  )) }}
{% endmacro %}
