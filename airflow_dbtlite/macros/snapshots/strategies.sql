{% macro strategy_dispatch(name) %}
  {{ return(adapter.get_snapshot_strategy_macro(context, name)) }}
{% endmacro %}

{% macro snapshot_timestamp_strategy(node, snapshotted_rel, current_rel, model_config, target_exists) %}
  {% set updated_at = config.get('updated_at') %}
  {% set valid_from = get_snapshot_table_column_names().dbt_valid_from %}
  {{ return(_snapshot_strategy(updated_at, snapshotted_rel ~ '.' ~ valid_from ~ ' < ' ~ current_rel ~ '.' ~ updated_at)) }}
{% endmacro %}

{% macro snapshot_check_strategy(node, snapshotted_rel, current_rel, model_config, target_exists) %}
  {% set column_added, checked = snapshot_check_all_get_existing_columns(node, target_exists, config.get('check_cols')) %}
  {% set differences = [] %}
  {% for column in checked %}
    {% set old, new = snapshotted_rel ~ '.' ~ column, current_rel ~ '.' ~ column %}
    {% do differences.append(old ~ ' != ' ~ new ~ ' or (' ~ old ~ ' is null) != (' ~ new ~ ' is null)') %}
  {% endfor %}
  {{ return(_snapshot_strategy(
    config.get('updated_at') or snapshot_get_time(),
    get_true_sql() if column_added or not checked else differences | join('\n      or ')
  )) }}
{% endmacro %}

{% macro _snapshot_strategy(updated_at, row_changed) %}
  {% set unique_key = config.get('unique_key') %}
  {% set hard_deletes = adapter.get_hard_deletes_behavior(config) %}
  {{ return({
    'unique_key': unique_key,
    'updated_at': updated_at,
    'row_changed': '(' ~ row_changed ~ ')',
    'scd_id': snapshot_hash_arguments(api.Relation.scd_args(unique_key, updated_at)),
    'invalidate_hard_deletes': hard_deletes == 'invalidate',
    'hard_deletes': hard_deletes,
  }) }}
{% endmacro %}

{% macro _check_snapshot_strategy(strategy) %}
  {% for key in ('unique_key', 'updated_at', 'row_changed', 'scd_id') if strategy is not mapping or key not in strategy %}
    {% do exceptions.raise_compiler_error(
      "The snapshot strategy '" ~ config.get('strategy') ~ "' gave no `" ~ key
      ~ "`. Make its macro return a mapping of unique_key, updated_at, row_changed and scd_id."
    ) %}
  {% endfor %}
{% endmacro %}

{# Returns whether a checked column is new to the table, and the quoted names of those that are not. #}
{% macro snapshot_check_all_get_existing_columns(node, target_exists, check_cols_config) %}
  {% if not target_exists %}
    {{ return((false, [])) }}
  {% endif %}
  {% if not check_cols_config or (check_cols_config is string and check_cols_config != 'all') %}
    {% do exceptions.raise_compiler_error("`check_cols` must be a list of columns, or 'all'.") %}
  {% endif %}
  {# The warehouse itself says how it spells each configured name. #}
  {% set wanted = '*' if check_cols_config == 'all' else check_cols_config | join(', ') %}
  {% set checked = get_columns_in_query('select ' ~ wanted ~ ' from (\n' ~ node['compiled_code'] ~ '\n) as subq') %}
  {% set table = adapter.get_relation(node['database'], node['schema'], node['alias']) %}
  {% set stored = get_list_of_column_names(adapter.get_columns_in_relation(table)) %}
  {% set exists = adapter.dispatch('snapshot_check_column_exists', 'dbt') %}
  {% set shared = [] %}
  {% for name in checked if exists(name, stored) %}
    {% do shared.append(adapter.quote(name)) %}
  {% endfor %}
  {{ return((shared | length < checked | length, shared)) }}
{% endmacro %}

{% macro default__snapshot_check_column_exists(column_name, existing_columns) %}
  {{ return(column_name in existing_columns) }}
{% endmacro %}

{% macro snapshot_hash_arguments(args) %}
  {{ return(adapter.dispatch('snapshot_hash_arguments', 'dbt')(args)) }}
{% endmacro %}

{% macro default__snapshot_hash_arguments(args) -%}
  md5({% for arg in args %}{{ " || '|' || " if not loop.first }}coalesce(cast({{ arg }} as varchar), ''){% endfor %})
{%- endmacro %}
