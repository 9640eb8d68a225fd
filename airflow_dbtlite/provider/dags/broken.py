"""The tasks of a DAG whose project has a fault.

An import error would make Airflow stop scheduling the DAG, and a run that is under way would stall unnoticed.
"""

from __future__ import annotations

import logging
from typing import Literal

from airflow_dbtlite.masking import mask
from airflow_dbtlite.planning.plan import RUN_END, RUN_START, Plan, Task
from airflow_dbtlite.provider.compat import internals, sdk, versions
from airflow_dbtlite.provider.project import Project

log = logging.getLogger(__name__)
_KINDS: dict[str, Literal["start", "gate", "nodes", "on_error", "events", "end"]] = {
    **dict.fromkeys(("model", "seed", "snapshot", "function", "test", "unit_test", "pack"), "nodes"),
    RUN_START: "start",
    RUN_END: "end",
    "freshness": "gate",
    "on_error": "on_error",
    "asset_events": "events",
}


def plan_or_last(project: Project, dag_id: str = "") -> Plan:
    """Return the project's plan. Within Airflow, an earlier one stands in for one that cannot be made."""
    if not (fault := project.fault):
        return project.plan
    is_live = versions.imported_for() or internals.is_dag_processor()
    plan = _with_own_task(project, project.last_plan(), dag_id) if is_live else None
    if plan is None:
        raise fault
    log.error("%s\nThe DAG keeps its earlier tasks, and a new run fails in run_start.", mask(str(fault)))
    return plan


def _with_own_task(project: Project, plan: Plan | None, dag_id: str) -> Plan | None:
    """Give a worker that has never planned it the task that it is to run, which then finds its nodes."""
    assert project.options is not None
    task_id, prefix = versions.task_being_run(dag_id) or "", project.options.prefix
    own = task_id.removeprefix(prefix)
    kind = _KINDS.get(own.partition(".")[0]) if task_id.startswith(prefix) else None
    # An Airflow 2 worker needs the tasks around its own.
    if not kind or not sdk.AIRFLOW_3 or (plan and own in plan.tasks):
        return plan
    return Plan({RUN_START: Task("start"), own: Task(kind, (own,) if kind in ("gate", "nodes") else ())}, ())
