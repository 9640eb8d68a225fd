"""Workers that share no disk: CeleryExecutor, Redis, and two workers with their own caches and logs."""

import shutil
import subprocess
from contextlib import ExitStack, contextmanager

import pytest

from tests.support import airflow_shop
from tests.support.airflow import connection, dag_file
from tests.support.airflow_scheduler import Scheduler
from tests.support.airflow_shop import load
from tests.support.postgres import free_port

pytestmark = pytest.mark.cluster
WORKERS = ("east", "west")
DAG = """
from datetime import UTC, datetime

dag = DbtLiteDag(DAG_ID, schedule="@once", start_date=datetime(2025, 1, 1, tzinfo=UTC), **PROJECT)
for step in dag.tasks:
    step.queue = "west" if step.task_id in ("model.orders", "model.report", "run_start") else "east"
"""


@contextmanager
def redis(folder):
    if not shutil.which("redis-server"):
        pytest.skip("redis-server is not installed, so the run on Celery was left out.")
    port = free_port()
    command = ["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", "", "--dir", folder]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as server:
        try:
            yield f"redis://127.0.0.1:{port}/0"
        finally:
            server.terminate()


def test_a_run_and_a_clear_span_two_workers(project, postgres_server, tmp_path):
    project.configure(
        'on-run-end: "create or replace view public.done as select {{ results | length }} as n"'
    )
    project.write(airflow_shop.FILES)
    load(project, "orders", 1, hours_ago=50)
    load(project, "people", 1, hours_ago=0)
    project.run("bundle")
    deployed = sorted(project.dir.rglob("*"))
    for path in (project.dir, *deployed):
        path.chmod(0o555)
    home = tmp_path / "airflow"
    (home / "dags").mkdir(parents=True)
    (home / "dags/shop.py").write_text(dag_file(project, "shop", DAG))

    with ExitStack() as stack:
        metadata, broker = stack.enter_context(postgres_server.fresh()), stack.enter_context(redis(tmp_path))
        airflow = Scheduler(home, metadata, connection(project))
        airflow.environment |= {
            "AIRFLOW__CORE__EXECUTOR": "CeleryExecutor",
            "AIRFLOW__CELERY__BROKER_URL": broker,
            "AIRFLOW__CELERY__RESULT_BACKEND": broker,
            "AIRFLOW__CELERY__SYNC_PARALLELISM": "1",
        }
        stack.enter_context(airflow.running())
        for name in WORKERS:
            own = {
                "DBTLITE_CACHE_DIR": str(tmp_path / name / "cache"),
                "AIRFLOW__LOGGING__BASE_LOG_FOLDER": str(tmp_path / name / "logs"),
            }
            options = f"--skip-serve-logs --concurrency 1 --queues {name} --celery-hostname {name}@localhost"
            pid = f"--without-mingle --without-gossip --pid {tmp_path}/{name}.pid"
            stack.enter_context(airflow.service("celery", "worker", *options.split(), *pid.split(), **own))

        assert airflow.finished_run("shop") == "failed"
        assert airflow.tasks("shop")["model.report"] == "upstream_failed"
        load(project, "orders", 2, hours_ago=0)
        airflow.airflow("tasks", "clear", "shop", "--only-failed", "--yes")
        assert airflow.finished_run("shop") == "success"

    assert project.sql("select n from app.report") == ["2"]
    assert project.sql("select n from public.done") == ["5"]
    for name, task in zip(WORKERS, ("test.orders", "model.orders"), strict=True):
        assert list((tmp_path / name / "logs").glob(f"*/*/task_id={task}"))
        # Each worker took its manifest from the bundle: compiling would have cached macros too.
        cached = {path.name.partition("-")[0] for path in (tmp_path / name / "cache").glob("*/*")}
        assert "manifest" in cached
        assert "macros" not in cached
    assert sorted(project.dir.rglob("*")) == deployed
