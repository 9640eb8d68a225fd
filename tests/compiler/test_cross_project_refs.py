"""`ref('other_project', 'model')` on the command line, where the other project is a sibling folder."""

import json

import pytest

from airflow_dbtlite.manifest.cache import cache_dir
from tests.support.project import Project

CORE = {
    "models/orders.sql": "{{ config(materialized='table') }} select 1 as id",
    "models/people_v1.sql": "select 'old' as kind",
    "models/people_v2.sql": "select 'new' as kind",
    "models/staged.sql": "select 1 as id",
    "models/secret.sql": "select 1 as id",
    "seeds/codes.csv": "id\n1\n",
    "models/schema.yml": """
groups: [{name: finance, owner: {name: Ana}}]
models:
  - {name: orders, config: {access: public}}
  - {name: people, config: {access: public}, versions: [{v: 1}, {v: 2}]}
  - {name: secret, config: {access: private, group: finance}}
""",
}


def sibling(shop, folder, name, files):
    """Another project in the same warehouse, with a profile and a schema of its own."""
    other = Project(shop.dir.parent / folder, shop.database)
    profile = {"target": "dev", "outputs": {"dev": shop.output | {"schema": name}}}
    other.write(files | {"dbt_project.yml": f"name: {name}\nprofile: {name}\n"})
    other.write({"profiles.yml": json.dumps({name: profile})})
    return other


def test_public_models_are_read_where_their_project_builds_them(any_project):
    shop, core = any_project, sibling(any_project, "core-dbt", "core", CORE)
    shop.write(
        {
            "dependencies.yml": "projects: [{name: core}]",
            "models/orders.sql": "select id + 1 as id from {{ ref('core', 'orders') }}",
            "models/report.sql": "select o.id, a.kind as a, b.kind as b from {{ ref('orders') }} o, "
            "{{ ref('core', 'people') }} a, {{ ref('core', 'people', v=1) }} b",
            "models/schema.yml": """
models:
  - name: orders
    columns:
      - name: id
        data_tests:
          - relationships: {arguments: {to: "ref('core', 'orders')", field: id}, config: {severity: warn}}
unit_tests:
  - name: adds_one
    model: orders
    given: [{input: "ref('core', 'orders')", rows: [{id: 5}]}]
    expect: {rows: [{id: 6}]}
""",
        }
    )
    core.run("build")
    shop.run("deps")
    shop.run("build --select +report")
    assert shop.sql("select * from app.report") == ["2|new|old"]
    assert sorted(shop.statuses().values()) == ["pass", "success", "success", "warn"]
    assert shop.artifact("manifest.json")["parent_map"]["model.shop.orders"] == ["model.core.orders"]
    shop.run("check")


def test_a_change_in_the_other_project_is_noticed(duckdb_project, monkeypatch):
    shop, core = duckdb_project, sibling(duckdb_project, "core", "core", CORE)
    shop.write({"models/report.sql": "select * from {{ ref('core', 'orders') }}"})
    assert '"core"."orders"' in shop.run("compile --select report")

    core.write({"models/orders.sql": "{{ config(alias='sales', schema=env_var('AREA', 'eu')) }} select 1"})
    assert '"core_eu"."sales"' in shop.run("compile --select report")
    monkeypatch.setenv("AREA", "us")
    assert '"core_us"."sales"' in shop.run("compile --select report")
    core.write({"dbt_project.yml": "name: core\nprofile: core\nquoting: {identifier: false}"})
    assert '"core_us".sales' in shop.run("compile --select report")
    core.write({"models/schema.yml": ""})
    assert "'orders' is protected" in shop.run("compile", fails=True)


def test_projects_may_refer_to_each_other(duckdb_project):
    shop = duckdb_project
    core = sibling(
        shop, "core", "core", CORE | {"models/back.sql": "select * from {{ ref('shop', 'report') }}"}
    )
    shop.write(
        {"models/report.sql": "{{ config(access='public') }} select * from {{ ref('core', 'orders') }}"}
    )
    core.run("run --select orders")
    shop.run("run")
    core.run("run --select back")
    assert shop.sql("select * from core.back") == ["1"]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("'core', 'staged'", "'staged' is protected in the project 'core'. Give it `access: public`"),
        ("'core', 'secret'", "'secret' is private in the project 'core'"),
        ("'core', 'codes'", "cannot read the seed 'codes'"),
        ("'core', 'ordrs'", "Did you mean 'orders'?"),
        ("'core', 'people', v=3", "matches none of: model.core.people.v1, model.core.people.v2"),
        ("'coer', 'orders'", "Did you mean 'core'?"),
        ("'orders'", "ref('orders') matches no"),
        ("'broken', 'orders'", "reads the project in ../broken, which fails: models/orders.sql:1"),
    ],
)
def test_what_cannot_be_read_is_refused(duckdb_project, call, message):
    shop = duckdb_project
    sibling(shop, "core", "core", CORE)
    sibling(shop, "broken", "broken", {"models/orders.sql": "{% if %}"})
    shop.write({"models/fine.sql": "select * from {{ ref('core', 'orders') }}"})
    shop.write({"models/report.sql": f"select *\nfrom {{{{ ref({call}) }}}}"})
    output = " ".join(shop.run("parse", fails=True).split())
    assert "models/report.sql:2: " in output
    assert message in output


def test_projects_that_share_a_package_compile_it_once(duckdb_project, tmp_path, monkeypatch):
    monkeypatch.setenv("DBTLITE_CACHE_DIR", str(tmp_path / "cache"))
    files = {
        "dbt_packages/acme/dbt_project.yml": "name: acme",
        "dbt_packages/acme/macros/answer.sql": "{% macro answer() %}42{% endmacro %}",
        "models/report.sql": "select {{ acme.answer() }}",
    }

    def compiled_macros_after(name):
        assert "select 42" in sibling(duckdb_project, name, name, files).run("compile --select report")
        return {file.name: file.stat().st_ino for file in cache_dir().glob("macros-*")}

    first = compiled_macros_after("eu")
    assert compiled_macros_after("us") == first
    files["dbt_packages/acme/macros/more.sql"] = "{% macro more() %}{% endmacro %}"
    assert len(compiled_macros_after("asia")) == len(first) + 1
