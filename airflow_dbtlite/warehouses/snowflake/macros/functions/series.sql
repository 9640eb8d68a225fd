{# seq8 alone may leave gaps. The numbers are floats, as under dbt. #}
{% macro snowflake__generate_series(upper_bound) %}
  select cast(row_number() over (order by seq8()) as float) as generated_number
  from table(generator(rowcount => {{ [upper_bound | int, 0] | max if upper_bound is number else upper_bound }}))
  order by generated_number
{% endmacro %}
