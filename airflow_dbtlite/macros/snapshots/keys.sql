{% macro _unique_key_names(unique_key) %}
  {% if unique_key is string %}
    {{ return(['dbt_unique_key']) }}
  {% endif %}
  {% set names = [] %}
  {% for _ in unique_key %}
    {% do names.append('dbt_unique_key_' ~ loop.index) %}
  {% endfor %}
  {{ return(names) }}
{% endmacro %}

{% macro unique_key_fields(unique_key) -%}
  {%- for name in _unique_key_names(unique_key) -%}
    {{ unique_key if unique_key is string else unique_key[loop.index0] }} as {{ name }}{{ ', ' if not loop.last }}
  {%- endfor -%}
{%- endmacro %}

{# As in dbt, NULLs can match only in a list of keys. #}
{% macro unique_key_join_on(unique_key, identifier, from_identifier) -%}
  {%- for name in _unique_key_names(unique_key) -%}
    {%- set left, right = identifier ~ '.' ~ name, from_identifier ~ '.' ~ name -%}
    {{ left ~ ' = ' ~ right if unique_key is string else get_merge_unique_key_match(left, right) | trim }}{{ ' and ' if not loop.last }}
  {%- endfor -%}
{%- endmacro %}

{% macro unique_key_is_null(unique_key, identifier) -%}
  {{ identifier }}.{{ _unique_key_names(unique_key)[0] }} is null
{%- endmacro %}

{% macro unique_key_is_not_null(unique_key, identifier) -%}
  {{ identifier }}.{{ _unique_key_names(unique_key)[0] }} is not null
{%- endmacro %}
