"""Runs in a process of its own, which imports Airflow once for all tests."""

import faulthandler
import os
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from unittest.mock import patch

PATIENCE_SECONDS = 240
SUBJECT = "_AIRFLOW_PARSING_CONTEXT"


@dataclass(frozen=True)
class Imported:
    error: str | None = None
    upstream: dict | None = None  # by task id
    groups: dict | None = None  # the group of each task that has one
    fileloc: str | None = None


@dataclass(frozen=True)
class Run:
    state: str
    states: dict
    tries: dict
    xcoms: dict  # by task id and key
    log: str

    def tasks(self, state):
        return {task_id for task_id, found in self.states.items() if found == state}

    def statuses(self, file="run_results.json", task_id="run_end"):
        return {result["unique_id"]: result["status"] for result in self.xcoms[task_id, file]["results"]}


def enter(environment):
    for name in [name for name in os.environ if name.startswith("AIRFLOW")]:
        del os.environ[name]
    os.environ.update(environment)
    with log_file().open("ab") as log:
        os.dup2(log.fileno(), 1)
        os.dup2(log.fileno(), 2)


def start(environment, import_paths=()):
    sys.path += map(str, import_paths)
    enter(environment)
    # A migration in this process would reset Airflow 2's logging.
    subprocess.run([sys.executable, "-m", "airflow", "db", "migrate"], check=True)


def command(*arguments):
    """Run `airflow` with these arguments, without the seconds that importing it again would take."""
    from airflow.__main__ import main

    faulthandler.dump_traceback_later(PATIENCE_SECONDS, exit=True)
    try:
        with patch.object(sys, "argv", ["airflow", *arguments]):
            main()
    finally:
        faulthandler.cancel_dump_traceback_later()


def log_file():
    return Path(os.environ["AIRFLOW_HOME"], "worker.log")


@contextmanager
def bag_with(environment):
    from airflow_dbtlite.provider.compat.versions import load_dags

    with patch.dict(os.environ, environment):
        yield load_dags(Path(os.environ["AIRFLOW_HOME"], "dags"))


def load(dag_id, environment):
    with bag_with(environment) as bag:
        if bag.import_errors:
            return Imported(error="\n".join(bag.import_errors.values()))
        dag = bag.dags[dag_id]
        if f"{SUBJECT}_TASK_ID" not in environment:
            sort_as_the_ui_does(dag)
        return Imported(
            upstream={task.task_id: set(task.upstream_task_ids) for task in dag.tasks},
            groups={task.task_id: task.task_group.group_id for task in dag.tasks if task.task_group.group_id},
            fileloc=dag.fileloc,
        )


def sort_as_the_ui_does(dag):
    from airflow.serialization import serialized_objects

    codec = getattr(serialized_objects, "DagSerialization", None) or serialized_objects.SerializedDAG
    stored = codec.from_dict(codec.to_dict(dag))
    for group in stored.task_group.get_task_group_dict().values():
        group.topological_sort()


def run(dag_id, environment, logical_date=None, conf=None):
    start_of_log = log_file().stat().st_size
    with bag_with(environment) as bag:
        assert not bag.import_errors, bag.import_errors
        name = "execution_date" if version("apache-airflow").startswith("2.") else "logical_date"
        date = {name: logical_date} if logical_date else {}
        dag_run = bag.dags[dag_id].test(run_conf=conf, **date)
        instances = dag_run.get_task_instances()
        keys = ("results", "run_results.json", "sources.json")
        xcoms = {(ti.task_id, key): ti.xcom_pull(ti.task_id, key=key) for ti in instances for key in keys}
    sys.stdout.flush()
    return Run(
        state=str(dag_run.state),
        states={ti.task_id: ti.state and str(ti.state) for ti in instances},
        tries={ti.task_id: ti.try_number for ti in instances},
        xcoms={key: value for key, value in xcoms.items() if value is not None},
        log=log_file().read_bytes()[start_of_log:].decode(),
    )


def clear_and_go_on(dag_id, environment, task_ids=()):
    """Clear these tasks of the last run, or else its failed ones, and finish it. Airflow 3 only."""
    from airflow.models.dagrun import DagRun
    from airflow.models.taskinstance import clear_task_instances

    def last_run(*, dag, session, **_):
        found = session.query(DagRun).filter(DagRun.dag_id == dag_id).order_by(DagRun.id.desc()).first()
        instances = found.get_task_instances(session=session)
        failed = [ti.task_id for ti in instances if ti.state in ("failed", "upstream_failed")]
        clear_task_instances([ti for ti in instances if ti.task_id in (task_ids or failed)], session)
        session.commit()
        found.state, found.dag = "running", dag
        session.commit()
        return found

    with patch("airflow.models.dagrun.get_or_create_dagrun", last_run):
        return run(dag_id, environment)
