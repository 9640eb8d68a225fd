{% macro snowflake__can_clone_table() %}
  {{ return(true) }}
{% endmacro %}

{% macro snowflake__create_or_replace_clone(this_relation, defer_relation) -%}
  create or replace {{ 'transient ' if config.get('transient') is none or config.get('transient') }}table {{ this_relation.render() }}
  clone {{ defer_relation.render() }}{{ ' copy grants' if config.get('copy_grants') }}
{%- endmacro %}
