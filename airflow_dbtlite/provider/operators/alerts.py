"""Telling callbacks what warned or failed, and whom that concerns."""

from __future__ import annotations

import copy
import logging
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import msgspec

from airflow_dbtlite.errors import CompileError, DbtLiteError
from airflow_dbtlite.execution.results import Result
from airflow_dbtlite.provider.compat import sdk
from airflow_dbtlite.provider.run.outcomes import hide_secrets

if TYPE_CHECKING:
    from airflow_dbtlite.provider.project import Project

log = logging.getLogger(__name__)
Callback: TypeAlias = Callable[[Any], object]
Callbacks: TypeAlias = Callback | Sequence[Callback] | None
FailureAlerts: TypeAlias = Literal["all", "task", "run"]


def as_callbacks(given: Callbacks) -> tuple[Callback, ...]:
    callbacks: tuple[Any, ...] = (
        tuple(given) if isinstance(given, list | tuple) else (given,) if given else ()
    )
    if not all(map(callable, callbacks)):
        raise CompileError(
            f"on_warning_callback is {given!r}. Give a function, a notifier or a list of them."
        )
    return callbacks


def alert(
    callbacks: Sequence[Callback], context: sdk.Context, project: Project, results: Sequence[Result]
) -> None:
    warned = [result for result in results if result.status == "warn"]
    for callback in callbacks if warned else ():
        own: Any = copy.copy(context)
        own["dbt_warnings"] = described(project, warned)
        try:
            # A notifier renders its fields in place, and would take one alert's text for the next's template.
            (copy.copy(callback) if isinstance(callback, sdk.BaseNotifier) else callback)(own)
        except Exception:
            log.exception("on_warning_callback failed, which does not fail the task.")


def lead_failure_callbacks(task: sdk.BaseOperator) -> None:
    """Put a callback before the task's own. Airflow also calls it for a task that died with its worker."""
    given: Any = task.on_failure_callback
    callbacks = list(given) if isinstance(given, list | tuple) else [given]
    if given and add_dbt_failures not in callbacks:
        task.on_failure_callback = [add_dbt_failures, *callbacks]


def add_dbt_failures(context: Any) -> None:
    context["dbt_failures"] = []
    context["dbt_failures"] = context["task"]._described_failures(context)


def silence(task: Any) -> None:
    """Keep a task that is about to fail from alerting."""
    task.on_failure_callback, task.email_on_failure = [], False


def described(project: Project | None, results: Sequence[Result]) -> list[dict[str, Any]]:
    """Describe results for a callback. It may send them anywhere, so they hold no rows."""
    from airflow_dbtlite.manifest.impact import Impact

    manifest = None
    with suppress(DbtLiteError):
        manifest = project.manifest if project else None
    impact = Impact(manifest) if manifest else None

    def concerned(key: str) -> dict[str, Any]:
        if not (manifest and impact and manifest.has(key)):
            return {"tables": [], "owners": [], "exposures": []}
        node = manifest.node(key)
        return {
            "tables": [table.unique_id for table in impact.subjects(node) if table.relation_name],
            "owners": impact.owners(node),
            "exposures": msgspec.to_builtins(impact.readers(node)),
        }

    return [
        {
            "unique_id": result.unique_id,
            "status": result.status,
            "message": hide_secrets(result.message or ""),
            "failures": result.failures,
            "max_loaded_at": result.age and result.age.max_loaded_at,
            **concerned(result.unique_id),
        }
        for result in results
    ]
