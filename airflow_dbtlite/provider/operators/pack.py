"""A pack: a task that runs many nodes in threads. And the task that emits asset events after packs."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

from airflow_dbtlite.planning.options import FreshnessGate
from airflow_dbtlite.planning.plan import RUN_START, Task
from airflow_dbtlite.provider.compat import internals, sdk, versions
from airflow_dbtlite.provider.operators.alerts import silence
from airflow_dbtlite.provider.operators.base import ProjectOperator
from airflow_dbtlite.provider.operators.exposures import Refresh
from airflow_dbtlite.provider.operators.node import without_overlap
from airflow_dbtlite.provider.operators.nodes_base import NodesOperator, raise_unless_whole
from airflow_dbtlite.provider.run.gates import gate_settings
from airflow_dbtlite.provider.run.outcomes import Report, airflow_errors, pull_reports, push_report
from airflow_dbtlite.provider.run.pack_events import PackEvents
from airflow_dbtlite.provider.run.task_run import TaskRun
from airflow_dbtlite.provider.run.verdict import instances


class PackOperator(NodesOperator):
    """Run the steps of one task of a packed plan. It starts after failures too, and sees what they block."""

    shallow_copy_attrs = ("refresh",)

    def __init__(self, *, gate: FreshnessGate, threads: int, refresh: Refresh | None, **kwargs: Any) -> None:
        super().__init__(**without_overlap(kwargs["target"]) | kwargs)
        self._gate, self._thread_count, self.refresh = gate, threads, refresh

    def execute(self, context: sdk.Context) -> None:
        if not self._take_version(context):
            return
        project, prefix = self._project, self._prefix
        with airflow_errors(context):
            TaskRun(project, context).skip_if_deselected(self, self._own_nodes())
        plan = project.plan
        above = [prefix + key for key in plan.above(self.task_id.removeprefix(prefix))]
        # `airflow tasks test` runs one task, and none before it.
        states = (
            dict.fromkeys(above, "success") if context.get("test_mode") else versions.task_states(context)
        )
        for key, state in instances(
            [prefix + RUN_START, *self._others_before([self.task_id])], states
        ).items():
            if state != "success":
                silence(self)
                raise sdk.AirflowFailException(f"{key} has not succeeded, which blocks this task.")

        reports = pull_reports(context, sorted({prefix + key for key in (RUN_START, *self._task.upstream)}))
        passed: dict[str, str] = {}
        for key in self._task.upstream:
            state, report = states.get(prefix + key), reports.get(prefix + key)
            passed |= dict.fromkeys(plan.tasks[key].nodes if state == "success" else (), "")
            passed |= report.tokens if report and state in ("success", "failed") else {}
        started = reports.get(prefix + RUN_START)
        is_last = all(states.get(key) == "success" for key in above)
        with self._steps_run(
            *(context, plan.steps, self._task.steps, passed),
            start=started and started.pushed_at,
            follows_others=bool(self._others_before({self.task_id, *above} - {prefix + RUN_START})),
            is_last=is_last,
            **gate_settings(self._gate, context),
        ) as (ran, report):
            if ran.blocker and not any(result.failed for result in ran.results):
                silence(self)  # the task that blocks it has alerted
                raise sdk.AirflowFailException(
                    f"{ran.blocker} did not pass, which blocks nodes of this task."
                )
            raise_unless_whole(ran.results)
            if self.refresh and ran.results:
                self.refresh(context)
            PackEvents(project, self, context).emit(
                {self.task_id: report}, self._runner, remembers=not is_last
            )

    def _others_before(self, task_ids: Collection[str]) -> list[str]:
        """Return the user's own tasks that these wait for."""
        built = internals.tasks_built(self.dag)
        before = {key for own in task_ids if own in built for key in built[own].upstream_task_ids}
        return sorted(before - {self._prefix + key for key in self._project.plan.tasks})

    @property
    def _prefix(self) -> str:
        return self._project.options.prefix if self._project.options else ""

    @property
    def _task(self) -> Task:
        return self._project.plan.task(self.task_id.removeprefix(self._prefix))

    def _own_nodes(self) -> list[str]:
        return list(self._task.nodes)


class AssetEventsOperator(ProjectOperator):
    """Emit the events of the tables that have passed their tests in the tasks before this one."""

    def execute(self, context: sdk.Context) -> None:
        if not self._take_version(context):
            return
        project = self._project
        assert project.options is not None
        prefix = project.options.prefix
        awaited = [prefix + key for key in project.plan.task(self.task_id.removeprefix(prefix)).upstream]
        states = versions.task_states(context)
        reports = pull_reports(context, [key for key in awaited if states.get(key) in ("success", "failed")])
        is_red = not {"failed", "upstream_failed"}.isdisjoint(states.values())
        passed = PackEvents(project, self, context).emit(reports, self._runner, remembers=is_red)
        push_report(context, Report(self.task_id, [], emits=passed))

    def _own_nodes(self) -> list[str]:
        return []
