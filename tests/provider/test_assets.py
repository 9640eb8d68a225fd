"""The assets that tasks read and announce, and DAGs that are scheduled on them."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import airflow_assets, airflow_shop
from tests.support.airflow import AIRFLOW_2, settings

pytest_plugins = ["tests.support.airflow"]
APP, RAW = "x-dbtlite://warehouse/app", "x-dbtlite://warehouse/raw"
LINKED = {
    "models/marts/buyers.sql": "select * from {{ ref('people') }}",
    "models/marts/buyers.yml": """
models:
  - name: buyers
    columns:
      - name: id
        data_tests: [not_null, {relationships: {arguments: {to: "ref('orders')", field: id}}}]
exposures: [{name: board, type: dashboard, owner: {name: Ana}, depends_on: ["ref('report')"]}]
""",
}
JOBS = '{"freshness": "source:*", "staging": "staging", "marts": "+marts", "exposures": "exposure:*"}'


@pytest.fixture
def shop(duckdb_project):
    duckdb_project.write(airflow_shop.FILES)
    return duckdb_project


def seen(airflow, project, code):
    airflow.write(project, code)
    return airflow.worker.submit(airflow_assets.describe, {}).result()


def test_a_table_is_announced_by_the_task_that_finishes_its_tests(airflow, shop):
    shop.write(LINKED | {"seeds/codes.csv": "id\n1\n"})
    dags = seen(
        airflow,
        shop,
        """
        a, b, c, d = (DbtLiteDag(m, tests=m, **PROJECT) for m in ("grouped", "each", "inline", "none"))
        """,
    )

    def announcers(table):
        return {
            mode: sorted(task for task, uris in dag.outlets.items() if f"{APP}/{table}" in uris)
            for mode, dag in dags.items()
        }

    assert announcers("orders") == {
        "grouped": ["test.orders"],
        "each": ["run_end", "test.not_null_orders_id", "test.unique_orders_id"],
        "inline": ["model.orders"],
        "none": ["model.orders"],
    }
    assert announcers("codes") == {mode: ["seed.codes"] for mode in dags}
    assert [task[:18] for task in announcers("buyers")["grouped"]] == [
        "run_end",
        "test.buyers",
        "test.relationships",
    ]
    assert announcers("buyers")["inline"][0].startswith("test.relationships_buyers")
    assert dags["grouped"].inlets["model.orders"] == {f"{RAW}/orders"}


def test_a_run_announces_only_what_it_built_and_what_passed(airflow, shop):
    shop.write(LINKED)
    for table in ("orders", "orders", "people"):
        airflow_shop.load(shop, table, 1, hours_ago=0)

    def announced(**options):
        airflow.write(shop, "dag = DbtLiteDag(DAG_ID, freshness=None, **PROJECT)")
        if AIRFLOW_2:
            airflow.worker.submit(airflow_assets.register).result()
        airflow.run(**options)
        uris = airflow.worker.submit(airflow_assets.announced, airflow.dag_id).result()
        return [uri.removeprefix(f"{APP}/") for uri in uris]

    assert announced() == ["buyers", "people"]
    shop.sql("delete from raw.orders where rowid = 0")
    assert announced() == ["buyers", "orders", "people", "report"]
    assert announced(conf={"select": "report"}) == ["report"]


@pytest.mark.parametrize(
    ("target", "start", "last"),
    [
        ("type='postgres', host='DB.internal', database='dw'", "postgres://db.internal:5432/dw/app", "X"),
        ("type='postgres', host='::1', port=6543, database='dw'", "postgres://[::1]:6543/dw/app", "X"),
        ("type='postgres', database='dw'", "x-dbtlite://postgres_default/dw/app", "X"),
        ("type='postgres', host='db.internal', conn_id='w'", "x-dbtlite://w/app", "X"),
        ("conn_id='w', database='file'", "x-dbtlite://w/app", "x"),
    ],
)
def test_the_uri_is_the_providers_when_the_target_has_all_its_parts(
    airflow, duckdb_project, target, start, last
):
    duckdb_project.write(
        {"models/a.sql": "select 1", "models/b.sql": "{{ config(alias='v1.é/?# X') }} select 1"}
    )
    code = f"dag = DbtLiteDag('d', **PROJECT | dict(target=Target(schema='app', {target})))"
    assert seen(airflow, duckdb_project, code)["d"].outlets == {
        "model.a": {f"{start}/a"},
        "model.b": {f"{start}/v1.%C3%A9%2F%3F%23%20{last}"},
    }


def test_snowflakes_uri_has_the_names_as_they_are_stored(airflow, duckdb_project):
    duckdb_project.write({"models/a.sql": "select 1", "models/b.sql": "{{ config(alias='\"b\"') }} select 1"})
    target = "Target(type='snowflake', account='acme-eu', database='dw', schema='app')"
    dag = seen(airflow, duckdb_project, f"dag = DbtLiteDag('d', **PROJECT | dict(target={target}))")["d"]
    assert dag.outlets == {
        "model.a": {"snowflake://acme-eu/DW/APP/A"},
        "model.b": {"snowflake://acme-eu/DW/APP/b"},
    }


def test_a_uri_that_names_another_server_than_the_connection_is_pointed_out(airflow, project):
    target = "Target(type='postgres', conn_id='warehouse', host='127.0.0.1')"
    airflow.write(project, f"dag = DbtLiteDag(DAG_ID, **PROJECT | dict(target={target}))")
    assert f"name the port 5432, but the connection's is {project.database.port}" in airflow.run().log


def test_a_dag_is_scheduled_on_what_it_reads_but_does_not_build(airflow, shop):
    shop.write(LINKED)
    shop.configure("models: {shop: {staging: {people: {+materialized: ephemeral}}}}")
    dags = seen(
        airflow,
        shop,
        """
        first, second = (
            DbtLiteDag(name, schedule=upstream_assets(select=name, **PROJECT), select=name, **PROJECT)
            for name in ("staging", "marts")
        )
        """,
    )
    assert dags["staging"].schedule == {f"{RAW}/orders"}
    assert dags["marts"].schedule == {f"{APP}/orders", f"{RAW}/people"}
    shop.write({"models/alone.sql": "select 1"})
    assert "nothing would start it" in seen(airflow, shop, "upstream_assets(select='alone', **PROJECT)")


def test_jobs_share_out_the_gates_models_and_tests(airflow, shop):
    shop.write(LINKED)
    dags = seen(airflow, shop, f"job_dags('s', jobs={JOBS}, schedule='@once', **PROJECT)")
    tasks = {key: {task[:18] for task in dag.tasks - {"run_start", "run_end"}} for key, dag in dags.items()}
    assert tasks == {
        "s_freshness": {"freshness.raw.orde", "freshness.raw.peop"},
        "s_staging": {"model.orders", "test.orders", "model.people"},
        "s_marts": {"model.report", "model.buyers", "test.buyers", "test.relationships"},
        "s_exposures": {"exposure.board"},
    }
    assert dags["s_freshness"].schedule == "OnceTimetable"
    assert dags["s_marts"].schedule == dags["s_staging"].outlets["run_end"] == {"x-dbtlite-job://s_staging"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("jobs={'a': 'marts', 'b': 'staging'}", "from the later job 'b'"),
        ("jobs={'a': dict(schedule='@daily')}", "cannot have its own schedule"),
        ("jobs=['staging']", "jobs must map names to selections"),
        ("jobs={'a': 'marts'}, exposures={'bord': print}", "Did you mean 'board'?"),
    ],
)
def test_wrong_jobs_say_what_to_do(airflow, shop, arguments, message):
    shop.write(LINKED)
    assert message in seen(airflow, shop, f"job_dags('s', {arguments}, **PROJECT)")


@pytest.mark.slow
def test_every_import_gives_the_same_serialized_dags(airflow, shop, tmp_path):
    shop.write(LINKED)
    airflow.write(
        shop,
        f"""
        dag = DbtLiteDag(DAG_ID, schedule=upstream_assets(**PROJECT), tests="each", **PROJECT)
        job_dags("s", jobs={JOBS}, exposures={{"board": lambda context: None}}, **PROJECT)
        project_dags(PROJECT["project_dir"] + "/..", target=PROJECT["target"])
        """,
    )

    def imported(hash_seed, cache):
        environment = {name: value for name, value in os.environ.items() if not name.startswith("AIRFLOW")}
        environment |= settings(airflow.file.parents[1])
        environment |= {"PYTHONHASHSEED": hash_seed, "DBTLITE_CACHE_DIR": str(tmp_path / cache)}
        command = [sys.executable, "-m", airflow_assets.__name__, str(tmp_path / "dags.json")]
        subprocess.run(command, env=environment, cwd=Path(__file__).parents[2], check=True)
        return (tmp_path / "dags.json").read_text()

    cold = imported("1", "one")
    assert f"{APP}/orders" in cold
    assert imported("2", "one") == cold
    assert imported("3", "another") == cold


def test_a_table_is_not_announced_when_a_run_leaves_out_an_earlier_test_of_it(airflow, duckdb_project):
    duckdb_project.configure("flags: {indirect_selection: empty}")
    duckdb_project.write(
        {
            "models/a.sql": "select 1 as id",
            "models/b.sql": "select * from {{ ref('a') }}",
            "tests/early.sql": "select * from {{ ref('a') }} where id = 0",
            "tests/late.sql": "select * from {{ ref('a') }} except select * from {{ ref('b') }}",
        }
    )
    airflow.write(duckdb_project)
    if AIRFLOW_2:
        airflow.worker.submit(airflow_assets.register).result()
    assert airflow.run(conf={"select": "a b late"}).state == "success"
    assert airflow.worker.submit(airflow_assets.announced, airflow.dag_id).result() == []
    airflow.run(conf={"select": "a b early late"})
    assert airflow.worker.submit(airflow_assets.announced, airflow.dag_id).result() == [
        f"{APP}/a",
        f"{APP}/b",
    ]


def test_a_dag_without_a_schedule_runs_only_when_triggered(airflow, shop):
    assert seen(airflow, shop, "dag = DbtLiteDag('d', **PROJECT)")["d"].schedule == "NullTimetable"
