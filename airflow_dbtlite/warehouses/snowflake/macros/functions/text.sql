{# As under dbt, none of a null text is '' here, and not null. #}
{% macro snowflake__right(string_text, length_expression) %}
  case when {{ length_expression }} = 0 then '' else right({{ string_text }}, {{ length_expression }}) end
{%- endmacro %}

{# As under dbt, a backslash is left for Snowflake to read as an escape. #}
{% macro snowflake__escape_single_quotes(expression) -%}
  {{ expression | replace("'", "\\'") }}
{%- endmacro %}

{% macro snowflake___quote_text(text) %}
  {{ return(dbt.default___quote_text(text | string | replace('\\', '\\\\'))) }}
{% endmacro %}

{# Projects escape such values for dbt, which only puts quotes around them. #}
{% macro snowflake___quote_escaped_text(text) %}
  {% set is_escaped = modules.re.fullmatch("(?s)(?:[^'\\\\]|\\\\.|'')*", text) %}
  {{ return("'" ~ text ~ "'" if is_escaped else _quote_text(text | replace("''", "'"))) }}
{% endmacro %}
