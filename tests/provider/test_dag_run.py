"""DAGs run with dag.test(), on real warehouses."""

import json

import pytest

from tests.support import airflow_shop
from tests.support.airflow import AIRFLOW_2
from tests.support.airflow_shop import ORDERS_BRANCH, load

pytest_plugins = ["tests.support.airflow"]
RETRIES = "operator_args={'retries': 1, 'retry_delay': timedelta(0)}"
LOG_RESULTS = """
on-run-start: ["create table audit (node text, status text, run text)"]
on-run-end:
  - "{% for r in results %} insert into audit
     values ('{{ r.node.name }}', '{{ r.status }}', '{{ invocation_id }}'); {% endfor %}"
"""


def test_a_stale_source_blocks_its_branch_until_data_arrives(airflow, any_project):
    any_project.write(airflow_shop.FILES)
    load(any_project, "orders", 1, hours_ago=50)
    load(any_project, "people", 1, hours_ago=2)
    airflow.write(
        any_project,
        f"dag = DbtLiteDag(DAG_ID, schedule=None, default_args={{'soft_fail': True}}, {RETRIES}, **PROJECT)",
    )

    red = airflow.run()
    assert red.state == "failed"
    assert red.tasks("failed") == {"freshness.raw.orders", "run_end"}
    assert red.tasks("upstream_failed") == ORDERS_BRANCH
    assert max(red.tries.values()) == 1
    assert red.statuses("sources.json") == {
        "source.shop.raw.orders": "error",
        "source.shop.raw.people": "warn",
    }
    assert red.statuses()["model.shop.report"] == "skipped"
    assert "1 day" in red.xcoms["freshness.raw.orders", "results"]["results"][0]["message"]
    assert "WARN source.shop.raw.people" in red.log
    assert any_project.sql("select id from app.people") == ["1"]

    load(any_project, "orders", 2, hours_ago=0)
    green = airflow.run()
    assert green.state == "success"
    assert any_project.sql("select n from app.report") == ["2"]
    assert "select count(*) as n from" in green.log
    assert not (any_project.dir / "target").exists()


def test_a_gate_waits_for_its_timeout_but_not_on_a_broken_query(airflow, project):
    project.write(airflow_shop.FILES)
    load(project, "orders", 1, hours_ago=50)
    airflow.write(
        project,
        """
        gate = FreshnessGate(timeout=timedelta(seconds=3), poke_interval=0.5)
        dag = DbtLiteDag(DAG_ID, schedule=None, freshness=gate, **PROJECT)
        """,
    )
    run = airflow.run()
    assert run.statuses("sources.json") == {
        "source.shop.raw.orders": "error",
        "source.shop.raw.people": "runtime error",
    }
    assert run.log.count("Checking the freshness of source.shop.raw.people") == 1
    assert run.log.count("Checking the freshness of source.shop.raw.orders") > 1
    assert "Waited 0:00:03" in run.log


def test_only_database_errors_use_retries_and_run_end_sees_every_result(airflow, project):
    project.configure(LOG_RESULTS)
    project.write(
        {
            "models/twice.sql": "select 1 as id union all select 1",
            "models/blocked.sql": "select * from {{ ref('twice') }}",
            "models/bad_sql.sql": "select * from nowhere",
            "models/bad_jinja.sql": "{{ exceptions.raise_compiler_error('no') if execute }} select 1",
            "models/died.sql": "select 1 as id",
            "models/s.yml": "models: [{name: twice, columns: [{name: id, data_tests: [unique, not_null]}]}]",
        }
    )
    airflow.write(
        project,
        f"""
        dag = DbtLiteDag(DAG_ID, schedule=None, {RETRIES}, **PROJECT)
        dag.get_task("model.died").execute = lambda context: 1 / 0
        """,
    )
    run = airflow.run()
    assert run.state == "failed"
    assert {task_id for task_id, tries in run.tries.items() if tries > 1} == {"model.bad_sql", "model.died"}
    assert project.sql("select node, status from audit order by node") == [
        "bad_jinja|error",
        "bad_sql|error",
        "blocked|skipped",
        "died|error",
        "not_null_twice_id|pass",
        "twice|success",
        "unique_twice_id|fail",
    ]
    invocation = run.xcoms["run_end", "run_results.json"]["metadata"]["invocation_id"]
    assert project.sql("select distinct run from audit") == [invocation]


def test_inline_tests_run_after_their_model_and_not_after_its_failure(airflow, duckdb_project):
    duckdb_project.write(
        {
            "models/good.sql": "select 1 as id",
            "models/bad.sql": "select id from nowhere",
            "tests/of_good.sql": "select * from {{ ref('good') }}",
            "tests/of_bad.sql": "select * from {{ ref('bad') }}",
        }
    )
    airflow.write(duckdb_project, "dag = DbtLiteDag(DAG_ID, schedule=None, tests='inline', **PROJECT)")
    run = airflow.run()
    assert run.tasks("failed") == {"model.good", "model.bad", "run_end"}
    assert run.statuses() == {
        "model.shop.good": "success",
        "test.shop.of_good": "fail",
        "model.shop.bad": "error",
        "test.shop.of_bad": "skipped",
    }


def test_a_group_is_skipped_or_blocked_as_a_whole_and_runs_no_hooks(airflow, project):
    project.configure("on-run-end: ['create table hooked (id int)']")
    project.write({"models/one.sql": "select 1 as id"})
    airflow.write(
        project,
        """
        def skip():
            raise AirflowSkipException

        with DAG(DAG_ID, schedule=None):
            task(skip)() >> DbtLiteTaskGroup(group_id="skipped", **PROJECT)
            task(task_id="fail")(lambda: 1 / 0)() >> DbtLiteTaskGroup(group_id="blocked", **PROJECT)
        """,
    )
    run = airflow.run()
    assert (run.state, run.states["skipped.run_end"], run.states["blocked.run_end"]) == (
        "failed",
        "skipped",
        "failed",
    )
    assert project.sql("select to_regclass('hooked')") == ["~"]


def test_hand_made_tasks_with_vars_and_the_connections_members(airflow, project):
    project.write(airflow_shop.FILES)
    project.write(
        {"models/who.sql": "select '{{ target.user if execute }} {{ var('a') }} {{ var('b') }}' as x"}
    )
    load(project, "orders", 1, hours_ago=0)
    airflow.write(
        project,
        """
        target = Target(type="postgres", conn_id="warehouse", schema="app", vars={"a": "low", "b": "low"})
        shared = PROJECT | dict(target=target, vars={"b": "{{ target.schema }}"})
        with DAG(DAG_ID, schedule=None):
            gate = SourceFreshnessSensor(task_id="gate", source="raw.orders", **shared)
            gate >> DbtLiteOperator(task_id="by_name", node="orders", **shared)
            DbtLiteOperator(task_id="by_id", node="model.shop.who", **shared)
            DbtLiteOperator(task_id="typo", node="ordrs", retries=1, **shared)
        """,
    )
    run = airflow.run()
    assert run.tasks("failed") == {"typo"}
    assert "node='ordrs' matches nothing to run. Did you mean 'orders'?" in run.log
    assert project.sql("select id, x from app.orders, app.who") == ["1|postgres low app"]


@pytest.mark.parametrize(
    ("target", "connection", "message"),
    [
        ("type='postgres', conn_id='gone'", None, "Airflow has no connection 'gone'"),
        ("", None, "Airflow has no connection 'duckdb_default'"),
        ("conn_id='warehouse'", {"conn_type": "duckdb"}, "names no DuckDB file"),
        ("conn_id='warehouse'", {"conn_type": "postgres", "host": "db"}, "the target's type is 'duckdb'"),
    ],
)
def test_an_unusable_connection_says_what_to_do(airflow, duckdb_project, target, connection, message):
    duckdb_project.write({"models/one.sql": "select 1 as id"})
    airflow.write(
        duckdb_project,
        f"dag = DbtLiteDag(DAG_ID, schedule=None, {RETRIES}, **PROJECT | dict(target=Target({target})))",
    )
    run = airflow.run(
        connected=False, **({"AIRFLOW_CONN_WAREHOUSE": json.dumps(connection)} if connection else {})
    )
    assert (run.states["run_start"], run.tries["run_start"]) == ("failed", 1 if connection else 2)
    assert run.states["model.one"] == "upstream_failed"
    assert message in run.log


def test_a_killed_task_cancels_its_query_and_fails(airflow, project):
    project.write({"models/slow.sql": "{{ config(materialized='table') }} select 1 as id from pg_sleep(600)"})
    airflow.write(
        project,
        f"""
        import threading, time, psycopg2

        def kill_once_running(context):
            def watch():
                connection = psycopg2.connect({project.database.url!r})
                connection.autocommit, cursor = True, connection.cursor()
                while cursor.rowcount < 1:
                    time.sleep(0.05)
                    cursor.execute("select from pg_stat_activity where wait_event = 'PgSleep'")
                connection.close()
                context["task"].on_kill()

            threading.Thread(target=watch, daemon=True).start()

        dag = DbtLiteDag(DAG_ID, schedule=None, **PROJECT)
        dag.get_task("model.slow").on_execute_callback = [kill_once_running]
        """,
    )
    run = airflow.run()
    assert run.tasks("failed") == {"model.slow", "run_end"}
    assert project.sql("select count(*) from pg_stat_activity where wait_event = 'PgSleep'") == ["0"]


def test_the_project_s_flags_hold_and_this_has_the_connection_s_database(airflow, duckdb_project):
    duckdb_project.configure("flags: {warn_error_options: {error: [LogTestResult]}}")
    duckdb_project.write(
        {
            "models/m.sql": "select '{{ this.database }}' as x",
            "tests/t.sql": "{{ config(severity='warn') }} select * from {{ ref('m') }}",
        }
    )
    airflow.write(duckdb_project)
    assert airflow.run().states["test.m"] == "failed"
    assert duckdb_project.sql("select x from app.m") == ["warehouse"]


def test_a_trigger_rule_says_when_the_project_starts_and_opens_no_gate(airflow, project):
    project.write(airflow_shop.FILES)
    load(project, "orders", 1, hours_ago=50)
    load(project, "people", 1, hours_ago=0)
    airflow.write(
        project,
        """
        with DAG(DAG_ID, schedule=None) as dag:
            group = DbtLiteTaskGroup(default_args={"trigger_rule": "all_done", "retries": 2}, **PROJECT)
            task(task_id="load")(lambda: 1 / 0)() >> group
        assert dag.get_task("dbt.model.people").retries == 2
        """,
    )
    run = airflow.run()
    assert run.states["dbt.model.people"] == "success"
    assert run.tasks("upstream_failed") == {f"dbt.{key}" for key in ORDERS_BRANCH}


def test_a_mapped_task_that_run_end_waits_for_can_fail_the_run(airflow, project):
    airflow.write(
        project,
        """
        with DbtLiteDag(DAG_ID, **PROJECT) as dag:
            task(task_id="export")(lambda n: 1 / n).expand(n=[1, 0, 2]) >> dag.get_task("run_end")
        """,
    )
    run = airflow.run()
    assert (run.state, run.states["run_end"]) == ("failed", "failed")
    assert "FAILED export" in run.log


def test_run_end_is_not_green_while_a_task_is_still_to_run(airflow, project):
    project.write({"models/late.sql": "select 1 as id"})
    airflow.write(
        project,
        """
        dag = DbtLiteDag(DAG_ID, **PROJECT)
        # This is what run_end sees of a task that is cleared after it has been queued.
        late, end = dag.get_task("model.late"), dag.get_task("run_end")
        late.downstream_task_ids.clear()
        end.upstream_task_ids.remove("model.late")
        end >> late
        """,
    )
    run = airflow.run()
    assert run.tasks("failed") == {"run_end"}
    assert "The task model.late has not finished" in run.log


@pytest.mark.parametrize("fixture", ["project", "duckdb_project"])
def test_a_timeout_from_meta_cancels_the_query(airflow, request, fixture, monkeypatch):
    project = request.getfixturevalue(fixture)
    endless = "pg_sleep(600)" if project.database else "range(1000000000000) where hash(range) = 1"
    config = "materialized='table', meta={'dbtlite': {'execution_timeout': 2}}"
    project.write({"models/slow.sql": f"{{{{ config({config}) }}}} select 1 as id from {endless}"})
    airflow.write(project)
    if AIRFLOW_2:
        airflow.run_into_timeout(monkeypatch)
    else:
        assert airflow.run().tasks("failed") == {"model.slow", "run_end"}
    if project.database:
        assert project.sql("select count(*) from pg_stat_activity where wait_event = 'PgSleep'") == ["0"]


def test_a_secrets_backend_that_is_down_for_a_while_uses_retries(airflow, project):
    project.write({"models/one.sql": "select '{{ var('key') }}' as key"})
    airflow.write(
        project,
        f"""
        import os

        def outage(context):
            # To a task, a backend that fails looks like one that lacks the secret.
            os.environ.update(SECRETS)
            if name := {{1: "AIRFLOW_VAR_KEY", 2: "AIRFLOW_CONN_WAREHOUSE"}}.get(context["ti"].try_number):
                del os.environ[name]

        SECRETS = dict(os.environ)
        dag = DbtLiteDag(DAG_ID, vars={{"key": "{{{{ var.value.key }}}}"}}, {RETRIES}, **PROJECT)
        dag.get_task("model.one").retries = 2
        dag.get_task("model.one").on_execute_callback = [outage]
        """,
    )
    run = airflow.run(AIRFLOW_VAR_KEY="back")
    assert (run.state, run.tries["model.one"]) == ("success", 3)
    assert project.sql("select key from app.one") == ["back"]


def test_run_end_copes_with_the_xcoms_of_an_old_run(airflow, project):
    project.configure(LOG_RESULTS)
    project.write({"models/edited.sql": "select 1 as id", "models/expired.sql": "select 1 as id"})
    airflow.write(
        project,
        """
        def with_a_test_that_is_gone(context):
            ids = ("model.shop.edited", "test.shop.gone")
            results = [{"unique_id": key, "status": "success"} for key in ids]
            context["ti"].xcom_push("results", {"task_id": "model.edited", "results": results})

        def as_object_storage_gives_a_lost_file(context):
            context["ti"].xcom_push("results", "s3://bucket/xcom/0001")

        dag = DbtLiteDag(DAG_ID, **PROJECT)
        dag.get_task("model.edited").execute = with_a_test_that_is_gone
        dag.get_task("model.expired").execute = as_object_storage_gives_a_lost_file
        """,
    )
    assert airflow.run().state == "success"
    assert project.sql("select node, status from audit order by node") == [
        "edited|success",
        "expired|skipped",
    ]


def test_extras_name_the_place_but_the_targets_database_beats_them(airflow, project):
    project.write({"models/who.sql": "select '{{ [target.user, target.host] | join(' ') if execute }}' as x"})
    airflow.write(project)
    extra = {"host": "127.0.0.1", "port": project.database.port, "user": "postgres", "dbname": "postgres"}
    airflow.run(AIRFLOW_CONN_WAREHOUSE=json.dumps({"conn_type": "postgres", "extra": extra}))
    assert project.sql("select x from app.who") == ["postgres 127.0.0.1"]


def test_a_result_with_a_nul_fits_the_jsonb_that_holds_xcoms(airflow, project):
    project.write({"models/nul.sql": "select '{{ 'a\\x00b' }}' as x"})
    airflow.write(project)
    run = airflow.run()
    for xcom in (run.xcoms["model.nul", "results"], run.xcoms["run_end", "run_results.json"]):
        stored = f"select $json${json.dumps(xcom)}$json$::jsonb #>> '{{results,0,compiled_code}}'"
        assert project.sql(stored) == ["select 'a\N{REPLACEMENT CHARACTER}b' as x"]
