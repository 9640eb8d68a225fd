{% macro postgres__copy_grants() %}
  {{ return(false) }}
{% endmacro %}

{# The information schema leaves out materialized views. A member of the owning role grants in the owner's name. #}
{% macro postgres__get_show_grant_sql(relation) -%}
  select case acl.grantee when 0 then 'PUBLIC' else pg_get_userbyid(acl.grantee)::text end as grantee, acl.privilege_type
  from pg_catalog.pg_class c, aclexplode(c.relacl) acl
  where c.oid = {{ _regclass(relation) }}
    and acl.grantor = c.relowner and acl.grantee <> c.relowner and pg_get_userbyid(acl.grantee) <> current_user
{%- endmacro %}
