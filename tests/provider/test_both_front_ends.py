"""The command line and a DAG follow the same rules."""

import json
from datetime import UTC, datetime

import pytest

from tests.support.airflow import AIRFLOW_2

pytest_plugins = ["tests.support.airflow"]
TYPO = "The selection criterion 'ordrs' does not match any enabled nodes. Did you mean 'orders'?"
MODELS = {"models/orders.sql": "select 1 as id", "models/people.sql": "select 1 as id"}


def test_a_mistyped_selector_is_a_warning_every_time(airflow, duckdb_project):
    duckdb_project.write(MODELS)
    assert TYPO in duckdb_project.run("build --select people ordrs")

    airflow.write(duckdb_project, "dag = DbtLiteDag(DAG_ID, select='people ordrs', **PROJECT)")
    airflow.load()  # from now on the plan is cached
    run = airflow.run()
    assert run.state == "success"
    assert run.log.count(TYPO) > run.log.count(f"In the DAG {airflow.dag_id}: {TYPO}") > 0

    airflow.write(duckdb_project)
    for _ in range(2):
        assert TYPO in airflow.run(conf={"select": "people ordrs"}).log


@pytest.mark.parametrize(
    "flag", ["warn_error: true", "warn_error_options: {error: [NoNodesForSelectionCriteria]}"]
)
def test_with_warn_error_a_mistyped_selector_stops_the_run(airflow, duckdb_project, flag):
    duckdb_project.configure(f"flags: {{{flag}}}")
    duckdb_project.write(MODELS)
    assert TYPO in duckdb_project.run("build --select people ordrs", fails=True)

    airflow.write(duckdb_project, "dag = DbtLiteDag(DAG_ID, select='people ordrs', **PROJECT)")
    for _ in range(2):
        assert TYPO in airflow.load().error

    airflow.write(duckdb_project)
    run = airflow.run(conf={"select": "people ordrs"})
    assert (run.state, run.states["run_start"], run.tasks("success")) == ("failed", "failed", set())
    assert TYPO in run.log


def test_an_unexpected_exception_is_the_error_of_one_node(airflow, duckdb_project):
    odd = """{not_null: {name: a_odd, config: {fail_calc: "'n' || count(*)", warn_if: is not null, error_if: is not null}}}"""
    tests = f"[{odd}, {{unique: {{name: b_fine}}}}]"
    duckdb_project.write(
        {
            "models/orders.sql": "select 1 as id",
            "models/child.sql": "select * from {{ ref('orders') }}",
            "models/s.yml": f"models: [{{name: orders, columns: [{{name: id, data_tests: {tests}}}]}}]",
        }
    )
    assert "Unexpected ValueError" in duckdb_project.run("build", fails=True)
    statuses = duckdb_project.statuses()
    assert {key.split(".")[2]: status for key, status in statuses.items()} == {
        "orders": "success",
        "a_odd": "error",
        "b_fine": "pass",
        "child": "skipped",
    }

    again = "dict(retries=1, retry_delay=timedelta(0))"
    airflow.write(duckdb_project, f"dag = DbtLiteDag(DAG_ID, operator_args={again}, **PROJECT)")
    run = airflow.run()
    assert (run.state, run.statuses(), run.tries["test.orders"]) == ("failed", statuses, 2)
    assert "Unexpected ValueError" in run.log


@pytest.mark.parametrize(
    ("inline", "project_file"),
    [
        ("{{ config(meta={'run': invocation_id}) }}", ""),
        ("{{ config(meta={'run': invocation_id | upper | replace('-', '_')}) }}", ""),
        ("", "models: {+meta: {run: '{{ invocation_id }}'}}"),
    ],
)
def test_config_sees_the_invocation_id_of_the_run(airflow, duckdb_project, inline, project_file):
    sql = inline + "select lower(replace('{{ config.meta_get('run') }}', '_', '-')) as run"
    duckdb_project.configure(project_file)
    duckdb_project.write({"models/a.sql": sql, "models/b.sql": sql})
    seen = "select run from app.a union select run from app.b"
    airflow.write(duckdb_project)
    for _ in range(2):
        duckdb_project.run("run")
        assert duckdb_project.sql(seen) == [
            duckdb_project.artifact("run_results.json")["metadata"]["invocation_id"]
        ]
        results = airflow.run().xcoms["run_end", "run_results.json"]
        assert duckdb_project.sql(seen) == [results["metadata"]["invocation_id"]]


def test_a_dag_refuses_a_relation_that_is_named_after_the_invocation(airflow, duckdb_project):
    duckdb_project.write({"models/a.sql": "{{ config(alias='a_' ~ invocation_id) }} select 1 as id"})
    airflow.write(duckdb_project)
    run = airflow.run()
    assert run.states["run_start"] == "failed"
    assert "cannot set invocation_id" in run.log


BATCHED = """
{{ config(materialized='incremental', incremental_strategy='microbatch', unique_key='id',
          event_time='at', batch_size='day', begin='2024-01-01', lookback=2) }}
{% set day = model.batch.id if model.batch %}
-- The second day fails once. A sequence counts the attempts, since no rollback undoes it.
select {{ day }} as id, now() as at, 1 / (nextval('day_{{ day }}') - {{ (day == '20240102') | int }}) as n
"""
DAYS = [f"day_2024010{n}" for n in (1, 2, 3)]
AFRESH = ";".join(["delete from app.m", *(f"alter sequence {day} restart" for day in DAYS)])
ATTEMPTS = "select last_value from pg_sequences order by sequencename"


def fail_one_batch(project, sql=BATCHED):
    project.write({"models/m.sql": sql})
    project.sql(";".join(f"create sequence {day}" for day in DAYS))
    project.run("run --event-time-start 2024-01-01 --event-time-end 2024-01-04", fails=True)


def run_with_a_retry(airflow, project, more=""):
    schedule = "'@daily'" if AIRFLOW_2 else "CronDataIntervalTimetable('@daily', 'UTC')"
    airflow.write(
        project,
        f"""
        from airflow.timetables.interval import CronDataIntervalTimetable
        again = dict(retries=1, retry_delay=timedelta(0))
        dag = DbtLiteDag(DAG_ID, schedule={schedule}, operator_args=again, **PROJECT)
        {more}
        """,
    )
    run = airflow.run(logical_date=datetime(2024, 1, 4, 5, tzinfo=UTC))
    assert (run.state, run.tries["model.m"]) == ("success", 2)


def test_the_next_attempt_runs_only_the_batches_that_failed(airflow, project):
    fail_one_batch(project)
    project.run("retry")
    assert project.sql(ATTEMPTS) == ["1", "2", "1"]

    project.sql(AFRESH)
    run_with_a_retry(airflow, project)
    assert project.sql(ATTEMPTS) == ["1", "2", "1"]
    assert project.sql("select count(*) from app.m") == ["3"]


def test_a_pre_hook_may_delete_finished_batches_so_all_run_again(airflow, project):
    hook = "{% if is_incremental() %}delete from {{ this }}{% endif %}"
    fail_one_batch(project, BATCHED.replace("lookback=2", f"lookback=2, pre_hook={hook!r}"))
    project.run("retry")
    assert project.sql("select count(*) from app.m") == ["3"]

    project.sql(AFRESH)
    run_with_a_retry(airflow, project)
    assert project.sql("select count(*) from app.m") == ["3"]


def test_all_batches_run_again_if_the_table_is_gone(project):
    fail_one_batch(project)
    project.sql("drop table app.m")
    project.run("retry")
    assert project.sql("select count(*) from app.m") == ["3"]


def test_a_batch_that_fails_twice_is_still_the_one_that_is_left(project):
    fail_one_batch(project)
    project.sql(f"alter sequence {DAYS[1]} restart")
    project.run("retry", fails=True)
    project.run("retry")
    assert project.sql(ATTEMPTS) == ["1", "2", "1"]


def test_all_batches_run_again_after_a_task_of_the_user(airflow, project):
    fail_one_batch(project)
    project.sql(AFRESH)
    run_with_a_retry(
        airflow, project, "task(task_id='load', dag=dag)(lambda: 1)() >> dag.get_task('model.m')"
    )
    assert project.sql(ATTEMPTS) == ["2", "2", "2"]


def test_with_warn_error_a_run_may_select_from_one_of_several_groups(airflow, duckdb_project):
    duckdb_project.configure("flags: {warn_error: true}")
    duckdb_project.write(MODELS)
    airflow.write(
        duckdb_project,
        """
        with DAG(DAG_ID, schedule=None) as dag:
            for name in ("orders", "people"):
                DbtLiteTaskGroup(group_id=name, select=name, **PROJECT)
        """,
    )
    run = airflow.run(conf={"select": "orders"})
    assert (run.state, run.states["orders.model.orders"]) == ("success", "success")


def test_hooks_and_artifacts_see_the_invocation_id_in_a_config(airflow, duckdb_project, tmp_path):
    hook = "create or replace table app.seen as select '{{ results[0].node.config.meta.run }}' as run"
    duckdb_project.configure(f'on-run-end: ["{hook}"]')
    duckdb_project.write({"models/a.sql": "{{ config(meta={'run': invocation_id}) }} select 1 as id"})
    airflow.write(duckdb_project, f"dag = DbtLiteDag(DAG_ID, artifacts_path='{tmp_path}/out', **PROJECT)")
    for _ in range(2):
        own = airflow.run().xcoms["run_end", "run_results.json"]["metadata"]["invocation_id"]
        assert duckdb_project.sql("select run from app.seen") == [own]
    manifests = [json.loads(path.read_bytes()) for path in tmp_path.glob("out/*/*/manifest.json")]
    assert {
        m["nodes"]["model.shop.a"]["meta"]["run"] == m["metadata"]["invocation_id"] for m in manifests
    } == {True}
