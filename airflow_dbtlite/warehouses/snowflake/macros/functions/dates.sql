{# The format keeps the session's DATE_INPUT_FORMAT out of it. #}
{% macro snowflake__date(year, month, day) -%}
  to_date('{{ modules.datetime.date(year, month, day).isoformat() }}', 'YYYY-MM-DD')
{%- endmacro %}

{% macro snowflake__dateadd(datepart, interval, from_date_or_timestamp) %}
  dateadd({{ datepart }}, {{ interval }}, {{ from_date_or_timestamp }})
{% endmacro %}

{% macro snowflake__datediff(first_date, second_date, datepart) %}
  datediff({{ datepart }}, {{ first_date }}, {{ second_date }})
{%- endmacro %}
