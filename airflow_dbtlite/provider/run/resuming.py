"""Letting the next attempt at a task run only the batches that a microbatch model has left."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import msgspec

from airflow_dbtlite.execution.results import Result
from airflow_dbtlite.manifest.cache import digest
from airflow_dbtlite.planning.plan import RUN_START
from airflow_dbtlite.provider.compat import sdk, versions
from airflow_dbtlite.provider.compat.task_state import TaskState
from airflow_dbtlite.provider.project import Project
from airflow_dbtlite.provider.run.outcomes import RESULTS_KEY
from airflow_dbtlite.templating.invocation import Batches


class _Saved(msgspec.Struct, frozen=True):
    inputs: str = ""
    batches: dict[str, Batches] = {}


class BatchProgress:
    """Saves and loads the batches that a task's microbatch models have left.

    Finished batches count only while the files, target, vars and upstream tasks' results are unchanged.
    A hand-made task, or one that waits for a user's, saves nothing: what runs before it is unknown.
    """

    def __init__(
        self, project: Project, context: sdk.Context, nodes: Sequence[str], vars: Mapping[str, Any]
    ) -> None:
        self._project, self._context, self._vars = project, context, vars
        self._models = [key for key in nodes if project.options and project.manifest.node(key).is_microbatch]
        self._prefix = project.options.prefix if project.options else ""
        if self._models and not all(
            key.startswith(self._prefix) and key.removeprefix(self._prefix) in project.plan.tasks
            for key in context["task"].upstream_task_ids
        ):
            self._models = []
        self._state = TaskState(context, "dbtlite_batches", fallback_task=self._prefix + RUN_START)
        self._saved = _Saved()

    def load(self) -> dict[str, Batches]:
        if not self._models:
            return {}
        inputs = self._inputs  # as they are before this attempt
        self._saved = msgspec.json.decode(self._state.get() or "{}", type=_Saved)
        return self._saved.batches if self._saved.inputs == inputs else {}

    def save(self, results: Sequence[Result]) -> None:
        """Save the batches that are left. An attempt that reached no batch changes nothing."""
        ran = {result.unique_id: result.batches for result in results if result.batches}
        left = {key: batches for key, batches in ran.items() if batches.can_resume}
        if self._models and ran and (left or self._saved.batches):
            self._state.set(msgspec.json.encode(_Saved(self._inputs, left)).decode())

    @cached_property
    def _inputs(self) -> str:
        own = self._project.plan.tasks[self._context["ti"].task_id.removeprefix(self._prefix)]
        tasks = self._project.plan.tasks
        keys = [tasks[key].upstream[0] if tasks[key].kind == "on_error" else key for key in own.upstream]
        upstream = versions.pull_each(self._context, [self._prefix + key for key in keys], RESULTS_KEY)
        header = self._project.manifest.header
        return digest(
            header.files_digest, header.inputs, self._project.target, self._vars, sorted(map(str, upstream))
        )
