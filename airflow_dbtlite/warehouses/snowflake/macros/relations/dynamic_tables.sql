{% macro _dynamic_table_settings() %}
  {% do _refuse_iceberg() %}
  {% set lag, transient = config.get('target_lag'), config.get('transient') %}
  {% set settings = {
    'target_lag': lag,
    'warehouse': config.get('refresh_warehouse') or config.get('snowflake_warehouse'),
    'initialization_warehouse': config.get('snowflake_initialization_warehouse'),
    'refresh_mode': _one_of('refresh_mode', ['AUTO', 'FULL', 'INCREMENTAL', 'ADAPTIVE']),
    'initialize': _one_of('initialize', ['ON_CREATE', 'ON_SCHEDULE']),
    'scheduler': _one_of('scheduler', ['ENABLE', 'DISABLE'] if lag else ['DISABLE', 'ENABLE']),
    'cluster_by': _cluster_keys(),
    'immutable_where': config.get('immutable_where'),
    'transient': adapter.behavior.snowflake_default_transient_dynamic_tables.no_warn if transient is none else transient,
  } %}
  {% if not settings.warehouse %}
    {% do exceptions.raise_compiler_error('A dynamic table needs the config `snowflake_warehouse`, to refresh it with.') %}
  {% elif (settings.scheduler == 'ENABLE') != (true if lag else false) %}
    {% do exceptions.raise_compiler_error('`scheduler: ENABLE` needs a target_lag, and `scheduler: DISABLE` takes none.') %}
  {% endif %}
  {{ return(settings) }}
{% endmacro %}

{# The first choice is the default. #}
{% macro _one_of(name, choices) %}
  {% set value = (config.get(name) or choices[0]) | upper %}
  {% if value not in choices %}
    {% do exceptions.raise_compiler_error(name ~ ' must be one of ' ~ choices | join(', ') ~ ", not '" ~ config.get(name) ~ "'.") %}
  {% endif %}
  {{ return(value) }}
{% endmacro %}

{% macro _target_lag_sql(lag) %}
  {{ return('downstream' if lag | lower == 'downstream' else _quote_text(lag)) }}
{% endmacro %}

{% macro snowflake__get_create_dynamic_table_as_sql(relation, sql) %}
  {{ return(_create_dynamic_table(relation, sql, replaces=false)) }}
{% endmacro %}

{% macro snowflake__get_replace_dynamic_table_sql(relation, sql) %}
  {{ return(_create_dynamic_table(relation, sql, replaces=true)) }}
{% endmacro %}

{% macro _create_dynamic_table(relation, sql, replaces) -%}
{%- set wanted = _dynamic_table_settings() -%}
{%- do get_assert_columns_equivalent(sql) if _has_contract() -%}
{{ config.get('sql_header') or '' }}
create {{ 'or replace ' if replaces }}{{ 'transient ' if wanted.transient }}dynamic table {{ relation.render() }}
{{ 'target_lag = ' ~ _target_lag_sql(wanted.target_lag) if wanted.target_lag else "scheduler = 'DISABLE'" }}
warehouse = {{ wanted.warehouse }}
{%- if wanted.initialization_warehouse %}
initialization_warehouse = {{ wanted.initialization_warehouse }}
{%- endif %}
refresh_mode = {{ wanted.refresh_mode }}
initialize = {{ wanted.initialize }}
{%- if wanted.cluster_by %}
cluster by ({{ wanted.cluster_by }})
{%- endif %}{{ _access_clauses(copies_grants=replaces) }}
{%- if wanted.immutable_where %}
immutable where ({{ wanted.immutable_where }})
{%- endif %}
as (
{{ sql }}
);
{%- endmacro %}

{% macro snowflake__refresh_dynamic_table(relation) -%}
  alter dynamic table {{ relation.render() }} refresh
{%- endmacro %}

{# Gives the settings that differ, with the values that they should have. #}
{% macro snowflake__get_dynamic_table_configuration_changes(existing_relation, new_config) %}
  {% set wanted, stored, changes = _dynamic_table_settings(), _shown('dynamic tables', existing_relation), {} %}
  {% set differs = {
    'target_lag': wanted.target_lag and _lag_seconds(wanted.target_lag) != _lag_seconds(stored.get('target_lag') or ''),
    'scheduler': wanted.scheduler != (stored.get('scheduler') or ('ENABLE' if stored.get('target_lag') else 'DISABLE')) | upper,
    'refresh_mode': wanted.refresh_mode not in ('AUTO', stored.get('refresh_mode')),
    'transient': config.get('transient') is not none and wanted.transient != (_shown('tables', existing_relation).get('kind') == 'TRANSIENT'),
  } %}
  {% for name in ('warehouse', 'initialization_warehouse', 'cluster_by', 'immutable_where') %}
    {% do differs.update({name: _bare_setting(wanted[name]) != _bare_setting(stored.get(name))}) %}
  {% endfor %}
  {% for name in wanted if differs.get(name) %}
    {% do changes.update({name: wanted[name]}) %}
  {% endfor %}
  {{ return(changes or none) }}
{% endmacro %}

{# Snowflake reports '60 seconds' as '1 minute'. #}
{% macro _lag_seconds(lag) %}
  {% set parts = [] %}
  {% for count, unit in modules.re.findall('(\\d+)\\s*([smhd])', lag | lower) %}
    {% do parts.append(count | int * {'s': 1, 'm': 60, 'h': 3600, 'd': 86400}[unit]) %}
  {% endfor %}
  {{ return(parts | sum if parts else lag | lower) }}
{% endmacro %}

{# Leaves out what Snowflake adds to a setting or respells in it. Text in single quotes stays as it is. #}
{% macro _bare_setting(value) %}
  {% set wrapped = modules.re.fullmatch('(?is)\\s*(?:linear|immutable\\s+where)?\\s*\\((.*)\\)\\s*', value or '') %}
  {% set tokens = [] %}
  {% for token in modules.re.findall("'[^']*'|[^\\s\"']", wrapped.group(1) if wrapped else value or '') %}
    {% do tokens.append(token if token[0] == "'" else token | upper) %}
  {% endfor %}
  {{ return(tokens | join) }}
{% endmacro %}

{% macro snowflake__get_alter_dynamic_table_as_sql(existing_relation, configuration_changes, target_relation, sql) %}
  {% if 'refresh_mode' in configuration_changes or 'transient' in configuration_changes %}
    {{ return(get_replace_sql(existing_relation, target_relation, sql)) }}
  {% endif %}
  {% set settings, actions = [], [] %}
  {% for name, value in configuration_changes.items() %}
    {% if name == 'cluster_by' %}
      {% do actions.append('cluster by (' ~ value ~ ')' if value else 'drop clustering key') %}
    {% elif name == 'immutable_where' %}
      {% do actions.append('set immutable where (' ~ value ~ ')' if value else 'unset immutable where') %}
    {% elif not value %}
      {% do actions.append('unset ' ~ name) %}
    {% else %}
      {% do settings.append(name ~ ' = ' ~ (_target_lag_sql(value) if name == 'target_lag' else _quote_text(value) if name == 'scheduler' else value)) %}
    {% endif %}
  {% endfor %}
  {% for action in (['set ' ~ settings | join(' ')] if settings else []) + actions %}
    alter dynamic table {{ target_relation.render() }} {{ action }};
  {% endfor %}
{% endmacro %}
