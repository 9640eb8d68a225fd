{#
  PostgreSQL cannot hash `is not distinct from`, and would compare every pair of rows. It can hash arrays,
  in which NULLs are equal. Each `case` gives its side the type common to both, and the planner folds it away.
  The last test tells a NULL from an empty array, for keys that are arrays themselves.
#}
{% macro postgres__get_merge_unique_key_match(source_unique_key, target_unique_key) -%}
  {%- if adapter.behavior.enable_truthy_nulls_equals_macro -%}
    array[case when true then {{ source_unique_key }} else {{ target_unique_key }} end]
      = array[case when false then {{ source_unique_key }} else {{ target_unique_key }} end]
    and ({{ source_unique_key }} is null) = ({{ target_unique_key }} is null)
  {%- else -%}
    {{ dbt.default__get_merge_unique_key_match(source_unique_key, target_unique_key) }}
  {%- endif -%}
{%- endmacro %}
