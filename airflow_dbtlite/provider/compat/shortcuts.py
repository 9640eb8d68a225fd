"""Quicker ways to build a DAG, which rest on Airflow's internals. `DBTLITE_PLAIN_DAG=1` turns them off."""

from __future__ import annotations

import os
from collections.abc import Callable, Generator, Iterable, Mapping
from typing import Any, TypeVar

from airflow_dbtlite.provider.compat import sdk, versions

Operator = TypeVar("Operator", bound="sdk.BaseOperator")
# An Airflow 2 worker checks the task's trigger rule again, against the DAG that it imported.
WORKER_CHECKS_UPSTREAM = not sdk.AIRFLOW_3


def are_off() -> bool:
    return os.environ.get("DBTLITE_PLAIN_DAG", "").strip().lower() not in ("", "0", "false", "no", "off")


def only_task(dag_id: str) -> str | None:
    """Return the task that this process imports the DAG to run, if the others can be left out."""
    # Airflow 2's mini-scheduler decides on the whole run from the worker's copy of the DAG, and would
    # mark missing tasks as removed.
    if are_off() or (not sdk.AIRFLOW_3 and sdk.conf.getboolean("scheduler", "schedule_after_task_execution")):
        return None
    return versions.task_being_run(dag_id)


def only_dag() -> str | None:
    """Return the one DAG of its file that this process needs, if the others can be left out."""
    return None if are_off() else versions.imported_for()


def new_operator(kind: type[Operator], **arguments: Any) -> Operator:
    """Run BaseOperator's `__init__` alone. Airflow merges the DAG's defaults again in each subclass's."""
    operator = kind.__new__(kind)
    sdk.BaseOperator.__init__(operator, **arguments)
    return operator


def set_upstream(operator: sdk.BaseOperator, upstream: Iterable[sdk.BaseOperator]) -> None:
    """Set a task's upstream tasks. Airflow's own method hashes the DAG, with all its ids, for every edge."""
    if are_off():
        operator.set_upstream(list(upstream))
        return
    for other in upstream:
        operator.upstream_task_ids.add(other.task_id)
        other.downstream_task_ids.add(operator.task_id)


def supply_on_demand(dag: sdk.DAG, groups: Iterable[sdk.TaskGroup], supply: Callable[[str], None]) -> None:
    """Call `supply` with each task id that the DAG file looks up, so that it can still add that task."""
    dag.task_dict = _OnDemand(dag.task_dict, supply)
    for group in groups:
        group.children = _OnDemand(group.children, supply)


def new_group(fill: Callable[[], None], **arguments: Any) -> sdk.TaskGroup:
    """Make a group that calls `fill` if something is wired to it while it has no task."""
    if are_off():
        return sdk.TaskGroup(**arguments)
    group = _FillingGroup(**arguments)
    group.fill = fill
    return group


class _FillingGroup(sdk.TaskGroup):
    fill: Callable[[], None]

    def get_leaves(self) -> Generator[Any, None, None]:
        # Airflow wires what follows an empty group to the DAG's leaves instead, which can make a cycle.
        if next(iter(self), None) is None:
            self.fill()
        return super().get_leaves()


class _OnDemand(dict[str, Any]):
    """Tasks by id, where one that was left out is built when the DAG file asks for it."""

    def __init__(self, built: Mapping[str, Any], supply: Callable[[str], None]) -> None:
        super().__init__(built)
        self._supply = supply

    def __contains__(self, task_id: object) -> bool:
        self._supply(str(task_id))
        return super().__contains__(task_id)

    def __getitem__(self, task_id: str) -> Any:
        self._supply(task_id)
        return super().__getitem__(task_id)

    def get(self, task_id: str, default: Any = None) -> Any:
        self._supply(task_id)
        return super().get(task_id, default)
