"""Passing what templates keep in `graph` from task to task, as XComs."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING, Any

import msgspec

from airflow_dbtlite.errors import CompileError
from airflow_dbtlite.masking import NamedSecrets
from airflow_dbtlite.planning.plan import RUN_END
from airflow_dbtlite.provider.compat import sdk, versions
from airflow_dbtlite.provider.project import Project
from airflow_dbtlite.provider.run.outcomes import secrets_among
from airflow_dbtlite.provider.run.task_run import TaskRun

if TYPE_CHECKING:
    from airflow_dbtlite.templating.context.graph_changes import State

KEY = "graph"


class SharedGraph:
    """A task sees the changes of the tasks that it waits for, and leaves its own. A clear replaces those.

    Nothing is read or written until a template asks `graph` for a key of its own.
    """

    def __init__(self, project: Project, context: sdk.Context) -> None:
        self._project, self._context = project, context
        self._prefix = project.options.prefix if project.options else ""
        self._own_id = context["ti"].task_id.removeprefix(self._prefix)
        self._state: State | None = None
        self.own = ""  # as JSON: this task's changes, which start as those of an attempt that it resumes

    def load(self) -> dict[str, Any]:
        from airflow_dbtlite.templating.context.graph_changes import Change, State, merged, restored
        from airflow_dbtlite.warehouses.registry import warehouse_class

        earlier = self._earlier_tasks()
        found = dict(map(json.loads, versions.pull_each(self._context, earlier, KEY)))
        if self.own:
            earlier, found = [*earlier, self._own_id], found | {self._own_id: json.loads(self.own)}
        state = merged(
            (task, msgspec.convert(found[task], list[Change])) for task in earlier if task in found
        )
        secrets = NamedSecrets(list(secrets_among(TaskRun(self._project, self._context).all_vars())))
        try:
            values = restored(state, warehouse_class(self._project.target.type), secrets.reveal)
        except KeyError as name:
            raise CompileError(f"`graph` holds the secret {name}, which this worker lacks.") from None
        self._state = State(values, secrets.hide)
        return self._state

    def save(self) -> None:
        new = msgspec.to_builtins(self._state.changes()) if self._state is not None else []
        if self._own_id != RUN_END and (own := [*json.loads(self.own or "[]"), *new]):
            instance, self.own, self._state = self._context["ti"], json.dumps(own), None
            # As one text, since Airflow would read some keys of a mapping as the names of classes.
            instance.xcom_push(key=KEY, value=json.dumps([instance.task_id, own]))

    def _earlier_tasks(self) -> list[str]:
        """Return the ids of the tasks above this one, in the plan's order."""
        above = self._project.plan.above(self._own_id) if self._project.options else []
        earlier = [self._prefix + key for key in above]
        if self._own_id != RUN_END:
            return earlier
        # A task that did not run this time may still hold the XCom of a try before a clear.
        states = versions.task_states(self._context)
        return [key for key in earlier if states.get(key) in ("success", "failed", "removed")]
