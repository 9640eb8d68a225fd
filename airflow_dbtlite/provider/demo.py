"""One day of `dbtlite demo`. It runs as a process of its own, since Airflow reads its settings on import."""

from __future__ import annotations

import json
import os
import sys
from pathlib import Path

import msgspec


class Day(msgspec.Struct, frozen=True):
    state: str
    tasks: dict[str, str]  # each task's state, in the DAG's order
    failures: list[str]  # what the failed tasks said
    ui_command: str


def run_day(home: Path, load: dict[str, int]) -> Day:
    from airflow_dbtlite.provider.compat import versions

    bag = versions.load_dags(home / "dags")
    if bag.import_errors:
        sys.exit("\n".join(bag.import_errors.values()))
    if bag.dags["shop_load"].test(run_conf=load).state != "success":
        sys.exit("The raw data did not load.")
    dag = bag.dags["shop"]
    run = dag.test()
    instances = {instance.task_id: instance for instance in run.get_task_instances()}
    failed = [task_id for task_id in dag.task_ids if instances[task_id].state == "failed"]
    reports = [instances[task_id].xcom_pull(task_id, key="results") for task_id in failed]
    return Day(
        state=str(run.state),
        tasks={task_id: str(instances[task_id].state) for task_id in dag.task_ids},
        failures=[report["results"][0].get("message") or "" for report in reports if report],
        ui_command=versions.ui_command(),
    )


if __name__ == "__main__":
    day = run_day(Path(os.environ["AIRFLOW_HOME"]), json.loads(sys.argv[1]))
    Path(sys.argv[2]).write_bytes(msgspec.json.encode(day))
