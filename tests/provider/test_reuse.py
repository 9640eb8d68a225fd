"""`reuse=True` with one task a node."""

import pytest

from tests.provider.test_packs import FRESH, RAW, SOURCES, STALE, events, model, ref

pytest_plugins = ["tests.support.airflow"]
FILES = {
    "models/raw.yml": SOURCES,
    "models/a.sql": model([], sql=f"select id from {FRESH}"),
    "models/b.sql": model([], sql=f"select id from {STALE}"),
    "models/both.sql": model([], sql=f"select a.id from {ref('a')} a, {ref('b')} b"),
    "models/of_a.sql": model([], sql=f"select id from {ref('a')}"),
    "tests/small.sql": f"select * from {ref('of_a')} where id > {{{{ var('most', 5) }}}}",
}
NODES = {"model.a", "model.b", "model.both", "model.of_a", "test.of_a"}


@pytest.fixture
def shop(project):
    project.write(FILES)
    project.sql(f"{RAW}; update raw.stale set at = now()")
    project.run("build --reuse")
    return project


def test_what_is_unchanged_starts_no_worker_and_emits_no_event(airflow, shop):
    airflow.deploy(shop, "dag = DbtLiteDag(DAG_ID, reuse=True, **PROJECT)")
    run = airflow.run()
    assert (run.state, run.tasks("skipped"), events(airflow)) == ("success", NODES, [])
    assert list(run.statuses().values()) == ["reused"] * 5
    assert "Reused 5 nodes" in run.log

    shop.sql("update raw.stale set id = 2")
    run = airflow.run()
    assert (run.state, run.tasks("skipped")) == ("success", {"model.of_a", "test.of_a"})
    assert (run.statuses()["model.shop.a"], events(airflow)) == ("reused", ["b", "both"])
    assert "built since source.shop.raw.stale has changed" in run.log


def test_no_model_gets_past_a_failed_gate(airflow, shop):
    shop.sql("update raw.stale set at = now() - interval '9 days'")
    shop.run("build --reuse")
    shop.sql("update raw.fresh set id = 2")
    airflow.deploy(shop, "dag = DbtLiteDag(DAG_ID, reuse=True, **PROJECT)")
    run = airflow.run()
    assert (run.state, run.tasks("upstream_failed")) == ("failed", {"model.b", "model.both"})
    assert shop.sql("select id from app.both") == ["1"]


def test_a_table_that_passes_its_test_only_later_gets_its_event_then(airflow, shop):
    shop.sql("update raw.fresh set id = 7")
    airflow.deploy(shop, "dag = DbtLiteDag(DAG_ID, reuse=True, select='+of_a', **PROJECT)")
    assert (airflow.run().state, events(airflow)) == ("failed", ["a"])
    run = airflow.run(conf={"vars": {"most": 9}})
    assert (run.statuses()["model.shop.of_a"], events(airflow)) == ("reused", ["a", "of_a"])


def test_a_users_tasks_are_not_skipped_and_what_follows_them_is_checked_then(airflow, shop):
    code = f"""
        with DbtLiteDag(DAG_ID, reuse=True, **PROJECT) as dag:
            @task
            def load():
                import psycopg2
                with psycopg2.connect({shop.database.url!r}) as connection:
                    connection.cursor().execute("update raw.stale set id = 3")
            dag.get_task("run_start") >> load() >> dag.get_task("model.b")
            dag.get_task("model.of_a") >> task(task_id="export")(lambda: None)()"""
    airflow.deploy(shop, code)
    run = airflow.run()
    assert (run.state, run.tasks("skipped")) == ("success", {"test.of_a"})
    assert shop.sql("select id from app.b") == ["3"]


def test_a_dag_and_the_command_line_share_the_record_on_duckdb(airflow, duckdb_project):
    duckdb_project.write({"models/a.sql": model([]), "models/b.sql": model([], sql=f"from {ref('a')}")})
    airflow.deploy(duckdb_project, "dag = DbtLiteDag(DAG_ID, reuse=True, **PROJECT)")
    assert set(airflow.run().statuses().values()) == {"success"}
    assert "REUSED=2" in duckdb_project.run("build --reuse")
