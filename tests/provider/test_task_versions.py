"""Which files a task builds, and when it refuses to. test_scheduler.py has whole deployments."""

import pytest

pytest_plugins = ["tests.support.airflow"]
FILES = {"models/a.sql": "select error('no') as id", "models/b.sql": "-- {{ ref('a') }}\nselect 1 as id"}


@pytest.fixture
def shop(duckdb_project):
    duckdb_project.configure("models: {+materialized: table}")
    duckdb_project.write(FILES)
    return duckdb_project


def test_a_task_that_airflow_starts_past_a_failed_parent_builds_nothing(airflow, shop):
    """Airflow's DAG lacks the edge, as one from before the deployment that added the ref would."""
    airflow.write(
        shop,
        """
        dag = DbtLiteDag(DAG_ID, **PROJECT)
        a, b = dag.get_task("model.a"), dag.get_task("model.b")
        a.downstream_task_ids.discard("model.b")
        b.upstream_task_ids.clear()
        dag.get_task("run_start") >> b
        """,
    )
    run = airflow.run()
    assert run.states["model.b"] == "failed"
    assert "though model.a has not succeeded" in run.log


def test_a_trigger_rule_that_a_user_set_on_a_task_still_holds(airflow, shop):
    airflow.write(
        shop, "dag = DbtLiteDag(DAG_ID, **PROJECT)\ndag.get_task('model.b').trigger_rule = 'all_done'"
    )
    assert airflow.run().states["model.b"] == "success"


@pytest.mark.parametrize(
    ("extract", "is_wired"), [("(0)", True), (".expand(n=[1, 2])", True), ("(0)", False)]
)
def test_a_seed_takes_the_file_that_the_task_before_it_wrote(airflow, duckdb_project, extract, is_wired):
    duckdb_project.write({"seeds/s.csv": "id\n1\n", "models/m.sql": "select id from {{ ref('s') }}"})
    airflow.write(
        duckdb_project,
        f"""
        from pathlib import Path

        def deploy(context):
            Path(PROJECT["project_dir"], "seeds/s.csv").write_text("id\\n2\\n")
            # A worker would import the file again.
            for member in ("manifest", "plan", "fault"):
                vars(context["task"]._project).pop(member, None)

        with DbtLiteDag(DAG_ID, **PROJECT) as dag:
            dag.get_task("seed.s").on_execute_callback = [deploy]
            if {is_wired}:
                task(task_id="extract")(lambda n: None){extract} >> dag.get_task("seed.s")
        """,
    )
    assert airflow.run().state == "success"
    assert duckdb_project.sql("from app.m") == ["2" if is_wired else "1"]
