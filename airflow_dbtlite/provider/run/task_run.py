"""A project as one task of one DAG run sees it, after the run's parameters and Airflow's templates."""

from __future__ import annotations

import logging
import uuid
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from airflow_dbtlite.manifest.selection.criteria import Selection
from airflow_dbtlite.manifest.store import Manifest
from airflow_dbtlite.masking import hide_vars
from airflow_dbtlite.planning.plan import Task
from airflow_dbtlite.provider.compat import internals, sdk, versions
from airflow_dbtlite.provider.project import Project
from airflow_dbtlite.provider.run.outcomes import airflow_errors
from airflow_dbtlite.provider.run.parameters import Parameters
from airflow_dbtlite.templating.invocation import PLACEHOLDER_ID

if TYPE_CHECKING:
    from airflow_dbtlite.manifest.selection.selector import Selected

log = logging.getLogger(__name__)
NOT_SELECTED = "This run's selection leaves this task out."


class TaskRun:
    """One task's view of its DAG run: the parameters, the rendered vars and the selected nodes."""

    def __init__(self, project: Project, context: sdk.Context) -> None:
        self._project = project
        self._context = context

    @cached_property
    def parameters(self) -> Parameters:
        """The run's parameters. A hand-made task has none: its DAG says what it runs."""
        return Parameters.of(self._context) if self._project.options else Parameters()

    @cached_property
    def _vars(self) -> dict[str, Any]:
        """The vars that the import could not know."""
        project, given = self._project, self.parameters.vars
        rest = {name: value for name, value in project.given_vars.items() if name not in given}
        hide_vars(found := {**project.templating.in_task(rest, self._context), **given})
        return found

    @cached_property
    def invocation_id(self) -> str:
        """dbt's `invocation_id`, which is the same in every task and every attempt of the run."""
        run, due = self._context["dag_run"], versions.due_time(self._context)
        return str(uuid.uuid5(uuid.NAMESPACE_URL, f"airflow:{run.dag_id}/{run.run_id}/{due.isoformat()}"))

    def manifest(self, nodes: Sequence[str] | None) -> Manifest:
        base, full_refresh = self._project.manifest, self.parameters.full_refresh
        invocation_id = self.invocation_id if "invocation" in base.header.inputs else PLACEHOLDER_ID
        if not self._vars and not full_refresh and invocation_id == PLACEHOLDER_ID:
            return base
        from airflow_dbtlite.compiler.overrides import Overrides, overridden

        return overridden(base, Overrides({**base.vars, **self._vars}, full_refresh, invocation_id), nodes)

    def all_vars(self) -> dict[str, Any]:
        return {**self._project.given_vars, **self._vars}

    def args(self) -> dict[str, Any]:
        """Return the run's options under dbt's names. They reach artifacts, so secrets are hidden."""
        given, selection = self.parameters, self.parameters.selection or Selection()
        start, end = (moment.isoformat() for moment in given.event_time) if given.event_time else ("", "")
        options = {
            "select": list(selection.select),
            "exclude": list(selection.exclude),
            "selector": selection.selector,
            "full_refresh": given.full_refresh,
            "event_time_start": start,
            "event_time_end": end,
            "reuse": bool(self._project.options and self._project.options.reuse),
            "pass_gates": given.pass_gates,
            "publish_anyway": given.publish_anyway,
        }
        return {
            "vars": {key: sdk.redact(v, key) for key, v in {**self._project.vars, **self._vars}.items()},
            **{name: value for name, value in options.items() if value},
        }

    def among(self, nodes: Iterable[str]) -> list[str]:
        """Return those of the nodes that this run selects."""
        return [key for key in nodes if not self.parameters.selection or key in self._chosen]

    def selection_warnings(self) -> tuple[str, ...]:
        return (*self._project.plan.warnings, *(self._selected.warnings if self.parameters.selection else ()))

    @property
    def _chosen(self) -> frozenset[str]:
        return self._selected.nodes

    @cached_property
    def _selected(self) -> Selected:
        from airflow_dbtlite.provider.run.selection import chosen_nodes

        assert self.parameters.selection is not None
        return chosen_nodes(self._project, self.parameters.selection, must_match=not self.shares_select)

    @cached_property
    def shares_select(self) -> bool:
        """Whether the run has a `select` that may be meant for another group of the DAG."""
        tasks = internals.tasks_built(self._context["dag"]).values() if self.parameters.selection else ()
        projects = (getattr(task, "_project", None) for task in tasks)
        return any(
            isinstance(p, Project) and p.options not in (None, self._project.options) for p in projects
        )

    def narrowed(self, tasks: Mapping[str, Task]) -> dict[str, Task]:
        """Return the tasks with just the nodes that this run selects. Bad parameters fail here."""
        with airflow_errors():
            self.args()
            if not self.parameters.selection:
                return dict(tasks)
            return {key: replace(task, nodes=tuple(self.among(task.nodes))) for key, task in tasks.items()}

    def skip_if_deselected(self, task: Any, nodes: Sequence[str]) -> bool:
        """Skip a task that the run's `select` leaves out.

        Returns True if it must instead succeed without work, so that later tasks can run.
        """
        if not self.parameters.selection:
            return False
        from airflow_dbtlite.provider.run.selection import (
            builds_and_tests,
            builds_and_tests_outlets,
            is_waited_for,
        )

        selected = self.among(nodes)
        is_packed = self._project.options and self._project.options.pack  # a pack decides table by table
        if (
            task.outlets
            and not is_packed
            and not builds_and_tests_outlets(self._project, nodes, self._chosen)
        ):
            # A `wap` node's task may also hold tests of other tables.
            own = {
                uri
                for uri, table in self._project.plan.assets.tables.items()
                if table.node in selected and builds_and_tests(self._project, {table.node}, self._chosen)
            }
            internals.keep_outlets(task, lambda outlet: getattr(outlet, "uri", None) in own)
        if selected:
            return False
        if not is_waited_for(self._project, task.task_id, self._chosen, internals.tasks_built(task.dag)):
            raise sdk.AirflowSkipException(NOT_SELECTED)
        # Airflow would skip the selected tasks after a skipped one. A trigger rule that lets them run
        # would also let them run past every other skip.
        log.info("%s It builds nothing, and succeeds only so that the selected tasks can run.", NOT_SELECTED)
        return True
