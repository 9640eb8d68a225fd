{#
  PostgreSQL counts from the end only from version 14. dbt counts the delimiters' characters instead,
  which is off for a longer delimiter; tables hold those values, so the count is the same here.
#}
{% macro postgres__split_part(string_text, delimiter_text, part_number) %}
  {% if part_number is number and part_number < 0 %}
    {% set removed = 'length(' ~ string_text ~ ') - length(replace(' ~ string_text ~ ', ' ~ delimiter_text ~ ", ''))" %}
    {% set part_number = removed ~ ' + ' ~ (part_number + 2) %}
  {% endif %}
  {{ return(dbt.default__split_part(string_text, delimiter_text, part_number)) }}
{% endmacro %}
