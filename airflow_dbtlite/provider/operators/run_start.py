"""The first task of a run."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from airflow_dbtlite.manifest.warn_error import WarnErrorOptions
from airflow_dbtlite.planning.options import FreshnessGate
from airflow_dbtlite.project.env_file import unread_env_file
from airflow_dbtlite.provider.assets import warn_if_misnamed
from airflow_dbtlite.provider.compat import internals, sdk
from airflow_dbtlite.provider.operators.base import ProjectOperator
from airflow_dbtlite.provider.run.gates import gate_settings
from airflow_dbtlite.provider.run.outcomes import (
    airflow_errors,
    hide_secrets,
    log_result,
    push_results,
    raise_failures,
)
from airflow_dbtlite.provider.run.parameters import misspelt_keys
from airflow_dbtlite.provider.run.record import record
from airflow_dbtlite.provider.run.skipping import skip_unchanged
from airflow_dbtlite.provider.run.task_run import TaskRun
from airflow_dbtlite.warehouses.registry import plugin_for


class RunStartOperator(ProjectOperator):
    """Run the on-run-start hooks. A missing connection also fails here, once, and not in every task."""

    def __init__(self, *, gate: FreshnessGate, threads: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._gate, self._thread_count = gate, threads

    def _check_connection(self, members: Mapping[str, Any]) -> None:
        warn_if_misnamed(self._project.target, members)

    def execute(self, context: sdk.Context) -> None:
        with airflow_errors(context):
            if self._project.fault:
                raise self._project.fault
            record(self._project, context)
        with self._runner(context, **gate_settings(self._gate, context)) as runner:
            settings = self._project.manifest.settings
            WarnErrorOptions.of_project(settings.flags).check(warnings := settings.current_warnings())
            run = TaskRun(self._project, context)
            of_run = (*run.selection_warnings(), *misspelt_keys(context))
            for warning in (*warnings, *of_run, *unread_env_file(self._project.directory)):
                self.log.warning("%s", hide_secrets(warning))
            if not run.among(key for task in self._project.plan.tasks.values() for key in task.nodes):
                self._warn_of_nothing_to_do(run)
            if self._warehouse and plugin_for(self._project.target.type).locks_users_out:
                with self._warehouse.session() as session:
                    session.set_query_origin(self._invocation(context, {}).origin_of(None), {})
                    session.execute("select 1")
            results, skipped = runner.run_hooks("on-run-start"), []
            options, given = self._project.options, run.parameters
            is_usual = not (given.selection or given.full_refresh or any(result.failed for result in results))
            if options and options.reuse and not options.pack and is_usual:
                with self._threads(self._thread_count) as concurrency:
                    skipped = skip_unchanged(self._project, context, runner, concurrency)
        for result in results:
            log_result(result)
        self._results = results
        push_results(context, results)
        raise_failures(results)
        if skipped:
            internals.skip_tasks(context, skipped)

    def _warn_of_nothing_to_do(self, run: TaskRun) -> None:
        """Warn that the selection is empty, or fail if that warning counts as an error.

        It never does for a job, which may have lost its nodes to earlier ones, or for one of several groups.
        """
        options, flags = self._project.options, self._project.manifest.settings.flags
        warn_error = WarnErrorOptions.of_project(
            {} if run.shares_select or (options and options.chain) else flags
        )
        warn_error.warn({"The selection matches no node, so this run builds nothing.": "NothingToDo"})
