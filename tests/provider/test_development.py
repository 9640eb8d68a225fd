"""Functions, Python models and files as tasks, and what a DAG publishes for pull requests and readers."""

import json

import pytest

from tests.macros.test_functions import FILES as FUNCTIONS
from tests.support.airflow import started

pytest_plugins = ["tests.support.airflow"]


def test_a_function_has_its_own_task_before_its_callers(airflow, project):
    project.write(FUNCTIONS)
    airflow.write(project)
    upstream = airflow.load().upstream
    assert "function.taxed" in upstream["unit_test.m"]
    assert airflow.run().statuses()["function.shop.taxed"] == "success"
    assert project.sql("select * from app.m") == ["20|30"]


def test_files_and_python_models_are_found_from_the_project(airflow, duckdb_project):
    duckdb_project.write(
        {
            "data/people.csv": "id\n1\n2\n",
            "models/s.yml": "sources: [{name: raw, meta: {external_location: 'data/{name}.csv'}, tables: [{name: people}]}]",
            "models/scored.py": "def model(dbt, session):\n    return dbt.source('raw', 'people').project('id * 2 as n')",
            "models/out.sql": "{{ config(materialized='external', format='csv') }} select sum(n) as n from {{ ref('scored') }}",
        }
    )
    airflow.write(duckdb_project)
    assert airflow.run().state == "success"
    assert (duckdb_project.dir / "out.csv").read_text() == "n\n6\n"


def test_the_latest_green_run_is_a_state_and_has_the_docs(airflow, project, tmp_path, monkeypatch):
    project.write({"models/a.sql": "select 1 as id", "models/b.sql": "select * from {{ ref('a') }}"})
    airflow.write(
        project,
        f"dag = DbtLiteDag(DAG_ID, artifacts_path='file://{tmp_path}/out', publish_docs=True, **PROJECT)",
    )
    assert airflow.run().state == "success"
    latest = tmp_path / "out/.latest" / airflow.dag_id
    (folder,) = (tmp_path / "out" / airflow.dag_id).iterdir()
    assert sorted(json.loads((latest / "catalog.json").read_bytes())["nodes"]) == [
        "model.shop.a",
        "model.shop.b",
    ]
    assert (latest / "index.html").read_bytes() == (folder / "index.html").read_bytes()
    assert 'href="index.html"' in (folder / "report.html").read_text("utf-8")
    green = (latest / "manifest.json").read_bytes()

    project.write({"models/b.sql": "select nothing"})
    assert airflow.run().state == "failed"
    assert airflow.run(conf={"select": "a"}).state == "success"
    assert (latest / "manifest.json").read_bytes() == green

    project.write({"models/b.sql": "select id + 1 as id from {{ ref('a') }}"})
    project.write_profile(schema="pull")
    monkeypatch.setenv("AIRFLOW_HOME", str(tmp_path / "airflow"))
    process = project.start(f"build -s state:modified+ --defer --state file://{latest}")
    assert "PASS=1 " in process.communicate()[0]
    assert project.sql("select * from pull.b") == ["2"]


def test_a_dag_cannot_select_by_state(airflow, duckdb_project):
    duckdb_project.write({"models/a.sql": "select 1"})
    airflow.write(duckdb_project, "dag = DbtLiteDag(DAG_ID, select='state:modified', **PROJECT)")
    assert "--state" in airflow.load().error


@pytest.mark.slow
def test_a_task_imports_nothing_of_state_docs_or_the_command_line(duckdb_project, tmp_path):
    duckdb_project.write({"models/a.sql": "select 1 as id"})
    with started(tmp_path / "airflow") as own:
        own.write(duckdb_project)
        assert own.run().state == "success"
        loaded = own.worker.submit(eval, "list(__import__('sys').modules)").result()
    assert "airflow_dbtlite.execution.runner" in loaded
    unwanted = ("airflow_dbtlite.manifest.state", "airflow_dbtlite.execution.docs", "airflow_dbtlite.cli")
    assert [name for name in loaded if name.startswith(unwanted)] == []


def test_a_run_s_var_that_is_named_as_a_secret_reaches_no_xcom(airflow, duckdb_project):
    duckdb_project.write(
        {
            "models/m.sql": "{{ config(materialized='table') }} select '{{ var('DBT_ENV_SECRET_KEY', 1) }}'::int"
        }
    )
    airflow.write(duckdb_project)
    run = airflow.run(conf={"vars": {"DBT_ENV_SECRET_KEY": "snake-root"}})
    assert run.statuses() == {"model.shop.m": "error"}
    assert "snake-root" not in str(run.xcoms)
