"""The task that runs nodes."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import Any

from airflow_dbtlite.errors import CompileError
from airflow_dbtlite.manifest.selection.criteria import Selection
from airflow_dbtlite.planning.load import load_plan
from airflow_dbtlite.planning.options import THREADS, PlanOptions, as_tuple, check_work_options
from airflow_dbtlite.planning.plan import Plan
from airflow_dbtlite.provider.compat import sdk, shortcuts
from airflow_dbtlite.provider.operators.alerts import Callbacks
from airflow_dbtlite.provider.operators.nodes_base import NodesOperator, raise_unless_whole
from airflow_dbtlite.provider.project import Project
from airflow_dbtlite.provider.run.asset_events import AssetEvents
from airflow_dbtlite.provider.run.outcomes import (
    airflow_errors,
    hide_secrets,
    log_result,
    raise_failures,
)
from airflow_dbtlite.provider.run.resuming import BatchProgress
from airflow_dbtlite.provider.run.skipping import known_results
from airflow_dbtlite.provider.run.task_run import TaskRun
from airflow_dbtlite.provider.target import Target
from airflow_dbtlite.warehouses.registry import plugin_for


def without_overlap(target: Target) -> dict[str, Any]:
    """Return the operator arguments that keep two runs of a task apart, if the warehouse cannot.

    Overlapping DAG runs must not write one table at once. Without locks, only Airflow can see to that.
    """
    return {} if plugin_for(target.type).has_locks else {"max_active_tis_per_dag": 1}


class DbtLiteOperator(NodesOperator):
    """Run a model, seed, snapshot or test, or a selection of them, and nothing upstream.

    .. code-block:: python

        DbtLiteOperator(task_id="orders", project_dir="dbt/shop", target=target, node="orders")

    :param project_dir: the folder of dbt_project.yml; a relative path starts beside the DAG file.
    :param target: where to build.
    :param node: a name or a unique id. A list runs in order, and stops after a failure.
    :param vars: values for `var()`, above the target's and the project's.
    :param select: in place of `node`, what to build and test, in dbt's selection syntax. It runs as a pack.
    :param exclude: what `select` leaves out.
    :param threads: how many nodes of a selection run at once.
    :param reuse: leave alone each node whose code and inputs are unchanged since its last good build.
    """

    _selection: Selection | None = None
    _own_reuse = False

    def __init__(
        self,
        *,
        project_dir: str | os.PathLike[str],
        target: Target,
        node: str | Sequence[str] | None = None,
        vars: Mapping[str, Any] | None = None,
        on_warning_callback: Callbacks = None,
        select: str | Sequence[str] | None = None,
        exclude: str | Sequence[str] | None = None,
        threads: int = THREADS,
        reuse: bool = False,
        _project: Project | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(
            project_dir=project_dir,
            target=target,
            vars=vars,
            on_warning_callback=on_warning_callback,
            _project=_project,
            **without_overlap(target) | kwargs,
        )
        self._nodes = as_tuple(node)
        check_work_options(threads, reuse=reuse)
        self._thread_count, self._own_reuse = threads, reuse
        if self._nodes and (select or exclude):
            raise CompileError(
                f"The task '{self.task_id}' has both a node and a selection. Give one of them."
            )
        if select or exclude:
            self._selection = Selection(as_tuple(select), as_tuple(exclude))
        elif not self._nodes:
            raise CompileError(f"The task '{self.task_id}' names no node. Give one, as in node='orders'.")

    @classmethod
    def _planned(
        cls, project: Project, nodes: tuple[str, ...], on_warning_callback: Callbacks = None, **kwargs: Any
    ) -> DbtLiteOperator:
        """Make one of a DAG's thousands of tasks, as quickly as Airflow allows."""
        if shortcuts.are_off():
            own: dict[str, Any] = {
                "project_dir": project.directory,
                "target": project.target,
                "_project": project,
            }
            return cls(node=nodes, on_warning_callback=on_warning_callback, **own | kwargs)
        self = shortcuts.new_operator(cls, **without_overlap(project.target) | kwargs)
        self._join(project, on_warning_callback)
        self._nodes = nodes
        return self

    def execute(self, context: sdk.Context) -> None:
        if self._has_no_work(context):
            return
        if self._selection:
            self._run_selection(context)
            return
        project, run = self._project, TaskRun(self._project, context)
        with airflow_errors(context):
            keys = run.among(self._own_nodes())
            progress = BatchProgress(project, context, keys, run.all_vars())
        if results := known_results(project, context, keys):
            for result in results:
                log_result(result)
        else:
            results = self._run_nodes(context, keys, retried_batches=progress.load())
            progress.save(results)
        report = self._report(context, results)
        raise_failures(results)
        if project.options and self.outlets:
            AssetEvents(project, self, context).for_nodes(report)

    def _run_selection(self, context: sdk.Context) -> None:
        with airflow_errors(context):
            plan = self._own_plan()
            if not (steps := [key for key, task in plan.tasks.items() if task.nodes]):
                raise CompileError(" ".join([*plan.warnings, "The selection matches nothing to run."]))
        for warning in plan.warnings:
            self.log.warning("%s", hide_secrets(warning))
        with self._steps_run(context, plan.tasks, steps, {}, follows_others=bool(self.upstream_task_ids)) as (
            ran,
            _,
        ):
            raise_unless_whole(ran.results)

    def _own_plan(self) -> Plan:
        assert self._selection is not None
        return load_plan(self._project.manifest, PlanOptions(selection=self._selection, gates=False))

    @property
    def _reuses(self) -> bool:
        return self._own_reuse or super()._reuses

    def _take_nodes(self, nodes: tuple[str, ...]) -> None:
        self._nodes = nodes

    def _selected(self) -> list[str]:
        return super()._selected() or self._own_nodes()

    def _own_nodes(self) -> list[str]:
        if self._selection:
            return [key for task in self._own_plan().tasks.values() for key in task.nodes]
        return [self._project.node(name).unique_id for name in self._nodes]
