{% macro snowflake__list_schemas(database) %}
  {{ return(run_query('select schema_name as "name" from ' ~ api.Relation.create(database or target.database).information_schema('schemata'))) }}
{% endmacro %}

{% macro snowflake__check_schema_exists(information_schema, schema) %}
  {{ return(run_query('select count(*) from ' ~ information_schema ~ '.schemata where upper(schema_name) = upper(' ~ _quote_text(schema) ~ ')')) }}
{% endmacro %}

{# `show` gives at most 10,000 rows, in order of name. #}
{% macro snowflake__list_relations_without_caching(schema_relation, max_iter=10000, max_results_per_iter=10000) %}
  {% set schema = schema_relation if schema_relation is string else schema_relation.without_identifier().render() %}
  {% set pages = [] %}
  {% for _ in range(max_iter) %}
    {% set after = ' from ' ~ _quote_text(pages[-1].rows[-1]['name']) if pages else '' %}
    {% set page = run_query('show objects in schema ' ~ schema ~ ' limit ' ~ max_results_per_iter ~ after) %}
    {% if page is none %}
      {{ return(none) }}
    {% endif %}
    {# Pages merge only if their columns have the same types, which those that may be all NULL do not. #}
    {% set kept = ['database_name', 'schema_name', 'name', 'kind', 'is_dynamic', 'is_iceberg'] | select('in', page.column_names) | list %}
    {% do pages.append(page.select(kept)) if page.rows or not pages %}
    {% if page.rows | length < max_results_per_iter %}
      {{ return(page.merge(pages)) }}
    {% endif %}
  {% endfor %}
  {% do exceptions.raise_compiler_error(schema ~ ' has more relations than ' ~ max_iter ~ ' pages list. Raise max_iter.') %}
{% endmacro %}

{% macro snowflake___relation_rows(schema_relation) %}
  {% set rows = [] %}
  {% for row in adapter.unless_missing(list_relations_without_caching, schema_relation) %}
    {% set kind = 'dynamic_table' if row.get('is_dynamic') == 'Y' else row['kind'] | lower %}
    {% do rows.append((row['database_name'], row['name'], row['schema_name'], kind if kind in ('table', 'view', 'dynamic_table') else 'external')) %}
  {% endfor %}
  {{ return(rows) }}
{% endmacro %}

{# The row that `show` has for a relation that was looked up. `like` ignores case and has wildcards. #}
{% macro _shown(kinds, relation) %}
  {% set pattern = _quote_text(relation.identifier | replace('\\', '_')) %}
  {% for row in run_query('show ' ~ kinds ~ ' like ' ~ pattern ~ ' in schema ' ~ relation.without_identifier()) if row['name'] == relation.identifier %}
    {{ return(row) }}
  {% endfor %}
  {% do exceptions.raise_compiler_error('`show ' ~ kinds ~ '` does not list ' ~ relation ~ '. Check that the role may monitor it.') %}
{% endmacro %}
