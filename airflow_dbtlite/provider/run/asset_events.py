"""Which asset events a task emits, and what they carry."""

from __future__ import annotations

import time
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from msgspec.structs import replace

from airflow_dbtlite.execution.results import FIRST_PASS_KEY, Result
from airflow_dbtlite.manifest.impact import tables_tested
from airflow_dbtlite.planning.plan import Table
from airflow_dbtlite.provider.compat import internals, sdk, versions
from airflow_dbtlite.provider.project import Project
from airflow_dbtlite.provider.run.outcomes import Report, pull_reports, push_report

WAIT_SECONDS = 60
POLL_SECONDS = 0.5


class AssetEvents:
    """The events of one task of a plan, which is about to succeed.

    A table whose tests run in parallel tasks is an outlet of each. A task emits its event only if Airflow has
    all the others as successful, which can hold for just one of them: the last to end.
    """

    def __init__(self, project: Project, task: Any, context: sdk.Context) -> None:
        assert project.options is not None
        self._project, self._task, self._context = project, task, context
        self._prefix, self._assets = project.options.prefix, project.plan.assets

    def for_nodes(self, own: Report) -> None:
        tables = self._tables()
        shared = {uri: table for uri, table in tables.items() if uri in self._assets.at_end}
        passed = self._passed_beside(own, self._tasks_of(shared.values()) - {own.task_id}) | {own.task_id}
        held = {uri for uri, table in shared.items() if not passed >= self._tasks_of([table])}
        others = self._tasks_of(tables[uri] for uri in tables.keys() - held) - {own.task_id}
        reports = pull_reports(self._context, sorted(others)) | {own.task_id: own}
        held |= {uri for uri, table in shared.items() if not self._ran_whole(table, reports)}
        held |= {uri for uri, table in shared.items() if self._is_untested(table, reports)}
        if emitted := sorted(shared.keys() - held):
            push_report(self._context, replace(own, emits=emitted))
        self._emit(held, reports)

    def for_run_end(self, done: Collection[str], reports: Mapping[str, Report]) -> None:
        """Emit what is whole and has had no event, as when one of its tasks was marked as success."""
        held = {uri for uri, tasks in self._assets.at_end.items() if any(key not in done for key in tasks)}
        held |= {uri for uri, table in self._tables().items() if self._is_untested(table, reports)}
        self._emit(held.union(*(report.emits for report in reports.values())), reports)

    def _tables(self) -> dict[str, Table]:
        uris = (getattr(outlet, "uri", "") for outlet in self._task.outlets)
        return {uri: self._assets.tables[uri] for uri in uris if uri in self._assets.tables}

    def _tasks_of(self, tables: Iterable[Table]) -> set[str]:
        return {self._prefix + key for table in tables for key in table.tasks}

    def _passed_beside(self, own: Report, others: Collection[str]) -> set[str]:
        """Return those that have succeeded, once the ones that have reported their results have ended.

        One that has not reported will find this task's results, and wait for it. Of two that wait for each
        other, the one with the smaller id goes on.
        """
        deadline = time.monotonic() + WAIT_SECONDS
        while others:
            states = versions.states_of(self._context, sorted(others))
            running = [key for key, state in states.items() if state == "running"]
            ending = sorted(
                key
                for key, report in pull_reports(self._context, running).items()
                if not (key > own.task_id and own.task_id in report.awaits)
            )
            if not ending or time.monotonic() > deadline:
                return {key for key, state in states.items() if state == "success"}
            if ending != own.awaits:
                push_report(self._context, own := replace(own, awaits=ending))
            time.sleep(POLL_SECONDS)
        return set()

    def _passed_at(self, table: Table, reports: Mapping[str, Report]) -> dict[str, float]:
        found = [reports[key] for key in self._tasks_of([table]) if key in reports]
        return {r.unique_id: report.pushed_at for report in found for r in report.results if not r.failed}

    def _ran_whole(self, table: Table, reports: Mapping[str, Report]) -> bool:
        """A task also succeeds when the run leaves it out, or when it is marked so."""
        nodes = {node for key in table.tasks for node in self._project.plan.tasks[key].nodes}
        return self._passed_at(table, reports).keys() >= nodes

    def _is_untested(self, table: Table, reports: Mapping[str, Report]) -> bool:
        """Tell whether the table was built again after one of its tests."""
        times = self._passed_at(table, reports)
        return any(at < times.get(table.node, 0) for key, at in times.items() if key.startswith("test."))

    def _emit(self, held: Collection[str], reports: Mapping[str, Report]) -> None:
        held = {
            *held,
            *(
                uri
                for uri, table in self._tables().items()
                if not has_news(table.node, self._results(table, reports))
            ),
        }
        internals.keep_outlets(self._task, lambda outlet: getattr(outlet, "uri", None) not in held)
        for outlet in self._task.outlets:
            if (uri := getattr(outlet, "uri", "")) in self._assets.tables or uri in self._assets.at_end:
                table = self._assets.tables.get(uri)
                extra = self._facts(table, reports) if table else event_extra(self._context, "success")
                self._context["outlet_events"][outlet].extra.update(extra)

    def _results(self, table: Table, reports: Mapping[str, Report]) -> list[Result]:
        return [
            result for key in self._tasks_of([table]) if key in reports for result in reports[key].results
        ]

    def _facts(self, table: Table, reports: Mapping[str, Report]) -> dict[str, Any]:
        results = {result.unique_id: result for result in self._results(table, reports)}
        manifest = self._project.manifest
        warned = (key for key, result in results.items() if result.status == "warn" and manifest.has(key))
        has_warning = any(table.node in tables_tested(manifest.node(key)) for key in warned)
        status = (
            ("warn" if has_warning else "success") if self._ran_whole(table, reports) else "marked success"
        )
        return event_extra(self._context, status, table.node, results.get(table.node))


def has_news(table: str, results: Collection[Result]) -> bool:
    """Tell whether a table has been built, or has only now passed a test on rows from an earlier run."""
    is_reused = any(result.unique_id == table and result.status == "reused" for result in results)
    return not is_reused or any(
        table in result.adapter_response.get(FIRST_PASS_KEY, ()) for result in results
    )


def event_extra(
    context: sdk.Context, status: str, node: str | None = None, result: Result | None = None
) -> dict[str, Any]:
    start, end = versions.data_interval(context)
    extra = {"status": status, "data_interval_start": start.isoformat(), "data_interval_end": end.isoformat()}
    rows = result.adapter_response.get("rows_affected") if result else None
    facts = {"unique_id": node, "rows_affected": rows if isinstance(rows, int) and rows >= 0 else None}
    return extra | (facts if node else {})
