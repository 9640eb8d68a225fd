{#
  The one place where a relation is replaced by another. The caller's block puts the new one under the
  old one's name: `built`, if it exists already. It all happens in the build's transaction,
  so a failure brings the old one back.
#}
{% macro _replacing(existing_relation, built=none) %}
  {% set create = caller %}
  {% if existing_relation is none %}
    {% do create() %}
  {% else %}
    {% do adapter.replace_relation(existing_relation, create, built, **_view_policy()) %}
  {% endif %}
{% endmacro %}

{# The caller's block may drop or retype the relation's columns, and the views that read it stay. #}
{% macro _keeping_views(relation, retyped_columns=[]) %}
  {% do adapter.keep_views(relation, caller, retyped_columns, **_view_policy()) %}
{% endmacro %}

{% macro _view_policy() %}
  {% set choice = config.get('on_broken_view') or config.meta_get('on_broken_view') or 'fail' %}
  {% if choice not in ('fail', 'drop') %}
    {% do exceptions.raise_compiler_error("on_broken_view must be 'fail' or 'drop', not '" ~ choice ~ "'.") %}
  {% endif %}
  {{ return({'drop': choice == 'drop', 'granted': (config.get('grants') or {}) != {}}) }}
{% endmacro %}

{# A killed run of dbt leaves these. Views may still read the backup, and then it stays. #}
{% macro _drop_leftovers(relation) %}
  {% for helper in (make_intermediate_relation(relation), make_backup_relation(relation, relation.type)) %}
    {% set leftover = load_relation(helper) %}
    {% if leftover is not none and not adapter.holds_views(leftover) %}
      {% do adapter.drop_relation(leftover) %}
    {% endif %}
  {% endfor %}
{% endmacro %}

{# Readers keep the old relation while the query runs, because the new one is built under another name. #}
{% macro _build_relation(existing_relation, target_relation, sql, statement_name='main') %}
  {{ return(adapter.dispatch('_build_relation', 'dbt')(existing_relation, target_relation, sql, statement_name)) }}
{% endmacro %}

{% macro default___build_relation(existing_relation, target_relation, sql, statement_name) %}
  {% do _drop_leftovers(target_relation) %}
  {% if existing_relation is none %}
    {% call statement(statement_name) %}{{ get_create_sql(target_relation, sql) }}{% endcall %}
  {% else %}
    {% set built = make_intermediate_relation(target_relation, '__dbt_tmp' ~ _moment()) %}
    {% call statement(statement_name) %}{{ get_create_sql(built, sql) }}{% endcall %}
    {% call _replacing(existing_relation, built) %}
      {% do adapter.rename_relation(built, target_relation) %}
    {% endcall %}
  {% endif %}
{% endmacro %}

{% macro rename_relation(from_relation, to_relation) %}
  {{ return(adapter.dispatch('rename_relation', 'dbt')(from_relation, to_relation)) }}
{% endmacro %}

{% macro default__rename_relation(from_relation, to_relation) %}
  {% call statement('rename_relation') -%}
    alter table {{ from_relation.render() }} rename to {{ adapter.quote_as_configured(to_relation.identifier, 'identifier') }}
  {%- endcall %}
{% endmacro %}
