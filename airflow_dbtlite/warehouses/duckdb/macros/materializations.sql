{# dbt-duckdb has its own of these three, so on DuckDB a project's `default` one does not replace them. #}
{% materialization table, adapter='duckdb', supported_languages=['sql', 'python'] %}
  {{ return(dbt.materialization_table_default()) }}
{% endmaterialization %}

{% materialization view, adapter='duckdb' %}
  {{ return(dbt.materialization_view_default()) }}
{% endmaterialization %}

{% materialization incremental, adapter='duckdb', supported_languages=['sql', 'python'] %}
  {{ return(dbt.materialization_incremental_default()) }}
{% endmaterialization %}
