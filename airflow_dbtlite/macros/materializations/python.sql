{# A Python model first writes a temporary table. From there it is built as a query's rows are. #}
{% macro _query_of_model(target_relation) %}
  {% if model['language'] != 'python' %}
    {{ return(sql) }}
  {% endif %}
  {% set frame = make_temp_relation(target_relation, '__dbt_py') %}
  {% call statement(language='python') %}{{ create_table_as(true, frame, sql, 'python') }}{% endcall %}
  {{ return('select * from ' ~ frame.render()) }}
{% endmacro %}

{% macro py_write_table(compiled_code, target_relation=none, temporary=false, relation=none) -%}
{{ compiled_code }}
_dbt_target = {{ {'name': (target_relation or relation).render(), 'temporary': temporary is true} | pprint }}
{%- endmacro %}

{% macro resolve_model_name(input_model_name) %}
  {{ return(adapter.dispatch('resolve_model_name', 'dbt')(input_model_name)) }}
{% endmacro %}

{% macro default__resolve_model_name(input_model_name) %}
  {{ return(input_model_name | string) }}
{% endmacro %}

{% macro build_ref_function(model) -%}
  {%- set names = {} %}
  {%- for call in model['refs'] %}
    {%- set arguments = [call['package'], call['name']] if call.get('package') else [call['name']] %}
    {%- set key = arguments + (['v' ~ call['version']] if call.get('version') is not none else []) %}
    {%- do names.update({key | join('.'): resolve_model_name(ref(*arguments, v=call.get('version')))}) %}
  {%- endfor -%}
_dbt_refs = {{ names | pprint }}
{%- endmacro %}

{% macro build_source_function(model) -%}
  {%- set names = {} %}
  {%- for arguments in model['sources'] %}
    {%- do names.update({arguments | join('.'): resolve_model_name(source(*arguments))}) %}
  {%- endfor -%}
_dbt_sources = {{ names | pprint }}
{%- endmacro %}

{# Only the keys that the model reads go with its code. #}
{% macro build_config_dict(model) -%}
  {%- for kind, values in [('config', model['config']), ('meta', model['config'].get('meta', {}))] %}
    {%- set used = {} %}
    {%- for key in model['config'].get(kind ~ '_keys_used', []) if key in values %}
      {%- do used.update({key: values[key]}) %}
    {%- endfor %}
_dbt_{{ kind }} = {{ used | pprint }}
  {%- endfor %}
{%- endmacro %}

{% macro py_script_comment() %}
{% endmacro %}

{% macro py_script_postfix(model) -%}
{{ build_ref_function(model) }}
{{ build_source_function(model) }}
{{ build_config_dict(model) }}
_dbt_this = {{ {'database': this.database, 'schema': this.schema, 'identifier': this.identifier, 'name': resolve_model_name(this)} | pprint }}


class _DbtConfig:
    def __call__(self, *args, **kwargs):
        pass

    get = staticmethod(_dbt_config.get)
    meta_get = staticmethod(_dbt_meta.get)


class _DbtThis:
    database, schema, identifier = _dbt_this["database"], _dbt_this["schema"], _dbt_this["identifier"]

    def __repr__(self):
        return _dbt_this["name"]


class dbtObj:
    config, this, is_incremental = _DbtConfig(), _DbtThis(), {{ is_incremental() is true }}

    def __init__(self, load):
        self._load = load

    def ref(self, *names, version=None, v=None):
        version = v if version is None else version
        return self._load(_dbt_refs[".".join(names) + ("" if version is None else f".v{version}")])

    def source(self, *names):
        return self._load(_dbt_sources[".".join(names)])
{{ py_script_comment() | trim }}
{%- endmacro %}
