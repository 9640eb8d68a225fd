"""`dbtlite demo`, and the example DAGs that it runs."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import airflow_worker
from tests.support.examples import EXAMPLES, deployed

pytest_plugins = ["tests.support.airflow"]


@pytest.mark.slow
def test_the_demo_shows_a_blocked_branch_a_green_run_and_a_withheld_table(tmp_path, monkeypatch):
    monkeypatch.setenv("AIRFLOW__DATABASE__SQL_ALCHEMY_CONN", f"sqlite:///{tmp_path}/users_own.db")
    (tmp_path / ".demo").mkdir()
    (tmp_path / ".demo/warehouse.duckdb").write_text("left by an interrupted demo")

    command = [sys.executable, "-m", "airflow_dbtlite", "demo"]
    output = subprocess.check_output(command, cwd=tmp_path, text=True, stderr=subprocess.STDOUT)

    _, stale, fresh, bad = re.split(r"(?m)^\d\. ", output)
    assert re.search(r"failed +freshness.raw.payments", stale)
    assert re.search(r"blocked +model.revenue_by_country", stale)
    assert re.search(r"success +model.customers", stale)
    assert "The run is green" in fresh
    assert re.search(r"Japan +1 +1 +99.00", fresh)
    assert re.search(r"failed +model.revenue_by_country", bad)
    assert "Not published, since revenue_is_positive did not pass" in bad
    assert "The run is red" in bad
    assert re.search(r"Japan +1 +1 +99.00", bad)
    assert "127.0.0.1" in bad
    assert not (tmp_path / "users_own.db").exists()


def test_the_examples_run_on_postgres_as_they_do_under_compose(airflow, postgres):
    environment = {"AIRFLOW_CONN_SHOP_WAREHOUSE": postgres.url, "SHOP_WAREHOUSE_TYPE": "postgres"}
    airflow.file.unlink(missing_ok=True)
    with deployed(airflow.file.parent, "shop_load_dag.py", "shop_dag.py"):
        for dag_id in ("shop_load", "shop"):
            assert airflow.worker.submit(airflow_worker.run, dag_id, environment).result().state == "success"
    rows = postgres.sql("select country, revenue from shop.revenue_by_country order by country")
    assert rows == ["Brazil|49.25", "Japan|99.00", "Nigeria|60.40"]
    logged = postgres.sql("select source, status from shop.freshness_log order by source")
    assert logged == ["raw.customers|pass", "raw.payments|pass"]


def test_every_example_file_is_deployed_by_a_test():
    sources = "".join(file.read_text() for file in Path(__file__).parents[1].rglob("test_*.py"))
    named = re.findall(r'"([^"]+\.py)"', "\n".join(re.findall(r"deployed\(([^)]*)\)", sources)))
    assert {file.name for file in EXAMPLES.rglob("*.py")} == set(named)
