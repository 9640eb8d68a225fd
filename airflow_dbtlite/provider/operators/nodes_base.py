"""The base class of the tasks that run nodes: a few in turn, or many in threads."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from airflow_dbtlite.errors import WarehouseError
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
    from airflow_dbtlite.execution.packs.progress import Progress
    from airflow_dbtlite.execution.runner import Runner
    from airflow_dbtlite.templating.context.running import RunContext
    from airflow_dbtlite.warehouses.base import Session

log = logging.getLogger(__name__)
MOST_SHOWN = 50  # of the nodes of a pack, on its page
OWNER = "run"  # the key of the row that says whose build record it is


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

    def _report(self, context: sdk.Context, results: Sequence[Result], **of_pack: Any) -> Report:
        """Show the results on the task's page and in its log, push them, and alert of warnings."""
        project = self._project
        self._results, self.compiled_sql = results, sql_of(_shown(results) if of_pack else results)
        internals.store_rendered_fields(context)
        # Rows reach an XCom only for the report.
        kept = results if project.artifacts_path else [replace(result, sample=None) for result in results]
        report = push_results(context, kept, project.manifest if project.options else None, **of_pack)
        alert(self._on_warning, context, project, results)
        if reused := reuse_summary(results):
            self.log.info("%s", reused)
        log_problems(results)
        return report

    @contextmanager
    def _steps_run(
        self,
        context: sdk.Context,
        steps: Mapping[str, Task],
        own: Sequence[str],
        passed: Mapping[str, str],
        *,
        start: object = None,
        follows_others: bool,
        is_last: bool = True,
        **changes: Any,
    ) -> Iterator[tuple[PackAttempt, Report]]:
        """Run the nodes of the `own` steps that earlier attempts have left, and report them.

        Those attempts count while `start` is the same. If nothing above has failed, this one `is_last`, and
        they are forgotten once the block has ended well.
        """
        from airflow_dbtlite.execution.packs.attempt import PackAttempt
        from airflow_dbtlite.execution.packs.progress import Progress

        project, run = self._project, TaskRun(self._project, context)
        # A clear may have taken in a user's task, which has then loaded new data.
        clears = follows_others and (versions.times_cleared(context), context["ti"].max_tries)
        with airflow_errors(context):
            waits = node_waits(steps, own, project.manifest.node)
            attempt = PackAttempt(waits, run.among(waits), passed, project.manifest.node)
            inputs = digest(project.target, run.all_vars(), project.manifest.header.inputs, clears)

        def report() -> Report:
            return self._report(context, attempt.results, tokens=attempt.tokens, built_on=attempt.built_on)

        if attempt.is_all_blocked():
            yield attempt, report()
            return
        batches: dict[str, Any] = {}
        try:
            with self._runner(context, retried_batches=batches, **changes) as runner:
                with runner.operation() as operation:
                    run_key = digest(run.invocation_id, self.task_id, context["ti"].map_index, start)
                    if start is None:
                        _disown_deleted_run(operation, run_key, context)
                    progress = Progress(operation, run_key, inputs, passed)
                assert self._graph is not None
                progress.batches, self._graph.own = batches, progress.graph
                runner.audits = audits_in((steps[key] for key in own), run.among, project.manifest.node)
                with self._threads(self._thread_count) as threads:
                    attempt.run(
                        runner, progress, threads, partial(past_gate, parameters=run.parameters), describe
                    )
                self._graph.save()
                if not (is_last and attempt.is_whole) or self._graph.own:
                    results = list(map(without_secrets, attempt.results))
                    _keep_record(runner, partial(progress.save, results=results, graph=self._graph.own))
        except BaseException:
            if attempt.results:
                attempt.stop()
                report()
            raise
        yield attempt, report()
        if is_last and attempt.is_whole:
            self._forget(context, progress)

    def _forget(self, context: sdk.Context, progress: Progress) -> None:
        """Delete the notes. Those of appends stay until Airflow knows that no retry is needed."""

        def clear(context: sdk.Context, but: Sequence[str] = ()) -> None:
            with self._runner(context) as runner:
                _keep_record(runner, partial(progress.clear, but=but))

        appenders = progress.appenders()
        clear(context, [OWNER, *appenders] if appenders else ())
        if appenders:
            internals.call_on_success(self, clear)


def _disown_deleted_run(operation: RunContext, run_key: str, context: sdk.Context) -> None:
    """Drop the record of a run that was deleted and made again, which has the same key."""
    from airflow_dbtlite.execution.record import BuildRecord

    is_first = context["ti"].try_number <= 1
    if not is_first and (versions.was_cleared(context) or versions.times_cleared(context)):
        return
    record, session, own = BuildRecord(operation, run_key), operation.session, versions.run_identity(context)
    assert session is not None
    # An attempt may have failed before it got here.
    if is_first or record.read(session, str, [OWNER]).get(OWNER) != own:
        record.clear(session)
        record.write(session, {OWNER: own})


def _keep_record(runner: Runner, change: Callable[[Session], object]) -> None:
    try:
        with runner.operation() as context:
            assert context.session is not None
            change(context.session)
    except WarehouseError as error:
        log.warning("The build record could not be brought up to date: %s", error)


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
