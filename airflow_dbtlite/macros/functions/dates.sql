{% macro date(year, month, day) %}
  {{ return(adapter.dispatch('date', 'dbt')(year, month, day)) }}
{% endmacro %}

{% macro default__date(year, month, day) -%}
  cast('{{ modules.datetime.date(year, month, day).isoformat() }}' as date)
{%- endmacro %}

{% macro date_trunc(datepart, date) %}
  {{ return(adapter.dispatch('date_trunc', 'dbt')(datepart, date)) }}
{% endmacro %}

{% macro default__date_trunc(datepart, date) -%}
  date_trunc('{{ datepart }}', {{ date }})
{%- endmacro %}

{% macro dateadd(datepart, interval, from_date_or_timestamp) %}
  {{ return(adapter.dispatch('dateadd', 'dbt')(datepart, interval, from_date_or_timestamp)) }}
{% endmacro %}

{# The sum has no brackets under dbt, and brackets would change the value of `x - dateadd(...)`. #}
{% macro default__dateadd(datepart, interval, from_date_or_timestamp) %}
  {%- set step = '3 month' if datepart | lower == 'quarter' else '1 ' ~ datepart %}
  {{ from_date_or_timestamp }} + (({{ interval }}) * interval '{{ step }}')
{% endmacro %}

{% macro datediff(first_date, second_date, datepart) %}
  {{ return(adapter.dispatch('datediff', 'dbt')(first_date, second_date, datepart)) }}
{% endmacro %}

{% macro default__datediff(first_date, second_date, datepart) %}
  datediff('{{ datepart }}', {{ first_date }}, {{ second_date }})
{%- endmacro %}

{#
  What to add to the whole weeks between two moments to count the Sundays between them. Going back
  to the same weekday counts one too many under dbt; tables hold those values, so it does here too.
#}
{% macro _part_week(first_date, second_date) -%}
  cast(extract(dow from ({{ first_date }})::timestamp) > extract(dow from ({{ second_date }})::timestamp) as integer)
  - cast({{ first_date }} > {{ second_date }} as integer)
{%- endmacro %}

{% macro last_day(date, datepart) %}
  {{ return(adapter.dispatch('last_day', 'dbt')(date, datepart)) }}
{% endmacro %}

{% macro default__last_day(date, datepart) -%}
  {{ dbt.default_last_day(date, datepart) }}
{%- endmacro %}

{% macro default_last_day(date, datepart) -%}
  {%- set unit, count = ('month', 3) if datepart | lower == 'quarter' else (datepart, 1) -%}
  {%- set next_start = dbt.dateadd(unit, count | string, dbt.date_trunc(datepart, date)) -%}
  cast({{ dbt.dateadd('day', '-1', next_start) }} as date)
{%- endmacro %}
