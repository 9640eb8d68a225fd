{# A project shares its grants with other targets, so as under dbt this is no error, even with --warn-error. #}
{% macro duckdb__apply_grants(relation, grant_config, should_revoke=true) %}
  {% if grant_config %}
    {% do log('DuckDB has no roles, so the grants of ' ~ relation.render() ~ ' are not applied.', info=true) %}
  {% endif %}
  {{ return('') }}
{% endmacro %}
