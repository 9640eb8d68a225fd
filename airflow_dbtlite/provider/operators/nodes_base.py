"""The base class of the tasks that run nodes: a few in turn, or many in threads."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from airflow_dbtlite.execution.results import Result, reuse_summary
from airflow_dbtlite.manifest.cache import digest
from airflow_dbtlite.planning.options import THREADS
from airflow_dbtlite.planning.plan import Task
from airflow_dbtlite.planning.steps import audits_in, node_waits
from airflow_dbtlite.provider.compat import internals, sdk, versions
from airflow_dbtlite.provider.operators.alerts import alert
from airflow_dbtlite.provider.operators.base import ProjectOperator
from airflow_dbtlite.provider.run.gates import past_gate
from airflow_dbtlite.provider.run.outcomes import (
    Report,
    airflow_errors,
    describe,
    log_problems,
    push_results,
    sql_of,
    summarize,
    without_secrets,
)
from airflow_dbtlite.provider.run.task_run import TaskRun

if TYPE_CHECKING:
    from airflow_dbtlite.execution.packs.attempt import PackAttempt

MOST_SHOWN = 50  # of the nodes of a pack, on its page


class NodesOperator(ProjectOperator):
    """A task that runs nodes, and shows their SQL and their lineage."""

    ui_color = "#fde7dd"
    # The field is empty while Airflow renders it, and is filled for the task's page afterwards.
    template_fields = ("compiled_sql",)
    template_fields_renderers = {"compiled_sql": "sql"}
    overwrite_rtif_after_execution = True
    compiled_sql = ""
    _thread_count = THREADS

    def get_openlineage_facets_on_complete(self, task_instance: Any) -> Any:
        """Return the task's lineage.

        OpenLineage calls this after a failure too. Only now is it known which nodes the run selected.
        """
        from airflow_dbtlite.provider.operators.lineage import lineage_of

        return lineage_of(self._project, self._results, self.compiled_sql)

    def _report(
        self, context: sdk.Context, results: Sequence[Result], tokens: Mapping[str, str] | None = None
    ) -> Report:
        """Show the results on the task's page and in its log, push them, and alert of warnings."""
        project = self._project
        self._results, self.compiled_sql = results, sql_of(results if tokens is None else _shown(results))
        internals.store_rendered_fields(context)
        # Rows reach an XCom only for the report.
        kept = results if project.artifacts_path else [replace(result, sample=None) for result in results]
        report = push_results(context, kept, project.manifest if project.options else None, tokens)
        alert(self._on_warning, context, project, results)
        if reused := reuse_summary(results):
            self.log.info("%s", reused)
        log_problems(results)
        return report

    def _run_steps(
        self,
        context: sdk.Context,
        steps: Mapping[str, Task],
        own: Sequence[str],
        passed: Mapping[str, str],
        start: object,
        *,
        is_last: bool,
        **changes: Any,
    ) -> PackAttempt:
        """Run the nodes of the `own` steps that earlier attempts have left.

        Those count while `start` is the same. `is_last` says that nothing above has failed.
        """
        from airflow_dbtlite.execution.packs.attempt import PackAttempt
        from airflow_dbtlite.execution.packs.progress import Progress

        project, run = self._project, TaskRun(self._project, context)
        with airflow_errors(context):
            waits = node_waits(steps, own, project.manifest.node)
            attempt = PackAttempt(waits, run.among(waits), passed, project.manifest.node)
            inputs = digest(project.target, run.all_vars(), project.manifest.header.inputs)
        if attempt.is_all_blocked():
            return attempt
        batches: dict[str, Any] = {}
        with self._runner(context, retried_batches=batches, **changes) as runner:
            with runner.operation() as operation:
                run_key = digest(run.invocation_id, self.task_id, context["ti"].map_index, start)
                progress = Progress(operation, run_key, inputs, passed)
            progress.batches = batches
            runner.audits = audits_in((steps[key] for key in own), run.among, project.manifest.node)
            with self._threads(self._thread_count) as concurrency:
                attempt.run(
                    runner, progress, concurrency, partial(past_gate, parameters=run.parameters), describe
                )
            is_whole = not any(result.failed or result.status == "skipped" for result in attempt.results)
            attempt.end(
                runner, progress, without_secrets, is_last=is_last and is_whole and not attempt.blocker
            )
        return attempt

    def _after_other_tasks(self, context: sdk.Context, others: Iterable[str]) -> object:
        """Return what tells this task's clears apart, if a user's task before it may have run again."""
        return (versions.times_cleared(context), context["ti"].max_tries) if any(others) else None


def raise_unless_whole(results: Sequence[Result]) -> None:
    """Fail a pack in which anything failed or was blocked, so that clearing the failed tasks finishes it."""
    failed = [result for result in results if result.failed]
    if lines := [
        describe(result) for result in failed or results if result.failed or result.status == "skipped"
    ]:
        error = (
            sdk.AirflowException if any(result.retryable for result in failed) else sdk.AirflowFailException
        )
        raise error(summarize(lines))


def _shown(results: Sequence[Result]) -> list[Result]:
    return sorted(results, key=lambda result: -result.log_level)[:MOST_SHOWN]
