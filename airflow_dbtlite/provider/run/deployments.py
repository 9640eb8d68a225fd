"""Which version of the project a task builds, when a deployment changes the files during its run."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING

from airflow_dbtlite.errors import CompileError, WarehouseError
from airflow_dbtlite.manifest.impact import lineage, stores_no_rows
from airflow_dbtlite.manifest.nodes import BUILT
from airflow_dbtlite.planning.plan import RUN_START
from airflow_dbtlite.provider.compat import sdk, versions
from airflow_dbtlite.provider.project import Project
from airflow_dbtlite.provider.run.kept_versions import keep, restored, version_of
from airflow_dbtlite.provider.run.outcomes import pull_reports, state_of
from airflow_dbtlite.provider.run.record import Planned, Started, pull_planned, seed_size
from airflow_dbtlite.provider.run.verdict import instances, since_their_upstream

if TYPE_CHECKING:
    from airflow_dbtlite.manifest.fingerprints import Fingerprints

log = logging.getLogger(__name__)


class TaskVersion:
    """One task of a run that `run_start` has recorded. `present` has the files as they are now."""

    def __init__(self, present: Project, context: sdk.Context, started: Started) -> None:
        assert present.options is not None
        self._present, self._context, self._started = present, context, started
        self._prefix = present.options.prefix
        self._task_id = context["ti"].task_id
        self._own = self._task_id.removeprefix(self._prefix)

    @cached_property
    def planned(self) -> Planned:
        return pull_planned(self._context, self._prefix)

    @property
    def _is_cleared(self) -> bool:
        """Whether it may have been. A task that a failure blocked shows no sign of its own."""
        context = self._context
        return versions.times_cleared(context) > self._started.clears or versions.was_cleared(context)

    @property
    def _takes_present(self) -> bool:
        """Whether it was cleared, or loads a seed after a user's task, which may have written the file."""
        awaited, others = sorted(self._context["task"].upstream_task_ids), self._started.other_tasks
        is_fed = self._own.startswith("seed.") and bool(instances(awaited, dict.fromkeys(others)))
        return is_fed or self._is_cleared

    def for_run_end(self) -> Project:
        if self._present.files == self._started.files or (self._is_cleared and not self._present.fault):
            return self._present
        return restored(self._present, self._started.files) or self._sound()

    def for_nodes(self) -> Project | None:
        """Return the version to build. None is for a task that was added after the run began."""
        present, started = self._present, self._started
        if present.files == started.files:
            project, is_mixed = present, started.is_partly_built or self._follows_a_rollback()
        elif self._takes_present:
            project, is_mixed = self._after_a_clear(), True
        elif self._own in self.planned.tasks:
            project, is_mixed = self._as_started(), True
        elif self._task_id in started.other_tasks:
            raise CompileError(
                "The project lacked this task's nodes when the run began, as when a file is half copied. "
                "Clear the run's failed tasks."
            )
        else:
            return None
        if is_mixed and (stale := list(self._built_otherwise(project))):
            raise CompileError(
                f"The project has changed since {', '.join(stale[:5])} ran, so this task would build on what "
                f"is outdated. Clear {'that' if len(stale) == 1 else 'those'} with the downstream."
            )
        self._check_seeds(project)
        self._check_order(project)
        keep(project, publishes=project.files != started.files)
        return project

    def _follows_a_rollback(self) -> bool:
        """Tell whether what a cleared task reads was built from files that have since been taken back."""
        if not self._is_cleared:
            return False
        manifest, plan = self._present.manifest, self._present.plan
        parents = {key for node in plan.task(self._own).nodes for key in manifest.node(node).parents}
        read = {n.unique_id for key in parents for n in lineage(manifest.node(key), manifest, stores_no_rows)}
        tasks = [
            self._prefix + key for key in plan.above(self._own) if read.intersection(plan.tasks[key].nodes)
        ]
        return any(
            r.files not in (None, self._started.files) for r in pull_reports(self._context, tasks).values()
        )

    def _after_a_clear(self) -> Project:
        """Return the present files, unless only another task was cleared, and they do not fit this one."""
        present = self._present
        if self._own in self.planned.tasks and not versions.was_cleared(self._context):
            is_unfit = (
                present.fault
                or self._own not in present.plan.tasks
                or next(self._built_otherwise(present), None)
            )
            earlier = restored(present, self._started.files) if is_unfit else None
            if earlier and not next(self._built_otherwise(earlier), None):
                return earlier
        return self._sound()

    def _sound(self) -> Project:
        if fault := self._present.fault:
            raise CompileError(f"{fault}\nFix the project, then clear the run's failed tasks.")
        return self._present

    def _as_started(self) -> Project:
        version = version_of(self._started.files)
        if earlier := restored(self._present, self._started.files):
            if next(self._built_otherwise(earlier), None):  # by a cleared task, which took the present files
                return self._sound()
            log.info("The project's files have changed. This task builds the run's version, %s.", version)
            return earlier
        prints = _fingerprints(self._sound())
        for key in self.planned.tasks[self._own].nodes:
            if prints.of(key) != self.planned.fingerprints[key]:
                above = ", ".join(self._built_otherwise(self._present))
                raise CompileError(
                    f"{key} has changed since the run began, and this worker has no copy of the run's "
                    f"version, {version}. Clear {above or self._task_id} with the downstream."
                )
        return self._present

    def _built_otherwise(self, project: Project) -> Iterator[str]:
        """Yield the tasks above this one that built a node other than as this version has it."""
        prints = _fingerprints(project)
        above = [
            self._prefix + key
            for key in project.plan.above(self._own)
            if key.partition(".")[0] in BUILT or project.plan.tasks[key].steps
        ]
        for task_id, report in pull_reports(self._context, above).items():
            # A config that reads the clock differs in each compile of the same files.
            changed = (prints.of(key) not in (built, None) for key, built in report.fingerprints.items())
            if report.files != project.files and any(changed):
                yield task_id

    def _check_seeds(self, project: Project) -> None:
        sizes = self._started.large_seeds
        for key in project.plan.task(self._own).nodes:
            if key in sizes and sizes[key] != seed_size(project, key) and not self._takes_present:
                raise CompileError(f"The file of {key} has changed since the run began. Clear this task.")

    def _check_order(self, project: Project) -> None:
        """Airflow orders the tasks by its own copy of the DAG, which may be of another version."""
        task = project.plan.task(self._own)
        awaited = [self._prefix + key for key in task.upstream if key != RUN_START]
        has_own_rule = self._context["task"].trigger_rule != "all_success"
        if task.kind != "nodes" or not awaited or has_own_rule or self._context.get("test_mode"):
            return
        states = versions.states_of(self._context, awaited)
        reports = {}
        if "removed" in states.values():
            above = {self._prefix + key: project.plan.tasks[key] for key in project.plan.above(self._own)}
            reports = since_their_upstream(pull_reports(self._context, list(above)), above, self._prefix)
        for key in awaited:
            if state_of(states.get(key), reports.get(key)) != "success":
                raise WarehouseError(
                    f"Airflow started this task though {key} has not succeeded: its DAG is of another "
                    "version of the project. Clear the run's failed tasks."
                )


def _fingerprints(project: Project) -> Fingerprints:
    from airflow_dbtlite.manifest.fingerprints import Fingerprints

    return Fingerprints(project.manifest)
