{% macro _signatures_of(relation) %}
  {{ return(_catalog_rows(
    'select p.oid::regprocedure::text from pg_catalog.pg_proc p join pg_catalog.pg_namespace n on n.oid = p.pronamespace'
    ~ ' where n.nspname = ' ~ _stored_name(relation, 'schema') ~ ' and p.proname = ' ~ _stored_name(relation, 'identifier') ~ ' order by 1'
  ) | map('first') | list) }}
{% endmacro %}

{% macro postgres___function_exists(relation) %}
  {{ return(_signatures_of(relation) != []) }}
{% endmacro %}

{# A function whose arguments changed stays beside the new one, and may still be the one that a call reaches. #}
{% macro postgres___warn_of_other_signatures(relation) %}
  {% set found = _signatures_of(relation) %}
  {% if found | length > model['signatures'] | length %}
    {% do adapter.note('The project does not declare all of ' ~ found | join(', ') ~ '. A call may reach an outdated one, so drop those.') %}
  {% endif %}
{% endmacro %}

{# Every role may execute a new function. As for a table, who is not listed loses the privilege. #}
{% macro postgres___grant_on_function(signature, grant_config) %}
  {% set held = run_query(
    "select case acl.grantee when 0 then 'PUBLIC' else pg_get_userbyid(acl.grantee)::text end as grantee, acl.privilege_type"
    ~ " from pg_catalog.pg_proc p, aclexplode(coalesce(p.proacl, acldefault('f', p.proowner))) acl"
    ~ ' where acl.grantee <> p.proowner and p.oid = ' ~ _quote_text(signature) ~ '::regprocedure'
  ) %}
  {% set revoked, granted = adapter.grant_changes(adapter.standardize_grants_dict(held), grant_config) %}
  {% for verb, word, changes in [('revoke', 'from', revoked), ('grant', 'to', granted)] %}
    {% for privilege, grantees in changes.items() if grantees %}
      {% call statement('grants') -%}
        {{ verb }} {{ adapter.render_privilege(privilege) }} on function {{ signature }} {{ word }} {{ adapter.render_grantees(grantees) }}
      {%- endcall %}
    {% endfor %}
  {% endfor %}
{% endmacro %}
