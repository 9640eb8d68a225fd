"""Importing a DAG file: in the DAG processor, where no connection exists, and inside a task."""

import pytest

from tests.support import airflow_shop
from tests.support.airflow import AIRFLOW_2

pytest_plugins = ["tests.support.airflow"]
NO_MINI_SCHEDULER = {"AIRFLOW__SCHEDULER__SCHEDULE_AFTER_TASK_EXECUTION": "False"}


@pytest.fixture
def shop(duckdb_project):
    duckdb_project.write(airflow_shop.FILES)
    return duckdb_project


def test_a_dag_has_the_projects_tasks_and_takes_more(airflow, shop):
    airflow.write(
        shop,
        """
        with DbtLiteDag(dag_id=DAG_ID, schedule="@daily", select="+report", **PROJECT) as dag:
            dag.get_task("model.report") >> task(task_id="export")(lambda: None)()
        """,
    )
    dag = airflow.load()
    assert dag.fileloc == str(airflow.file)
    assert dag.upstream.pop("run_end") == set(dag.upstream) - {"export"}
    assert dag.upstream == {
        "run_start": set(),
        "freshness.raw.orders": {"run_start"},
        "model.orders": {"freshness.raw.orders"},
        "test.orders": {"model.orders"},
        "model.report": {"model.orders", "test.orders"},
        "export": {"model.report"},
    }
    assert (dag.groups["test.orders"], dag.groups["model.report"]) == ("staging", "marts")


def test_two_groups_with_awkward_folders_live_in_one_dag(airflow, shop):
    names = ("a/b", "a__b", "a.b", "a b", "run_end", "x/staging")
    shop.write({f"models/{name}/m{n}.sql": "select 1 as id" for n, name in enumerate(names)})
    shop.write({"models/staging/late.sql": "select * from {{ ref('report') }}"})
    airflow.write(
        shop,
        """
        with DAG(DAG_ID, schedule=None):
            eu = DbtLiteTaskGroup(group_id="eu", freshness=None, exclude=["people", "late"], **PROJECT)
            eu >> DbtLiteTaskGroup(group_id="us", **PROJECT)
        """,
    )
    dag = airflow.load()
    assert dag.upstream["eu.model.orders"] == {"eu.run_start"}
    assert dag.upstream["us.model.orders"] == {"us.freshness.raw.orders"}
    assert dag.upstream["us.run_start"] == {"eu.run_end"}
    assert "eu.model.people" not in dag.upstream
    assert len({dag.groups[f"{group}.model.m{n}"] for group in ("eu", "us") for n in range(6)}) == 12


def test_inside_a_task_only_that_task_is_built(airflow, shop):
    airflow.write(shop)
    everything = set(airflow.load().upstream)
    if AIRFLOW_2:
        assert set(airflow.load(inside="model.orders").upstream) == everything
    built = set(airflow.load(inside="model.orders", **NO_MINI_SCHEDULER).upstream)
    assert built == {"model.orders", *(["freshness.raw.orders"] if AIRFLOW_2 else [])}


def test_wiring_by_id_or_to_a_group_works_inside_a_task(airflow, shop):
    airflow.write(
        shop,
        """
        with DAG(DAG_ID, schedule=None) as dag:
            first, audit, last = (task(task_id=name)(lambda: None)() for name in ("first", "audit", "last"))
            shop = DbtLiteTaskGroup(group_id="shop", **PROJECT)
            first >> shop >> last
            shop.get_child_by_label("sources") >> audit >> dag.get_task("shop.model.people")
            audit >> dag.task_dict["shop.model.report"]
            shop.get_child_by_label("run_start") >> audit
        """,
    )
    whole = airflow.load().upstream
    partial = airflow.load(inside="shop.model.report", **NO_MINI_SCHEDULER)
    assert partial.error is None
    assert "audit" in partial.upstream["shop.model.report"]
    assert set(partial.upstream) < set(whole)
    assert airflow.load(inside="audit", **NO_MINI_SCHEDULER).upstream == whole


def test_a_compile_error_is_the_import_error(airflow, shop):
    shop.write({"models/marts/report.sql": "select *\nfrom {{ ref('ordrs') }}"})
    airflow.write(shop)
    error = airflow.load().error
    assert "models/marts/report.sql:2: ref('ordrs')" in error
    assert "Did you mean 'orders'?" in error
    assert "compiler" not in error


def test_a_missing_var_is_the_import_error_only_of_a_dag_that_selects_its_model(airflow, shop):
    shop.write({"models/daily.sql": "select\n'{{ var('day') }}'"})
    airflow.write(shop)
    assert "models/daily.sql:2: The var 'day' is not set" in airflow.load().error
    airflow.write(shop, "dag = DbtLiteDag(DAG_ID, exclude='daily', **PROJECT)")
    assert not airflow.load().error


@pytest.mark.parametrize(
    ("argument", "message"),
    [
        ("tests='all'", "Use one of 'grouped', 'each', 'inline', 'none'"),
        ("freshness=30", "must be a FreshnessGate"),
        ("freshness=FreshnessGate(timeout=timedelta(hours=-1))", "Give a time of zero or more"),
        ("target='prod'", "target must be a Target"),
        ("target=Target(type='postgress')", "Did you mean 'postgres'?"),
        ("project_dir='nowhere'", "dbt_project.yml"),
    ],
)
def test_a_wrong_argument_says_what_to_do(airflow, shop, argument, message):
    airflow.write(shop, f"dag = DbtLiteDag(DAG_ID, **PROJECT | dict({argument}))")
    assert message in airflow.load().error
