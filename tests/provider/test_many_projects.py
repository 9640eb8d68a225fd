"""A folder of projects, as a DAG for each."""

import pytest

from tests.support import airflow_assets, airflow_worker

pytest_plugins = ["tests.support.airflow"]
PUBLIC = "{{ config(access='public') }} "
FILES = {
    "core-dbt/dbt_project.yml": "name: core",
    "core-dbt/models/orders.sql": PUBLIC + "select 1 as id",
    "sales/dbt_project.yml": "name: sales",
    "sales/models/report.sql": PUBLIC + "select * from {{ ref('core', 'orders') }}",
    "_shared/dbt_project.yml": "name: shared",
    "notes/readme.md": "",
}
CODE = """
from pathlib import Path

def target(project):
    with Path(PROJECT["project_dir"], "asked").open("a") as asked:
        print(project.name, file=asked)
    return Target(conn_id=project.name, schema={"nameless": {}}.get(project.name, {0: project.name})[0])

dags = project_dags(PROJECT["project_dir"], target=target, schedule="@once")
"""


@pytest.fixture
def load(airflow, duckdb_project):
    def describe(files, code=CODE, **environment):
        duckdb_project.write(FILES | files)
        airflow.write(duckdb_project, code)
        return airflow.worker.submit(airflow_assets.describe, environment).result()

    return describe


def test_a_project_starts_when_what_it_reads_of_another_is_built(load):
    dags = load({})
    assert set(dags) == {"core-dbt", "sales"}
    assert dags["core-dbt"].schedule == "OnceTimetable"
    orders = {"x-dbtlite://core-dbt/core-dbt/orders"}
    assert dags["sales"].schedule == dags["core-dbt"].outlets["model.orders"] == orders
    assert dags["sales"].inlets == {"model.report": orders}
    assert dags["sales"].tasks == {"run_start", "model.report", "run_end"}

    dags = load({"core-dbt/models/orders.sql": "{{ config(access='public', alias='sold') }} select 1"})
    assert dags["sales"].schedule == {"x-dbtlite://core-dbt/core-dbt/sold"}


def test_projects_that_read_each_other_keep_to_the_clock(load):
    dags = load({"core-dbt/models/back.sql": "select * from {{ ref('sales', 'report') }}"})
    assert [dag.schedule for dag in dags.values()] == ["OnceTimetable", "OnceTimetable"]


def test_a_broken_project_keeps_its_dag_which_fails_with_the_message(airflow, load):
    dags = load(
        {
            "core-dbt/models/typo.sql": "select * from {{ ref('ordrs') }}",
            "bad yaml/dbt_project.yml": "name: [",
            "nameless/dbt_project.yml": "name: nameless",
        }
    )
    broken = {key.split("-")[0]: dag.doc for key, dag in dags.items() if "broken" in dag.tags}
    assert set(broken) == {"core", "bad_yaml", "nameless"}
    assert "dbt_project.yml:" in broken["bad_yaml"]
    assert "KeyError" in broken["nameless"]
    assert dags["sales"].schedule == {"x-dbtlite://core-dbt/core-dbt/orders"}

    run = airflow.worker.submit(airflow_worker.run, "core-dbt", {}).result()
    assert run.state == "failed"
    assert "models/typo.sql:1: ref('ordrs') matches no model. Did you mean 'orders'?" in run.log


def test_a_task_loads_its_own_project_only(load, duckdb_project, tmp_path):
    inside = {
        # Another test's checkout of this project may have read the others.
        "DBTLITE_CACHE_DIR": str(tmp_path / "cache"),
        f"{airflow_worker.SUBJECT}_DAG_ID": "core-dbt",
        f"{airflow_worker.SUBJECT}_TASK_ID": "model.orders",
    }
    assert set(load({}, **inside)) == {"core-dbt"}
    assert set((duckdb_project.dir / "asked").read_text().split()) == {"core-dbt"}
    assert set(load({}, CODE + "dags['sales'].get_task('model.report')", **inside)) == {"core-dbt", "sales"}


def test_a_fault_of_the_file_is_its_import_error(load):
    assert "Use one of 'grouped'" in load({}, CODE.replace("schedule=", "tests="))
    assert "No folder in" in load({}, "project_dags('.', target=Target())")
