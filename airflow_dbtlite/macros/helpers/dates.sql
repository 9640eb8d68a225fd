{% macro convert_datetime(date_str, date_fmt) %}
  {% set problem = "'" ~ date_str ~ "' is not a date in the format '" ~ date_fmt ~ "'." %}
  {{ return(try_or_compiler_error(problem, modules.datetime.datetime.strptime, date_str | trim, date_fmt)) }}
{% endmacro %}

{% macro dates_in_range(start_date_str, end_date_str=none, in_fmt='%Y%m%d', out_fmt='%Y%m%d') %}
  {% set first = convert_datetime(start_date_str, in_fmt) %}
  {% set last = first if end_date_str is none else convert_datetime(end_date_str, in_fmt) %}
  {% if last < first %}
    {% do exceptions.raise_compiler_error(
      'The range starts on ' ~ start_date_str ~ ', after its end on ' ~ end_date_str ~ '. Swap the two.'
    ) %}
  {% endif %}
  {% set days = [] %}
  {% for offset in range((last - first).days + 1) %}
    {% set day = first + modules.datetime.timedelta(days=offset) %}
    {% do days.append(day.strftime(out_fmt) if out_fmt else day) %}
  {% endfor %}
  {{ return(days) }}
{% endmacro %}

{% macro partition_range(raw_partition_date, date_fmt='%Y%m%d') %}
  {% set ends = (raw_partition_date | string).split(',') %}
  {% if ends | length > 2 %}
    {% do exceptions.raise_compiler_error(
      "'" ~ raw_partition_date ~ "' is not a range. Give one date, or two with a comma between them."
    ) %}
  {% endif %}
  {{ return(dates_in_range(ends[0], ends[-1], date_fmt)) }}
{% endmacro %}

{% macro py_current_timestring() %}
  {{ return(modules.datetime.datetime.now().strftime('%Y%m%d%H%M%S%f')) }}
{% endmacro %}
