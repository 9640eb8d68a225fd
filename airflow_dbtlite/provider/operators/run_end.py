"""The last task of a run: on-run-end hooks, the run's artifacts, and its verdict."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from typing import Any

import msgspec
from msgspec.structs import replace

from airflow_dbtlite.errors import DbtLiteError
from airflow_dbtlite.execution.results import Result, Status
from airflow_dbtlite.planning.plan import RUN_END, RUN_START, Task
from airflow_dbtlite.provider.assets import drop_incomplete_outlets
from airflow_dbtlite.provider.compat import sdk, versions
from airflow_dbtlite.provider.connections import warehouse_for
from airflow_dbtlite.provider.operators.base import ProjectOperator
from airflow_dbtlite.provider.run.outcomes import (
    describe,
    fit_for_xcom,
    hide_secrets,
    log_result,
    pull_results,
    raise_failures,
    secrets_among,
    summarize,
    without_secrets,
)
from airflow_dbtlite.provider.run.publishing import publish
from airflow_dbtlite.provider.run.task_run import TaskRun

RAN = ("success", "failed")
RED = ("failed", "upstream_failed")
FINISHED = (*RAN, *RED, "skipped", "removed")
DIED = "The task {} failed without a result of its own. See its log."
UNFINISHED = "The task {} has not finished. Once it has, clear this one."
Shown = Callable[[], tuple[list[Result], dict[str, list[str]]]]


class RunEndOperator(ProjectOperator):
    """Run the on-run-end hooks, and publish the run's artifacts.

    It runs after failures too. As the DAG's leaf it decides the run's state, so it fails if any task did.
    """

    def __init__(self, *, artifacts_path: Any = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._artifacts_path = artifacts_path

    def execute(self, context: sdk.Context) -> None:
        prefix = self.task_id.removesuffix(RUN_END)
        tasks = {prefix + key: task for key, task in self._project.plan.tasks.items() if key != RUN_END}
        tasks = TaskRun(self._project, context).narrowed(tasks)
        states = versions.task_states(context)
        if all(states.get(key) == "skipped" for key in tasks):
            raise sdk.AirflowSkipException("Every task of the project was skipped.")

        # A task that did not run this time may still hold the XCom of a try before a clear.
        reported = pull_results(context, [key for key in tasks if states.get(key) in RAN])
        results = {key: _results(key, tasks[key], states.get(key), reported.get(key, [])) for key in tasks}
        starts, checks, nodes = (
            [result for key, task in tasks.items() if task.kind == kind for result in results[key]]
            for kind in ("start", "gate", "nodes")
        )
        for result in (*starts, *checks, *nodes):
            if result.failed or result.status == "warn":
                log_result(result)
        counts = Counter(result.status for result in nodes)
        self.log.info("Nodes: %s", ", ".join(f"{n} {status}" for status, n in counts.items()) or "none")

        awaited = _instances([*tasks, *sorted(self.upstream_task_ids)], states)
        red = {key: state for key, state in awaited.items() if state in RED}
        # One that was cleared after this task was queued may yet fail, and then nothing would say so.
        unfinished = [UNFINISHED.format(key) for key, state in awaited.items() if state not in FINISHED]
        ends: list[Result] = []
        try:
            # A run_start that failed before its hooks may have been refused a login.
            if states.get(prefix + RUN_START) == "success" or prefix + RUN_START in reported:
                ends = self._run_hooks(context, nodes, checks)
        except Exception as error:
            # The hooks could not start, and the report must not look green.
            ends = [Result(unique_id=self.task_id, status="error", message=hide_secrets(str(error)))]
            raise
        finally:
            shown = partial(_for_report, tasks, prefix, results, red, ends)
            hooks = [result for result in ends if result.unique_id != self.task_id]
            unpublished = self._publish(context, [*starts, *nodes, *hooks], checks, shown)
            for line in unpublished:
                self.log.error("%s", line)

        if red or unfinished or unpublished:
            causes = _causes(red, results) if red else ()
            lines = [
                *unpublished,
                *unfinished,
                *causes,
                *(describe(result) for result in ends if result.failed),
            ]
            # A retry for the files' sake would run the hooks twice.
            raise sdk.AirflowFailException(summarize(lines))
        raise_failures(ends)
        done = {
            key
            for key, task in self._project.plan.tasks.items()
            if states.get(prefix + key) == "success" and tasks.get(prefix + key) == task
        }
        drop_incomplete_outlets(self, self._project.plan.assets, done)

    def _own_nodes(self) -> list[str]:
        return []

    def _run_hooks(
        self, context: sdk.Context, results: Sequence[Result], checks: Sequence[Result]
    ) -> list[Result]:
        if not any("on-run-end" in hook.tags for hook in self._project.manifest.of_type("operation")):
            return []
        with self._runner(context) as runner:
            ends = runner.run_hooks("on-run-end", results, checks)
        for result in ends:
            log_result(result)
        return list(map(without_secrets, ends))

    def _unnamed_database(self) -> str | None:
        """Return the connection's database, if the target names none. This does not connect."""
        if not (target := self._project.target).database:
            with suppress(DbtLiteError):  # run_start has failed with it
                return warehouse_for(target.type, target.conn_id, None)[1].get("database")
        return None

    def _publish(
        self, context: sdk.Context, results: Sequence[Result], checks: Sequence[Result], shown: Shown
    ) -> list[str]:
        """Push the artifacts to XCom, and write them to `artifacts_path`.

        Returns why they could not be written, so that the run's other failures are still named.
        """
        from airflow_dbtlite.execution.artifacts import builder

        now = datetime.now(UTC)
        starts = (timing.started_at for result in (*results, *checks) for timing in result.timing)
        elapsed = (now - min(starts, default=now)).total_seconds()
        run, manifest = TaskRun(self._project, context), self._project.manifest
        if "invocation" in manifest.header.inputs:
            with suppress(DbtLiteError):  # run_start has failed with it
                manifest = run.manifest([])
        hidden = list(secrets_among(run.all_vars()))
        artifacts = builder.ArtifactBuilder(manifest, self._invocation(context, {}), hidden)
        checked = [check for check in checks if check.status != "skipped"]
        files = {
            builder.RUN_RESULTS: artifacts.run_results_json(fit_for_xcom(results), elapsed),
            builder.SOURCES: artifacts.sources_json(checked, elapsed),
        }
        for name, content in files.items():
            context["ti"].xcom_push(key=name, value=msgspec.json.decode(content))
        if self._artifacts_path is None:
            return []

        group = self.task_id.removesuffix(RUN_END).removesuffix(".")
        place = [part for part in (self.dag_id, context["dag_run"].run_id, group) if part]
        files[builder.RUN_RESULTS] = artifacts.run_results_json(results, elapsed)
        files[builder.MANIFEST] = replace(artifacts, database=self._unnamed_database()).manifest_json(results)
        files[builder.REPORT] = artifacts.report_html(" / ".join(place), *shown())
        try:
            address = publish(self._artifacts_path, place, files)
        except DbtLiteError as error:
            return [hide_secrets(str(error))]
        self.log.info("Published %s to %s", ", ".join(files), address)
        context["ti"].xcom_push(key="artifacts_path", value=address)
        return []


def _instances(task_ids: Sequence[str], states: Mapping[str, str | None]) -> dict[str, str | None]:
    """Return the states of these tasks, among which a user's may be mapped to several instances."""
    mapped = {key for key in task_ids if key not in states}
    return {key: states[key] for key in task_ids if key in states} | {
        key: state
        for key, state in sorted(states.items())
        if (parts := key.rpartition("_"))[0] in mapped and parts[2].isdigit()
    }


def _for_report(
    tasks: Mapping[str, Task],
    prefix: str,
    results: Mapping[str, list[Result]],
    red: Mapping[str, str | None],
    ends: Sequence[Result],
) -> tuple[list[Result], dict[str, list[str]]]:
    """Return every result, and what each waited for. A failed task that has no node stands for itself."""
    by_task = dict(results)
    for key, state in red.items():
        if state == "failed" and not by_task.get(key):
            by_task[key] = [Result(unique_id=key, status="error", message=DIED.format(key))]
    waits = {}
    # A task that the run left out has no results, and passes on what it waited for.
    stands_for: dict[str, list[str]] = {}
    for key, task in tasks.items():
        before = sorted({node for upstream in task.upstream for node in stands_for[prefix + upstream]})
        stands_for[key] = [result.unique_id for result in by_task[key]] or before
        for result in by_task[key]:
            waits[result.unique_id], before = before, [*before, result.unique_id]
    return [*(result for found in by_task.values() for result in found), *ends], waits


def _results(task_id: str, task: Task, state: str | None, reported: list[Result]) -> list[Result]:
    """Return a task's results. Where they disagree with its state, the state wins: it is the later."""
    if task.kind == "nodes":  # the project may have lost a node since the task ran
        reported = [result for result in reported if result.unique_id in task.nodes]
    if reported and (state == "failed") == any(result.failed for result in reported):
        return reported
    status: Status = "skipped"
    message = None
    if state == "failed":
        status = "runtime error" if task.kind == "gate" else "error"
        message = DIED.format(task_id)
    elif state == "success":
        message = f"The task {task_id} was marked as success in Airflow."
    kept = {result.unique_id: result for result in reported if state == "success" and not result.failed}
    return [kept.get(key) or Result(unique_id=key, status=status, message=message) for key in task.nodes]


def _causes(red: Mapping[str, str | None], results: Mapping[str, list[Result]]) -> Iterator[str]:
    failed = [key for key, state in red.items() if state == "failed"]
    yield f"Tasks failed: {len(failed)}. Tasks blocked by a failure: {len(red) - len(failed)}."
    for key in failed:
        yield from [describe(result) for result in results.get(key, ()) if result.failed] or [f"FAILED {key}"]
