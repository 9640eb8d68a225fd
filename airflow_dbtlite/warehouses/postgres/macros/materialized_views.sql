{% macro postgres__get_create_materialized_view_as_sql(relation, sql) -%}
{{ _create_as('materialized view', relation, sql) }}
{%- for index_dict in _configured_indexes() %}
{{ get_create_index_sql(relation, index_dict) }};
{%- endfor %}
{%- endmacro %}

{% macro postgres__get_replace_materialized_view_sql(relation, sql) %}
  {{ return(_build_and_swap_sql(relation, relation, sql)) }}
{% endmacro %}

{% macro postgres__get_rename_materialized_view_sql(relation, new_name) -%}
  alter materialized view {{ relation.render() }} rename to {{ new_name }}
{%- endmacro %}

{% macro postgres__drop_materialized_view(relation) %}
  {{ return(dbt.default__drop_materialized_view(relation)) }}
{% endmacro %}

{% macro postgres__refresh_materialized_view(relation) -%}
  refresh materialized view {{ relation.render() }}
{%- endmacro %}

{% macro postgres__describe_materialized_view(relation) %}
  {{ return({'indexes': run_query(get_show_indexes_sql(relation))}) }}
{% endmacro %}

{% macro postgres__get_materialized_view_configuration_changes(existing_relation, new_config) %}
  {% set built = postgres__describe_materialized_view(existing_relation)['indexes'] %}
  {% set kept, changes = [], [] %}
  {% for index_dict in _configured_indexes() %}
    {% for row in built if adapter.parse_index(index_dict).is_built_as(row) %}
      {% do kept.append(row['name']) %}
    {% else %}
      {% do changes.append({'action': 'create', 'context': index_dict}) %}
    {% endfor %}
  {% endfor %}
  {% for row in built if row['name'] not in kept %}
    {% do changes.insert(0, {'action': 'drop', 'context': {'name': row['name']}}) %}
  {% endfor %}
  {{ return({'indexes': changes, 'requires_full_refresh': false} if changes else none) }}
{% endmacro %}

{% macro postgres__get_alter_materialized_view_as_sql(relation, configuration_changes, sql, existing_relation, backup_relation, intermediate_relation) %}
  {{ return(postgres__update_indexes_on_materialized_view(relation, configuration_changes.indexes)) }}
{% endmacro %}

{% macro postgres__update_indexes_on_materialized_view(relation, index_changes) -%}
  {%- for change in index_changes %}
{{ get_drop_index_sql(relation, change.context.name) if change.action == 'drop' else get_create_index_sql(relation, change.context) }}{{ ';' if not loop.last }}
  {%- endfor %}
{%- endmacro %}
