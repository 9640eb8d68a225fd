"""The tasks that run nodes and on-run-start hooks, and what all our tasks share."""

from __future__ import annotations

import os
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from airflow_dbtlite.collector import collector_paused
from airflow_dbtlite.errors import CancelledError, CompileError, DbtLiteError
from airflow_dbtlite.execution.results import Result
from airflow_dbtlite.manifest.nodes import TESTS, Node
from airflow_dbtlite.planning.options import as_tuple
from airflow_dbtlite.provider.assets import warn_if_misnamed
from airflow_dbtlite.provider.compat import sdk, versions
from airflow_dbtlite.provider.connections import warehouse_for
from airflow_dbtlite.provider.operators.alerts import Callbacks, alert, as_callbacks
from airflow_dbtlite.provider.project import Project
from airflow_dbtlite.provider.run.outcomes import (
    for_airflow,
    hide_secrets,
    log_result,
    push_results,
    raise_failures,
    sql_of,
)
from airflow_dbtlite.provider.run.task_run import TaskRun
from airflow_dbtlite.provider.run.var_templates import Templating
from airflow_dbtlite.provider.target import Target
from airflow_dbtlite.templating.invocation import Invocation
from airflow_dbtlite.templating.warn_error import WarnErrorOptions
from airflow_dbtlite.warehouses.registry import plugin_for

if TYPE_CHECKING:
    from airflow_dbtlite.execution.runner import Runner
    from airflow_dbtlite.warehouses.base import Warehouse


class ProjectOperator(sdk.BaseOperator):
    """A task that works on a project. Airflow never renders dbt's Jinja."""

    _warehouse: Warehouse | None = None
    _killed = False
    _on_warning = as_callbacks(None)

    def __init__(
        self,
        *,
        project_dir: str | os.PathLike[str],
        target: Target,
        vars: Mapping[str, Any] | None = None,
        on_warning_callback: Callbacks = None,
        _project: Project | None = None,  # of a whole DAG, whose tasks share one manifest and plan
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self._join(_project or self._own_project(project_dir, target, vars), on_warning_callback)

    def _own_project(
        self, folder: str | os.PathLike[str], target: Target, vars: Mapping[str, Any] | None
    ) -> Project:
        beside = dag.folder if (dag := self.get_dag()) else ""
        return Project(Path(beside, folder), target, vars or {}, templating=Templating.of(dag))

    def _join(self, project: Project, on_warning_callback: Callbacks) -> None:
        self._project = project
        if on_warning_callback:
            self._on_warning = as_callbacks(on_warning_callback)

    def on_kill(self) -> None:
        self._killed = True
        if self._warehouse:
            self._warehouse.cancel()

    def _check_connection(self, members: Mapping[str, Any]) -> None:
        """Look at the members of `target` that the connection gives."""

    def _own_nodes(self) -> list[str] | None:
        """Return the ids of the nodes that this task runs, or None if it answers for the whole project."""
        return None

    def _skip_if_deselected(self, context: sdk.Context) -> bool:
        try:
            return TaskRun(self._project, context).skip_if_deselected(self, self._own_nodes() or [])
        except DbtLiteError as error:
            raise for_airflow(error) from None

    def _invocation(self, context: sdk.Context, connection_fields: Mapping[str, Any]) -> Invocation:
        run, due = context["dag_run"], versions.due_time(context)
        this = TaskRun(self._project, context)
        return Invocation(
            which="build",
            id=str(uuid.uuid5(uuid.NAMESPACE_URL, f"airflow:{run.dag_id}/{run.run_id}/{due.isoformat()}")),
            started_at=due,
            data_interval=versions.data_interval(context),
            logical_date=versions.logical_date(context),
            full_refresh=this.parameters.full_refresh,
            warn_error_options=WarnErrorOptions.of_project(self._project.manifest.settings.flags),
            selected=lambda: this.among(self._selected()),
            args=this.args(),
            connection_fields=connection_fields,
            origin={"dag_id": run.dag_id, "task_id": self.task_id, "run_id": run.run_id},
        )

    def _selected(self) -> list[str]:
        tasks = self._project.plan.tasks.values()
        return [key for task in tasks if task.kind == "nodes" for key in task.nodes]

    @contextmanager
    def _runner(self, context: sdk.Context) -> Iterator[Runner]:
        """Open the warehouse for the block. Our errors leave it as Airflow's, which decide on retries."""
        # The DAG processor imports this module too, and runs nothing.
        with collector_paused():
            from airflow_dbtlite.execution.runner import Runner

        target = self._project.target
        try:
            manifest = TaskRun(self._project, context).manifest(self._own_nodes())
            self._warehouse, fields = warehouse_for(
                target.type, target.conn_id, target.database, manifest.target.schema
            )
            self._check_connection(fields)
            with self._warehouse as warehouse:
                if self._killed:
                    warehouse.cancel()
                yield Runner(manifest, warehouse, self._invocation(context, fields))
            # Airflow 3 calls on_kill and lets the task go on, so one that was between statements ends here.
            if self._killed:
                raise CancelledError("The task was stopped.")
        except DbtLiteError as error:
            raise for_airflow(error) from None
        finally:
            self._warehouse, self._killed = None, False


def _without_overlap(target: Target) -> dict[str, Any]:
    """Overlapping DAG runs must not write one table at once. Without locks, only Airflow can see to that."""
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
    _results: Sequence[Result] = ()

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
        """Skip our own __init__: Airflow copies the DAG's defaults in each, thousands of times."""
        self = cls.__new__(cls)
        sdk.BaseOperator.__init__(self, **_without_overlap(project.target) | kwargs)
        self._join(project, on_warning_callback)
        self._nodes = nodes
        return self

    def execute(self, context: sdk.Context) -> None:
        if self._skip_if_deselected(context):
            return
        results: list[Result] = []
        with self._runner(context) as runner:
            failed: Node | None = None
            for node in map(
                self._project.manifest.node, TaskRun(self._project, context).among(self._own_nodes())
            ):
                # One failed test does not hide the verdict of the tests beside it.
                if failed is None or (failed.resource_type == node.resource_type in TESTS):
                    result = runner.run(node.unique_id)
                else:
                    result = Result(unique_id=node.unique_id, status="skipped")
                log_result(result)
                results.append(result)
                failed = node if result.failed else failed
        self._results, self.compiled_sql = results, sql_of(results)
        versions.store_rendered_fields(context)
        push_results(context, results)
        alert(self._on_warning, context, results)
        raise_failures(results)

    def get_openlineage_facets_on_complete(self, task_instance: Any) -> Any:
        """OpenLineage calls this after a failure too. Only now is it known which nodes the run selected."""
        from airflow_dbtlite.provider.operators.lineage import lineage_of

        return lineage_of(self._project, self._results, self.compiled_sql)

    def _selected(self) -> list[str]:
        return super()._selected() or self._own_nodes()

    def _own_nodes(self) -> list[str]:
        return [self._project.node(name).unique_id for name in self._nodes]


class RunStartOperator(ProjectOperator):
    """Run the on-run-start hooks. A missing connection also fails here, once, and not in every task."""

    def _check_connection(self, members: Mapping[str, Any]) -> None:
        warn_if_misnamed(self._project.target, members)

    def execute(self, context: sdk.Context) -> None:
        with self._runner(context) as runner:
            for warning in self._project.manifest.settings.warnings:
                self.log.warning("%s", hide_secrets(warning))
            planned = (key for task in self._project.plan.tasks.values() for key in task.nodes)
            if not TaskRun(self._project, context).among(planned):
                self.log.warning("The selection matches no node, so this run builds nothing.")
            results = runner.run_hooks("on-run-start")
        for result in results:
            log_result(result)
        push_results(context, results)
        raise_failures(results)
