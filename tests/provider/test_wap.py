"""`wap` in a DAG."""

import pytest

from tests.execution.wap.test_tests import by_name, prepared

pytest_plugins = ["tests.support.airflow"]


@pytest.fixture
def shop(project):
    prepared(project).run("build")
    project.sql("update raw.t set id = 3")
    return project


@pytest.mark.parametrize("tests", ["grouped", "each", "inline"])
def test_a_nodes_own_tests_run_in_its_task_and_a_failure_emits_no_event(airflow, shop, tests):
    shop.run("build", fails=True)
    airflow.deploy(shop, f"dag = DbtLiteDag(DAG_ID, tests={tests!r}, **PROJECT)")
    run = airflow.run()
    assert (run.state, run.statuses()) == ("failed", shop.statuses())
    assert {key for key in run.states if key.startswith("test.")} == {"test.to_child", "test.to_sibling"}
    assert (run.states["model.m"], run.states["model.child"]) == ("failed", "upstream_failed")
    assert shop.sql("select id from app.m") == ["1"]
    assert [uri.rpartition("/")[2] for uri in airflow.asset_events()] == []

    shop.sql("update raw.t set id = 1")
    assert airflow.run().state == "success"
    assert "m" in [uri.rpartition("/")[2] for uri in airflow.asset_events()]


def test_a_run_may_publish_anyway_and_its_report_says_so(airflow, shop, tmp_path):
    airflow.deploy(shop, f"dag = DbtLiteDag(DAG_ID, artifacts_path={str(tmp_path / 'runs')!r}, **PROJECT)")
    run = airflow.run(conf={"publish_anyway": True})
    statuses = by_name(run.statuses())
    assert (run.state, statuses["m"], statuses["to_parent"]) == ("failed", "success", "fail")
    assert shop.sql("select id from app.m") == ["3"]
    report = next((tmp_path / "runs").rglob("report.html")).read_text()
    assert "Published before their tests" in report
    assert "Live with rows that failed" in report


def test_without_tests_it_is_published_untested(airflow, shop, tmp_path):
    code = f"dag = DbtLiteDag(DAG_ID, tests='none', artifacts_path={str(tmp_path / 'runs')!r}, **PROJECT)"
    airflow.deploy(shop, code)
    assert airflow.run().state == "success"
    assert shop.sql("select id from app.m") == ["3"]
    assert "Published untested" in next((tmp_path / "runs").rglob("report.html")).read_text()


def test_a_hand_made_task_runs_its_nodes_tests(airflow, shop):
    code = "with DAG(DAG_ID, schedule=None) as dag:\n    DbtLiteOperator(task_id='m', node='m', **PROJECT)"
    airflow.deploy(shop, code)
    assert airflow.run().states == {"m": "failed"}
    assert shop.sql("select id from app.m") == ["1"]


def test_a_runs_vars_cannot_switch_it_on_in_a_task_that_lacks_the_tests(airflow, shop):
    shop.write(
        {"models/m.sql": "{{ config(materialized='table', wap=var('w', false)) }} select * from raw.t"}
    )
    airflow.deploy(shop)
    assert airflow.run(conf={"vars": {"w": True}}).state == "failed"
    assert shop.sql("select id from app.m") == ["1"]


def test_a_run_that_selects_the_node_emits_its_event(airflow, shop):
    shop.sql("update raw.t set id = 1")
    airflow.deploy(shop, "dag = DbtLiteDag(DAG_ID, exclude='to_child to_sibling', **PROJECT)")
    assert airflow.run(conf={"select": "m", "exclude": "inlines"}).state == "success"
    assert [uri.rpartition("/")[2] for uri in airflow.asset_events()] == ["m"]
