{% macro snowflake__copy_grants() %}
  {{ return(config.get('copy_grants') or false) }}
{% endmacro %}

{% macro snowflake__support_multiple_grantees_per_dcl_statement() %}
  {{ return(false) }}
{% endmacro %}

{% macro snowflake__get_show_grant_sql(relation) -%}
  show grants on {{ _kind_of(relation) }} {{ relation.render() }}
{%- endmacro %}

{% macro snowflake__get_grant_sql(relation, privilege, grantees) -%}
  grant {{ adapter.render_privilege(privilege) }} on {{ _kind_of(relation) }} {{ relation.render() }} to {{ _grantee(grantees[0]) | join(' ') }}
{%- endmacro %}

{% macro snowflake__get_revoke_sql(relation, privilege, grantees) -%}
  revoke {{ adapter.render_privilege(privilege) }} on {{ _kind_of(relation) }} {{ relation.render() }} from {{ _grantee(grantees[0]) | join(' ') }}
{%- endmacro %}

{# Gives a grantee's kind and name. dbt pastes it into SQL, so what is SQL already stays so. Any other text is one role. #}
{% macro _grantee(text) %}
  {% set name = '(?:[a-z_][a-z0-9_$]*|"(?:[^"]|"")+")' %}
  {% set kind = '(?:database\\s+|application\\s+)?role|user|share|application' %}
  {% set parts = modules.re.fullmatch('(?i)\\s*(?:(' ~ kind ~ ')\\s+)?(' ~ name ~ '(?:\\.' ~ name ~ ')?)\\s*', text) %}
  {{ return(((parts.group(1) or 'role') | lower, parts.group(2)) if parts else ('role', adapter.quote(text))) }}
{% endmacro %}

{# Only account roles lose what the config does not list: ownership, shares and database roles are managed elsewhere. #}
{% macro snowflake__apply_grants(relation, grant_config, should_revoke=true) %}
  {% if not (grant_config and execute) %}
    {{ return('') }}
  {% endif %}
  {% set held, wanted, revoked, granted = [], [], {}, {} %}
  {% for row in (run_query(get_show_grant_sql(relation)) if should_revoke else []) %}
    {% if row['granted_to'] == 'ROLE' and row['privilege'] != 'OWNERSHIP' %}
      {% set name = row['grantee_name'] %}
      {% do held.append((row['privilege'], name if name.startswith('"') else adapter.quote(name))) %}
    {% endif %}
  {% endfor %}
  {% for privilege, grantees in grant_config.items() %}
    {% for grantee in grantees %}
      {% set kind, name = _grantee(grantee) %}
      {% set grant = (privilege | upper, kind == 'role' and (name if name.startswith('"') else adapter.quote(name | upper))) %}
      {% do wanted.append(grant) %}
      {% do granted.setdefault(privilege, []).append(grantee) if grant not in held %}
    {% endfor %}
  {% endfor %}
  {% for privilege, role in held if not [(privilege, role), ('ALL', role), ('ALL PRIVILEGES', role)] | select('in', wanted) | list %}
    {% do revoked.setdefault(privilege, []).append(role) %}
  {% endfor %}
  {% set statements = get_dcl_statement_list(relation, revoked, get_revoke_sql) + get_dcl_statement_list(relation, granted, get_grant_sql) %}
  {% do call_dcl_statements(statements) if statements %}
  {{ return('') }}
{% endmacro %}
