"""The task of an exposure that runs a user's function."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from airflow_dbtlite.errors import CompileError, did_you_mean
from airflow_dbtlite.planning.plan import Plan
from airflow_dbtlite.planning.task_ids import label
from airflow_dbtlite.provider.compat import sdk
from airflow_dbtlite.provider.operators.node import DbtLiteOperator
from airflow_dbtlite.provider.project import Project

Refresh = Callable[[sdk.Context], object]


class ExposureOperator(DbtLiteOperator):
    """Call the user's function for an exposure, such as one that refreshes a dashboard."""

    # A bound method would be copied with its object, which may be a client that holds a lock.
    shallow_copy_attrs = ("refresh",)

    def __init__(self, *, refresh: Refresh, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.refresh = refresh

    def execute(self, context: sdk.Context) -> None:
        super().execute(context)
        if self._results:
            self.refresh(context)


def by_unique_id(functions: Mapping[str, Refresh] | None, project: Project, plan: Plan) -> dict[str, Refresh]:
    if not functions:
        return {}
    if not isinstance(functions, Mapping) or not all(map(callable, functions.values())):
        raise CompileError("exposures must map names to functions, as in exposures={'dashboard': refresh}.")
    if project.fault:  # the plan is an earlier version's
        keys = [key for task in plan.tasks.values() for key in task.nodes if key.startswith("exposure.")]
        return {
            key: functions[name]
            for name in sorted(functions, key=len)
            for key in keys
            if key.endswith(f".{name}")
        }
    manifest = project.manifest
    ids = {label(node, manifest.settings.name): node.unique_id for node in manifest.of_type("exposure")}
    for name in functions:
        if name not in ids:
            advice = did_you_mean(str(name), ids, "Declare it under `exposures` in a property file.")
            raise CompileError(f"exposures names '{name}', but the project has no such exposure.{advice}")
    return {ids[name]: function for name, function in functions.items()}
