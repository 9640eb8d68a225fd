{% macro incremental_validate_on_schema_change(on_schema_change, default='ignore') %}
  {% set modes = ['ignore', 'fail', 'append_new_columns', 'sync_all_columns'] %}
  {% if on_schema_change and on_schema_change not in modes %}
    {% do log(
      "on_schema_change is '" ~ on_schema_change ~ "', so '" ~ default ~ "' applies. Use one of " ~ modes | join(', ') ~ '.', info=true
    ) %}
  {% endif %}
  {{ return(on_schema_change if on_schema_change in modes else default) }}
{% endmacro %}

{# Returns the columns to write, or nothing when they are the table's own. #}
{% macro process_schema_changes(on_schema_change, source_relation, target_relation) %}
  {{ return(adapter.dispatch('process_schema_changes', 'dbt')(on_schema_change, source_relation, target_relation)) }}
{% endmacro %}

{% macro default__process_schema_changes(on_schema_change, source_relation, target_relation) %}
  {% if on_schema_change == 'ignore' %}
    {{ return({}) }}
  {% endif %}
  {% set changes = check_for_schema_changes(source_relation, target_relation) %}
  {% if changes['schema_changed'] and on_schema_change == 'fail' %}
    {% do exceptions.raise_compiler_error(
      "The model's columns are out of sync with " ~ target_relation ~ ", and on_schema_change is 'fail'. "
      ~ _describe_schema_changes(changes)
      ~ " Run with --full-refresh, alter the table, or set on_schema_change to 'append_new_columns' or 'sync_all_columns'."
    ) %}
  {% elif changes['schema_changed'] %}
    {% do sync_column_schemas(on_schema_change, target_relation, dict(changes, source_relation=source_relation)) %}
  {% endif %}
  {{ return(changes['source_columns']) }}
{% endmacro %}

{% macro check_for_schema_changes(source_relation, target_relation) %}
  {{ return(adapter.dispatch('check_for_schema_changes', 'dbt')(source_relation, target_relation)) }}
{% endmacro %}

{% macro default__check_for_schema_changes(source_relation, target_relation) %}
  {{ return(_schema_changes(adapter.get_columns_in_relation(source_relation), adapter.get_columns_in_relation(target_relation))) }}
{% endmacro %}

{% macro _schema_changes(source_columns, target_columns) %}
  {% set added = diff_columns(source_columns, target_columns) %}
  {% set removed = diff_columns(target_columns, source_columns) %}
  {% set retyped = diff_column_data_types(source_columns, target_columns) %}
  {{ return({
    'schema_changed': true if added or removed or retyped else false,
    'source_not_in_target': added,
    'target_not_in_source': removed,
    'source_columns': source_columns,
    'target_columns': target_columns,
    'new_target_types': retyped,
  }) }}
{% endmacro %}

{% macro diff_column_data_types(source_columns, target_columns) %}
  {{ return(adapter.dispatch('diff_column_data_types', 'dbt')(source_columns, target_columns)) }}
{% endmacro %}

{# A string column that already holds the new strings has not changed. #}
{% macro default__diff_column_data_types(source_columns, target_columns) %}
  {% set retyped = [] %}
  {% set stored = _by_name(target_columns) %}
  {% for new in source_columns if new.name in stored and stored[new.name].data_type != new.data_type %}
    {% set old = stored[new.name] %}
    {% set is_unlimited = old.is_string() and not old.char_size %}
    {% if not (new.can_expand_to(old) or (is_unlimited and old.can_expand_to(new))) %}
      {% do retyped.append({'column_name': old.name, 'new_type': new.expanded_data_type}) %}
    {% endif %}
  {% endfor %}
  {{ return(retyped) }}
{% endmacro %}

{% macro sync_column_schemas(on_schema_change, target_relation, schema_changes_dict) %}
  {{ return(adapter.dispatch('sync_column_schemas', 'dbt')(on_schema_change, target_relation, schema_changes_dict)) }}
{% endmacro %}

{% macro default__sync_column_schemas(on_schema_change, target_relation, schema_changes_dict) %}
  {% set syncs = on_schema_change == 'sync_all_columns' %}
  {% set added = schema_changes_dict['source_not_in_target'] if syncs or on_schema_change == 'append_new_columns' else [] %}
  {% set removed = schema_changes_dict['target_not_in_source'] if syncs else [] %}
  {% set retyped = _lossless_changes(target_relation, schema_changes_dict) if syncs else [] %}
  {% if removed or retyped %}
    {% call _keeping_views(target_relation, retyped | map(attribute='column_name') | list) %}
      {% do alter_relation_add_remove_columns(target_relation, added, removed) if added or removed %}
      {% do _alter_column_types(target_relation, retyped) if retyped %}
    {% endcall %}
  {% elif added %}
    {% do alter_relation_add_remove_columns(target_relation, added, removed) %}
  {% endif %}
{% endmacro %}

{% macro _describe_schema_changes(changes) %}
  {% set sentences = [] %}
  {% for label, names in [
    ('New', get_list_of_column_names(changes['source_not_in_target'])),
    ('Missing', get_list_of_column_names(changes['target_not_in_source'])),
    ('Of another type', changes['new_target_types'] | map(attribute='column_name') | list),
  ] if names %}
    {% do sentences.append(label ~ ': ' ~ get_quoted_csv(names) ~ '.') %}
  {% endfor %}
  {{ return(sentences | join(' ')) }}
{% endmacro %}

{% macro _report_lost_index(name, relation) %}
  {% do log('The index ' ~ name ~ ' is dropped with the column of ' ~ relation ~ ' that it covers.', info=true) %}
{% endmacro %}
