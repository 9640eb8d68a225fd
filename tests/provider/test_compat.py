"""Each use of Airflow's internals has a contract here, which fails first when a release of Airflow moves it."""

import pytest

from tests.support import airflow_contracts, airflow_shop
from tests.support.airflow_contracts import CONTRACTS

pytest_plugins = ["tests.support.airflow"]
PLAIN = {"DBTLITE_PLAIN_DAG": "1"}
NO_MINI_SCHEDULER = {"AIRFLOW__SCHEDULER__SCHEDULE_AFTER_TASK_EXECUTION": "False"}


@pytest.mark.parametrize("contract", CONTRACTS, ids=lambda contract: contract.__name__)
def test_contract(airflow, contract):
    airflow.worker.submit(contract).result()


def test_what_a_running_task_relies_on(airflow, duckdb_project):
    """Its state outlives an attempt, its rendered fields are stored late, and it can drop an outlet."""
    airflow.write(
        duckdb_project,
        """
        from airflow_dbtlite.provider.compat import internals, sdk, versions
        from airflow_dbtlite.provider.compat.task_state import TaskState

        class Own(sdk.BaseOperator):
            template_fields = ("sql",)
            overwrite_rtif_after_execution = True
            sql = ""

            def execute(self, context):
                state = TaskState(context, "key", fallback_task="first")
                if state.get() is None:
                    state.set("from the first attempt")
                    raise RuntimeError("once")
                assert (versions.times_cleared(context), versions.was_cleared(context)) == (0, False)
                assert versions.states_of(context, ["first", "none"]) == {"first": "success"}
                internals.add_params(context, {"added": 1})
                assert self.render_template("{{ params.added }}", context) == "1"
                self.sql = state.get()
                internals.store_rendered_fields(context)
                internals.keep_outlets(self, lambda outlet: "kept" in outlet.uri)

        def make():
            dag = DAG(DAG_ID, schedule=None)
            outlets = [sdk.Asset("x-test://kept/a"), sdk.Asset("x-test://dropped/a")]
            own = Own(task_id="own", dag=dag, retries=1, retry_delay=timedelta(0), outlets=outlets)
            task(task_id="first", dag=dag)(lambda: None)() >> own
            internals.register(dag)
            if not sdk.AIRFLOW_3:  # whose dag.test() emits events only for datasets that it knows
                dag.sync_to_db()

        make()
        """,
    )
    run = airflow.run()
    assert (run.state, run.tries["own"]) == ("success", 2)
    assert (
        "from the first attempt"
        in airflow.metadata("rendered_task_instance_fields", "rendered_fields", "task_id = 'own'")[0]
    )
    assert airflow.asset_events() == ["x-test://kept/a"]


@pytest.fixture
def shop(duckdb_project):
    duckdb_project.write(airflow_shop.FILES)
    return duckdb_project


GROUP = """
with DAG(DAG_ID, schedule=None, default_args={"retries": 2}) as dag:
    group = DbtLiteTaskGroup(group_id="shop", operator_args={"pool": "heavy"}, **PROJECT)
    task(task_id="load")(lambda: None)() >> group >> task(task_id="export")(lambda: None)()
"""


@pytest.mark.parametrize("code", ["dag = DbtLiteDag(DAG_ID, **PROJECT)", GROUP], ids=["dag", "group"])
def test_a_plain_dag_is_the_same_dag(airflow, shop, code):
    airflow.write(shop, code)
    quick, plain = (
        airflow.worker.submit(airflow_contracts.serialized, airflow.dag_id, environment).result()
        for environment in ({}, PLAIN)
    )
    assert plain == quick


def test_a_plain_dag_takes_no_shortcut_and_runs(airflow, shop):
    airflow.write(
        shop,
        """
        from unittest.mock import patch
        from airflow_dbtlite.provider.compat import shortcuts

        with patch.multiple(shortcuts, new_operator=None, supply_on_demand=None, _FillingGroup=None):
            dag = DbtLiteDag(DAG_ID, **PROJECT)
        """,
    )
    assert "not callable" in airflow.load().error
    assert airflow.load(inside="model.orders", **PLAIN, **NO_MINI_SCHEDULER) == airflow.load(**PLAIN)
    for table in ("orders", "people"):
        airflow_shop.load(shop, table, 1, hours_ago=0)
    assert airflow.run(**PLAIN).state == "success"
    assert shop.sql("select n from app.report") == ["1"]


def test_a_subclass_in_another_module_finds_a_project_beside_the_dag_file(airflow, shop, tmp_path):
    (tmp_path / "house_style.py").write_text(
        "from airflow_dbtlite import DbtLiteDag\n"
        "class Base(DbtLiteDag):\n"
        "    def __init__(this, *args, **kwargs):\n"
        "        super().__init__(*args, tags=['dbt'], **kwargs)\n"
        "class HouseDag(Base):\n"
        "    def __init__(self, *args, **kwargs):\n"
        "        super().__init__(*args, **kwargs)\n"
    )
    airflow.write(
        shop,
        f"""
        import os, runpy
        HouseDag = runpy.run_path({str(tmp_path / "house_style.py")!r})["HouseDag"]
        folder = os.path.relpath(PROJECT["project_dir"], os.path.dirname(__file__))
        dag = HouseDag(DAG_ID, project_dir=folder, target=PROJECT["target"])
        """,
    )
    dag = airflow.load()
    assert (dag.error, dag.fileloc) == (None, str(airflow.file))
    assert "model.report" in dag.upstream
