"""The task that runs nodes."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from airflow_dbtlite.errors import CompileError
from airflow_dbtlite.planning.options import as_tuple
from airflow_dbtlite.provider.compat import internals, sdk, shortcuts
from airflow_dbtlite.provider.operators.alerts import Callbacks, alert
from airflow_dbtlite.provider.operators.base import ProjectOperator
from airflow_dbtlite.provider.project import Project
from airflow_dbtlite.provider.run.asset_events import AssetEvents
from airflow_dbtlite.provider.run.outcomes import (
    airflow_errors,
    log_problems,
    push_results,
    raise_failures,
    sql_of,
)
from airflow_dbtlite.provider.run.resuming import BatchProgress
from airflow_dbtlite.provider.run.task_run import TaskRun
from airflow_dbtlite.provider.target import Target
from airflow_dbtlite.warehouses.registry import plugin_for


def _without_overlap(target: Target) -> dict[str, Any]:
    """Return the operator arguments that keep two runs of a task apart, if the warehouse cannot.

    Overlapping DAG runs must not write one table at once. Without locks, only Airflow can see to that.
    """
    return {} if plugin_for(target.type).has_locks else {"max_active_tis_per_dag": 1}


class DbtLiteOperator(ProjectOperator):
    """Run a model, seed, snapshot or test, and nothing upstream of it.

    .. code-block:: python

        DbtLiteOperator(task_id="orders", project_dir="dbt/shop", target=target, node="orders")

    :param project_dir: the folder of dbt_project.yml; a relative path starts beside the DAG file.
    :param target: where to build.
    :param node: a name or a unique id. A list runs in order, and stops after a failure.
    :param vars: values for `var()`, above the target's and the project's.
    """

    ui_color = "#fde7dd"
    # The field is empty while Airflow renders it, and is filled for the task's page afterwards.
    template_fields = ("compiled_sql",)
    template_fields_renderers = {"compiled_sql": "sql"}
    overwrite_rtif_after_execution = True
    compiled_sql = ""

    def __init__(
        self,
        *,
        project_dir: str | os.PathLike[str],
        target: Target,
        node: str | Sequence[str],
        vars: Mapping[str, Any] | None = None,
        on_warning_callback: Callbacks = None,
        _project: Project | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(
            project_dir=project_dir,
            target=target,
            vars=vars,
            on_warning_callback=on_warning_callback,
            _project=_project,
            **_without_overlap(target) | kwargs,
        )
        self._nodes = as_tuple(node)
        if not self._nodes:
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
        self = shortcuts.new_operator(cls, **_without_overlap(project.target) | kwargs)
        self._join(project, on_warning_callback)
        self._nodes = nodes
        return self

    def execute(self, context: sdk.Context) -> None:
        if self._has_no_work(context):
            return
        run = TaskRun(self._project, context)
        with airflow_errors(context):
            keys = run.among(self._own_nodes())
            progress = BatchProgress(self._project, context, keys, run.all_vars())
        results = self._run_nodes(context, keys, retried_batches=progress.load())
        progress.save(results)
        self._results, self.compiled_sql = results, sql_of(results)
        internals.store_rendered_fields(context)
        project = self._project
        # Rows reach an XCom only for the report.
        kept = results if project.artifacts_path else [replace(result, sample=None) for result in results]
        report = push_results(context, kept, project.manifest if project.options else None)
        alert(self._on_warning, context, project, results)
        log_problems(results)
        raise_failures(results)
        if project.options and self.outlets:
            AssetEvents(project, self, context).for_nodes(report)

    def get_openlineage_facets_on_complete(self, task_instance: Any) -> Any:
        """Return the task's lineage.

        OpenLineage calls this after a failure too. Only now is it known which nodes the run selected.
        """
        from airflow_dbtlite.provider.operators.lineage import lineage_of

        return lineage_of(self._project, self._results, self.compiled_sql)

    def _take_nodes(self, nodes: tuple[str, ...]) -> None:
        self._nodes = nodes

    def _selected(self) -> list[str]:
        return super()._selected() or self._own_nodes()

    def _own_nodes(self) -> list[str]:
        return [self._project.node(name).unique_id for name in self._nodes]
