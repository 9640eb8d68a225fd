"""A project whose run can be held half way, so that a test can deploy while it is in flight."""

import json
import os
import shutil
from pathlib import Path

from tests.support.airflow import dag_file

DAG_ID = "deployed"
DAG = """
import os
artifacts = f"{os.environ['AIRFLOW_HOME']}/deployments"
target = Target(type="postgres", conn_id="deployed", schema="app")
dag = DbtLiteDag(DAG_ID, project_dir=PROJECT["project_dir"], target=target, artifacts_path=artifacts)
"""
HOLD = """
create table released ();
create function hold() returns int language plpgsql as
  'begin while not exists (select from public.released) loop perform pg_sleep(0.1); end loop; return 1; end'
"""
FILES = {
    "models/parent.sql": "select 1 as p",
    "models/held.sql": "select hold() as h",
    "models/child.sql": "select p, 1 as c from {{ ref('parent') }}, {{ ref('held') }}",
    "models/aside.sql": "select h from {{ ref('held') }}",
}
EDITED = {
    "models/parent.sql": "select 2 as p",
    "models/child.sql": FILES["models/child.sql"].replace("1 as c", "2 as c"),
}


def install(project, home):
    project.configure("models: {+materialized: table}")
    project.write(FILES)
    project.sql(HOLD)
    (home / "dags/deployed.py").write_text(dag_file(project, DAG_ID, DAG))


class HeldRun:
    """The only run of the DAG, in which `model.parent` has ended and `model.held` waits."""

    def __init__(self, airflow, project, files=()):
        self.airflow, self.project = airflow, project
        self.published = airflow.home / "deployments"
        for folder in (project.dir / "models", self.published, airflow.home / f"logs/dag_id={DAG_ID}"):
            shutil.rmtree(folder, ignore_errors=True)
        project.write(FILES | dict(files))
        project.sql("delete from released; drop schema if exists app cascade")
        airflow.reparse(DAG_ID)
        self.trigger()
        airflow.wait_until(lambda: airflow.tasks(DAG_ID).get("model.parent") in ("success", "failed"))
        self.wait_until_held()

    def wait_until_held(self):
        sleeping = (
            "select from pg_stat_activity where wait_event = 'PgSleep' and datname = current_database()"
        )
        self.airflow.wait_until(lambda: self.project.sql(f"select exists ({sleeping})") == ["t"])

    def trigger(self):
        self.airflow.metadata.sql(f"delete from dag_run where dag_id = '{DAG_ID}'")
        self.airflow.airflow("dags", "trigger", DAG_ID)

    def release(self):
        self.project.sql("insert into released default values")
        return self.airflow.finished_run(DAG_ID)

    def failed(self):
        return {key for key, state in self.airflow.tasks(DAG_ID).items() if state == "failed"}

    def log(self, task_id):
        return self.airflow.log_of(DAG_ID, task_id)

    def forget(self, pattern):
        """Remove files from the workers' cache."""
        for file in Path(os.environ["DBTLITE_CACHE_DIR"]).glob(f"*/{pattern}"):
            shutil.rmtree(file) if file.is_dir() else file.unlink()

    def artifact(self, name):
        (file,) = self.published.glob(f"{DAG_ID}/*/{name}")
        return json.loads(file.read_bytes())

    def versions(self):
        results = self.artifact("run_results.json")["results"]
        return {r["unique_id"].split(".")[2]: r["adapter_response"]["project_version"] for r in results}
