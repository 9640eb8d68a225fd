{% macro duckdb__date(year, month, day) -%}
  make_date({{ year }}, {{ month }}, {{ day }})
{%- endmacro %}

{% macro duckdb__dateadd(datepart, interval, from_date_or_timestamp) %}
  ({{ from_date_or_timestamp }} + interval 1 {{ datepart }} * cast({{ interval }} as bigint))
{%- endmacro %}

{% macro duckdb__datediff(first_date, second_date, datepart) %}
  {%- set moments = '(' ~ first_date ~ ')::timestamp, (' ~ second_date ~ ')::timestamp' %}
  {%- if datepart == 'week' %}
  (date_diff('day', {{ moments }}) // 7 + {{ _part_week(first_date, second_date) }})
  {%- else %}
  date_diff('{{ datepart }}', {{ moments }})
  {%- endif %}
{% endmacro %}
