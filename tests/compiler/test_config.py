"""Config is layered as dbt layers it."""


def nodes(project, section="nodes"):
    project.run("parse")
    return project.artifact("manifest.json")[section]


def test_nearer_layers_win_while_tags_hooks_and_meta_add_up(duckdb_project):
    duckdb_project.configure("""
models:
  +tags: all
  +materialized: table
  shop:
    +post-hook: "select '{{ this }}'"
    +meta: {owner: a, tier: 1}
    +grants: {select: [a], insert: [a]}
    marts:
      materialized: incremental
      +schema: "{{ 'mart_' ~ target.name }}"
      +tags: [mart]
    other: {+enabled: false}
""")
    duckdb_project.write(
        {
            "models/marts/m.sql": "{{ config(alias='own', tags='sql', post_hook='select 3') }}"
            "{{ config({'meta': {'tier': 3}, 'grants': {'+select': 'c', 'insert': ['c']}}) }} select 1",
            "models/schema.yml": """
models:
  - name: m
    config: {alias: yaml, tags: [yaml], post-hook: {sql: select 2, transaction: false}, meta: {owner: b}}
""",
        }
    )
    node = nodes(duckdb_project)["model.shop.m"]
    config = node["config"]
    assert (node["schema"], node["alias"], config["materialized"]) == ("app_mart_dev", "own", "incremental")
    assert node["tags"] == ["all", "mart", "yaml", "sql"]
    assert config["meta"] == {"owner": "b", "tier": 3}
    assert config["grants"] == {"select": ["a", "c"], "insert": ["c"]}
    assert [(hook["sql"], hook["transaction"]) for hook in config["post-hook"]] == [
        ("select '{{ this }}'", True),
        ("select 2", False),
        ("select 3", True),
    ]


def test_the_project_has_the_last_word_on_a_package_s_models(duckdb_project):
    duckdb_project.configure("models: {org: {+materialized: view}}\nvars: {org: {n: project}}")
    duckdb_project.write(
        {
            "dbt_packages/org/dbt_project.yml": "name: org\nvars: {n: package, own: kept}",
            "dbt_packages/org/models/m.sql": "{{ config(materialized='table', alias=var('n') ~ var('own')) }}",
        }
    )
    node = nodes(duckdb_project)["model.org.m"]
    assert (node["config"]["materialized"], node["alias"]) == ("view", "projectkept")


def test_dependencies_come_from_rendering_hooks_and_comments_too(duckdb_project):
    duckdb_project.write(
        {f"models/{name}.sql": "select 1" for name in ("a_1", "a_2", "hooked", "noted", "hidden")}
        | {
            "models/m.sql": """
{{ config(post_hook="select * from {{ ref('hooked') }}") }}
-- depends_on: {{ ref('noted') }}
{# {{ ref('hidden') }} #}
{% for n in (1, 2) %} select * from {{ ref('a_' ~ n) }} {% endfor %}
{{ run_query('select 1').columns[0].values()[0] }}
"""
        }
    )
    parents = nodes(duckdb_project)["model.shop.m"]["depends_on"]["nodes"]
    assert sorted(parents) == [f"model.shop.{name}" for name in ("a_1", "a_2", "hooked", "noted")]


def test_a_test_s_own_settings_beat_its_macro_s_which_beat_the_project_s(duckdb_project):
    duckdb_project.configure("data_tests: {+severity: error, +limit: 1, +where: 'true'}")
    duckdb_project.write(
        {
            "tests/generic/odd.sql": "{% test odd(model) %}{{ config(severity='warn', limit=2) }}{% endtest %}",
            "models/m.sql": "select 1",
            "models/s.yml": "models: [{name: m, data_tests: [{odd: {name: own, config: {limit: 3}}}]}]",
        }
    )
    (config,) = (node["config"] for node in nodes(duckdb_project).values() if node["name"] == "own")
    assert (config["where"], config["severity"], config["limit"]) == ("true", "warn", 3)


def test_generic_tests_have_the_ids_that_dbt_gives_them(duckdb_project):
    duckdb_project.write(
        {
            "seeds/s.csv": "id\n1\n",
            "models/m.sql": "select 1",
            "models/v_v1.sql": "select 1",
            "models/s.yml": """
sources: [{name: raw, tables: [{name: s, columns: [{name: id, tests: [unique]}]}]}]
models:
  - name: m
    columns:
      - name: id
        data_tests:
          - relationships: {arguments: {to: ref('s'), field: id}, config: {where: id > 0}}
  - {name: v, versions: [{v: 1}], columns: [{name: a, tests: [not_null]}]}
""",
        }
    )
    assert {key for key in nodes(duckdb_project) if key.startswith("test.")} == {
        "test.shop.relationships_m_id__id__ref_s_.b577fea27c",
        "test.shop.not_null_v_v1_a.6ec9d6e09a",
        "test.shop.source_unique_raw_s_id.b8072c3fe0",
    }


def test_the_projects_quoting_reaches_a_sources_recorded_name_but_not_its_queries(duckdb_project):
    duckdb_project.configure("quoting: {database: false, identifier: false}")
    duckdb_project.write(
        {
            "models/s.yml": "sources: [{name: s, database: d, tables: [{name: t, quoting: {identifier: true}}]}]",
            "analyses/a.sql": "{{ source('s', 't') }}",
        }
    )
    duckdb_project.run("compile")
    assert (
        duckdb_project.artifact("manifest.json")["sources"]["source.shop.s.t"]["relation_name"] == 'd."s"."t"'
    )
    assert (duckdb_project.dir / "target/compiled/shop/analyses/a.sql").read_text() == '"d"."s"."t"'
