"""What installed packages do to a project. Each story runs under dbtlite and under dbt-core."""

import json

import pytest

from tests.support import airflow_worker
from tests.support.airflow import duckdb_connection
from tests.support.examples import deployed

pytest_plugins = ["tests.support.airflow"]
ACME = {"dbt_packages/acme/dbt_project.yml": "name: acme"}
RELATIONS = "select table_schema, table_name from information_schema.tables order by 1, 2"


@pytest.fixture
def shop(duckdb_project):
    duckdb_project.write(ACME)
    return duckdb_project


@pytest.fixture(params=["dbtlite", "dbt"])
def run(request, shop):
    if request.param == "dbtlite":
        return shop.run
    program = (*request.getfixturevalue("dbt"), "--no-partial-parse")

    def run(command, fails=False):
        # dbt counts the installed packages against this list.
        listed = [{"local": f"dbt_packages/{folder.name}"} for folder in shop.dir.glob("dbt_packages/*")]
        shop.write({"packages.yml": json.dumps({"packages": listed})})
        process = shop.start(command, program)
        output = process.communicate()[0]
        assert (process.returncode != 0) == fails, output
        return output

    return run


def test_packages_call_each_other_and_their_models_build(shop, run):
    shop.write(
        {
            "dbt_packages/acme/macros/m.sql": "{% macro double(x) %}2 * {{ x }}{% endmacro %}",
            "dbt_packages/b2b/dbt_project.yml": "{name: b2b, vars: {n: 1}, models: {b2b: {+schema: own}}}",
            "dbt_packages/b2b/macros/m.sql": "{% macro more(x) %}{{ acme.double(x) }} + 1{% endmacro %}",
            "dbt_packages/b2b/models/base.sql": "select {{ more(var('n')) }} as n",
            "models/m.sql": "select {{ b2b.more('n') }} as n from {{ ref('b2b', 'base') }}",
        }
    )
    shop.configure("vars: {b2b: {n: 5}}\nmodels: {b2b: {+schema: chosen}}")
    run("run")
    assert shop.sql(RELATIONS) == ["app|m", "app_chosen|base"]
    assert shop.sql("select n from app.m") == ["23"]


def test_one_package_names_and_creates_every_table(shop, run):
    other = shop.dir / "lake.duckdb"
    shop.write_profile(attach=[{"path": str(other)}])
    shop.configure("dispatch: [{macro_namespace: dbt, search_order: [shop, acme, dbt]}]")
    shop.write(
        {
            "dbt_packages/acme/macros/m.sql": """
                {% macro default__generate_database_name(custom, node) %}lake{% endmacro %}
                {% macro default__generate_schema_name(custom, node) %}org_{{ custom }}{% endmacro %}
                {% macro default__generate_alias_name(custom, node) %}t_{{ node.name }}{% endmacro %}
                {% macro default__create_table_as(temporary, relation, code, language='sql') %}
                    {% do kwargs.clear() %}
                    create table {{ relation }} as select *, 'acme' as made_by from ({{ code }})
                {% endmacro %}""",
            "models/m.sql": "{{ config(materialized='table', schema='sales') }} select 1 as n",
        }
    )
    run("run")
    assert shop.sql(f"attach '{other}'; select * from lake.org_sales.t_m") == ["1|acme"]


def test_a_packages_plain_naming_macro_names_only_its_own_nodes(shop, run):
    shop.write(
        {
            "dbt_packages/acme/macros/m.sql": "{% macro generate_schema_name(custom, node) %}theirs{% endmacro %}",
            "dbt_packages/acme/models/a.sql": "select 1 as n",
            "models/m.sql": "select 1 as n",
        }
    )
    run("run")
    assert shop.sql(RELATIONS) == ["app|m", "theirs|a"]


@pytest.mark.parametrize(("explicit", "maker"), [(True, "model"), (False, "acme")])
def test_a_package_replaces_a_builtin_materialization_only_if_allowed(shop, run, explicit, maker):
    body = """
        {% call statement('main') %}create table {{ this }} as select 'acme' as maker{% endcall %}
        {% do adapter.commit() %}{{ return({'relations': [this.incorporate(type='table')]}) }}
        {% endmaterialization %}"""
    shop.configure(f"flags: {{require_explicit_package_overrides_for_builtin_materializations: {explicit}}}")
    shop.write(
        {
            "dbt_packages/acme/macros/view.sql": "{% materialization view, adapter='duckdb' %}" + body,
            "dbt_packages/acme/macros/own.sql": "{% materialization own, default %}" + body,
            "models/builtin.sql": "select 'model' as maker",
            "models/custom.sql": "{{ config(materialized='own') }} select 'model' as maker",
        }
    )
    run("run")
    assert shop.sql("select * from app.builtin, app.custom") == [f"{maker}|acme"]


@pytest.mark.parametrize(
    ("restricted", "access", "allowed"),
    [
        (False, "protected", True),
        (True, "protected", False),
        (True, "public", True),
        (False, "private", False),
    ],
)
def test_access_to_a_packages_model(shop, run, restricted, access, allowed):
    shop.write(
        {
            "dbt_packages/acme/dbt_project.yml": f"{{name: acme, restrict-access: {restricted}}}",
            "dbt_packages/acme/models/groups.yml": "groups: [{name: finance, owner: {name: Finance}}]",
            "dbt_packages/acme/models/a.sql": f"{{{{ config(group='finance', access='{access}') }}}} select 1",
            "dbt_packages/acme/models/b.sql": "{{ config(group='finance') }} select * from {{ ref('a') }}",
            "models/m.sql": "select * from {{ ref('a') }}",
        }
    )
    output = run("parse", fails=not allowed)
    assert allowed or access in output


def test_a_package_for_another_dbt_is_named_in_a_warning(shop):
    shop.write({"dbt_packages/acme/dbt_project.yml": "name: acme\nrequire-dbt-version: '>=1.0.0,<1.5.0'"})
    assert "acme/dbt_project.yml:2: 'acme' requires dbt >=1.0.0,<1.5.0" in shop.run("parse")


def test_the_three_level_example_runs_as_a_dag(airflow, shop):
    environment = {"AIRFLOW_CONN_SHOP_WAREHOUSE": json.dumps(duckdb_connection(shop))}
    airflow.file.unlink(missing_ok=True)
    with deployed(airflow.file.parent, "layers_dag.py") as folder:
        shop.run(f"deps --project-dir {folder}/layers/reporting")
        run = airflow.worker.submit(airflow_worker.run, "layers", environment, None, None).result()
        assert run.state == "success"
    assert shop.sql("select * from acme_sales.quote") == ["EUR|180|60"]
