"""`on_error: continue` in a DAG."""

import pytest

pytest_plugins = ["tests.support.airflow"]
CONTINUES = "{{ config(on_error='continue', materialized='table') }}"
FILES = {
    "models/shaky.sql": f"{CONTINUES} select error('no') as id",
    "models/child.sql": "-- {{ ref('shaky') }}\nselect 1 as id",
    "models/broken.sql": "{{ config(materialized='table') }} select error('no') as id",
    "models/blocked.sql": f"{CONTINUES} select * from {{{{ ref('broken') }}}}",
    "models/of_blocked.sql": "-- {{ ref('blocked') }}\nselect 1 as id",
    "models/tested.sql": f"{CONTINUES} select null::int as id",
    "tests/filled.sql": "select * from {{ ref('tested') }} where id is null",
    "models/of_tested.sql": "select * from {{ ref('tested') }}",
    "models/inlined.sql": "{{ config(materialized='ephemeral') }} select {{ 1 / 0 if execute }}",
    "models/of_inlined.sql": f"{CONTINUES} select * from {{{{ ref('inlined') }}}}",
    "models/far_below.sql": "-- {{ ref('of_inlined') }}\nselect 1 as id",
    "models/sound.sql": f"{CONTINUES} select 1 as id",
    "models/of_sound.sql": "select * from {{ ref('sound') }}",
}


@pytest.mark.parametrize("tests", ["grouped", "inline"])
def test_a_dag_builds_and_blocks_what_the_command_line_does(airflow, duckdb_project, tests):
    duckdb_project.write(FILES)
    duckdb_project.run("build", fails=True)
    statuses = duckdb_project.statuses()
    assert {key.split(".")[2] for key, status in statuses.items() if status == "skipped"} == {
        "blocked",
        "of_blocked",
        "of_tested",
        "of_inlined",
        "far_below",
    }

    airflow.write(duckdb_project, f"dag = DbtLiteDag(DAG_ID, tests={tests!r}, **PROJECT)")
    run = airflow.run()
    # An ephemeral model has no task, so its failure is its child's.
    assert (run.state, run.statuses()) == ("failed", statuses | {"model.shop.of_inlined": "error"})
    assert (run.states["model.shaky"], run.states["on_error.shaky"]) == ("failed", "success")


def test_no_child_gets_past_a_stale_source(airflow, duckdb_project):
    duckdb_project.sql("create table late as select timestamp '2020-01-01' as loaded")
    duckdb_project.write(
        {
            "models/raw.yml": """
                sources:
                  - name: main
                    config: {loaded_at_field: loaded, freshness: {error_after: {count: 1, period: day}}}
                    tables: [{name: late}]""",
            "models/shaky.sql": f"{CONTINUES} select * from {{{{ source('main', 'late') }}}}",
            "models/child.sql": FILES["models/child.sql"],
        }
    )
    airflow.write(duckdb_project)
    run = airflow.run()
    assert (run.state, run.tasks("success")) == ("failed", {"run_start"})


def test_a_run_that_selects_only_the_child_builds_it(airflow, duckdb_project):
    duckdb_project.write({name: FILES[name] for name in ("models/shaky.sql", "models/child.sql")})
    airflow.write(duckdb_project)
    run = airflow.run(conf={"select": "child"})
    assert (run.state, run.statuses()) == ("success", {"model.shop.child": "success"})
    run = airflow.run(conf={"select": "shaky"})
    assert (run.state, run.statuses()) == ("failed", {"model.shop.shaky": "error"})
