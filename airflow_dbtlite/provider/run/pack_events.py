"""The asset events of a packed plan: one for each build of a table whose tests have passed."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any

from airflow_dbtlite.execution.results import Result
from airflow_dbtlite.manifest.cache import digest
from airflow_dbtlite.planning.plan import Table
from airflow_dbtlite.provider.compat import internals, sdk, versions
from airflow_dbtlite.provider.project import Project
from airflow_dbtlite.provider.run.asset_events import event_extra, has_news
from airflow_dbtlite.provider.run.outcomes import Report
from airflow_dbtlite.provider.run.task_run import TaskRun

if TYPE_CHECKING:
    from airflow_dbtlite.execution.runner import Runner

Connect = Callable[[sdk.Context], AbstractContextManager["Runner"]]


class PackEvents:
    """The events of a task that is about to succeed. A clear after a failure repeats none."""

    def __init__(self, project: Project, task: Any, context: sdk.Context) -> None:
        self._project, self._task, self._context = project, task, context

    def emit(self, reports: Mapping[str, Report], connect: Connect, *, remembers: bool) -> list[str]:
        """Emit the events that are due. Returns the URIs that have now had theirs."""
        results = {result.unique_id: result for report in reports.values() for result in report.results}
        tokens = {key: token for report in reports.values() for key, token in report.tokens.items()}
        planned = self._project.plan.assets.tables
        own = (getattr(outlet, "uri", "") for outlet in self._task.outlets)
        due = {
            uri: tokens.get(planned[uri].node, "")
            for uri in own
            if uri in planned and _has_passed(planned[uri], results)
        }
        passed = sorted(due)
        if due and (
            remembers or versions.was_cleared(self._context) or versions.times_cleared(self._context)
        ):
            due = self._not_yet_emitted(due, connect, remembers=remembers)
        internals.keep_outlets(
            self._task, lambda o: (uri := getattr(o, "uri", "")) in due or uri not in planned
        )
        for outlet in self._task.outlets:
            if (uri := getattr(outlet, "uri", "")) in due:
                table = planned[uri]
                status = "warn" if any(results[key].status == "warn" for key in table.nodes) else "success"
                extra = event_extra(self._context, status, table.node, results[table.node])
                self._context["outlet_events"][outlet].extra.update(extra)
        return passed

    def _not_yet_emitted(self, due: dict[str, str], connect: Connect, *, remembers: bool) -> dict[str, str]:
        from airflow_dbtlite.execution.record import BuildRecord

        run_key = digest(TaskRun(self._project, self._context).invocation_id, "asset events")
        with connect(self._context) as runner, runner.operation() as operation:
            assert operation.session is not None
            record = BuildRecord(operation, run_key)
            emitted = record.read(operation.session, str)
            due = {uri: token for uri, token in due.items() if emitted.get(uri) != token}
            record.write(operation.session, due if remembers else {})
        return due


def _has_passed(table: Table, results: Mapping[str, Result]) -> bool:
    found = [results.get(key) for key in table.nodes]
    passed = [result for result in found if result and not result.failed and result.status != "skipped"]
    return len(passed) == len(found) and has_news(table.node, passed)
