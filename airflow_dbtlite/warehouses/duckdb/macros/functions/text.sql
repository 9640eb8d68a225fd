{# Under dbt, a part that does not exist is null here, where split_part would give ''. #}
{% macro duckdb__split_part(string_text, delimiter_text, part_number) %}
  list_extract(string_split({{ string_text }}, {{ delimiter_text }}), {{ part_number }})
{% endmacro %}
