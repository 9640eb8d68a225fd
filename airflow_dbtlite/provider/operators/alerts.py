"""Calling `on_warning_callback` with the results that warn."""

from __future__ import annotations

import copy
import logging
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from airflow_dbtlite.errors import CompileError
from airflow_dbtlite.execution.results import Result
from airflow_dbtlite.provider.compat import sdk
from airflow_dbtlite.provider.run.outcomes import hide_secrets

log = logging.getLogger(__name__)
Callback: TypeAlias = Callable[[Any], object]
Callbacks: TypeAlias = Callback | Sequence[Callback] | None


def as_callbacks(given: Callbacks) -> tuple[Callback, ...]:
    callbacks: tuple[Any, ...] = (
        tuple(given) if isinstance(given, list | tuple) else (given,) if given else ()
    )
    if not all(map(callable, callbacks)):
        raise CompileError(
            f"on_warning_callback is {given!r}. Give a function, a notifier or a list of them."
        )
    return callbacks


def alert(callbacks: Sequence[Callback], context: sdk.Context, results: Sequence[Result]) -> None:
    warned = [result for result in results if result.status == "warn"]
    for callback in callbacks if warned else ():
        own: Any = copy.copy(context)
        own["dbt_warnings"] = [_described(result) for result in warned]
        try:
            # A notifier renders its fields in place, and would take one alert's text for the next's template.
            (copy.copy(callback) if isinstance(callback, sdk.BaseNotifier) else callback)(own)
        except Exception:
            log.exception("on_warning_callback failed, which does not fail the task.")


def _described(result: Result) -> dict[str, Any]:
    return {
        "unique_id": result.unique_id,
        "message": hide_secrets(result.message or ""),
        "failures": result.failures,
        "max_loaded_at": result.age and result.age.max_loaded_at,
    }
