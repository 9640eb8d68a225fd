{# Counts the boundaries crossed. Days and weeks are integers and the rest double precision, as under dbt. #}
{% macro postgres__datediff(first_date, second_date, datepart) %}
  {%- set part = datepart | lower %}
  {%- set per_year = {'year': 1, 'quarter': 4, 'month': 12} %}
  {%- set per_second = {'hour': '/ 3600', 'minute': '/ 60', 'second': '', 'millisecond': '* 1000', 'microsecond': '* 1000000'} %}
  {%- set days = '((' ~ second_date ~ ')::date - (' ~ first_date ~ ')::date)' %}
  {%- if part == 'day' %}
  {{ days }}
  {%- elif part == 'week' %}
  ({{ days }} / 7 + {{ _part_week(first_date, second_date) }})
  {%- elif part in per_year %}
  ({{ _calendar_number(second_date, part, per_year[part]) }} - {{ _calendar_number(first_date, part, per_year[part]) }})
  {%- elif part in per_second %}
  cast(round(extract(epoch from
    date_trunc('{{ part }}', ({{ second_date }})::timestamp) - date_trunc('{{ part }}', ({{ first_date }})::timestamp)
  ) {{ per_second[part] }}) as double precision)
  {%- else %}
    {%- do exceptions.raise_compiler_error(
      "datediff has no date part '" ~ datepart ~ "'. Use one of " ~ (per_year | list + ['week', 'day'] + per_second | list) | join(', ') ~ '.'
    ) %}
  {%- endif %}
{% endmacro %}

{% macro _calendar_number(moment, part, per_year) -%}
  (date_part('year', ({{ moment }})::date)
  {%- if per_year > 1 %} * {{ per_year }} + date_part('{{ part }}', ({{ moment }})::date){% endif %})
{%- endmacro %}
