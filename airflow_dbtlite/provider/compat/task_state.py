"""A text that one attempt at a task leaves for the next. The task's own XComs vanish when that starts."""

from __future__ import annotations

from importlib import import_module
from typing import Any

from airflow_dbtlite.manifest.cache import digest
from airflow_dbtlite.provider.compat import sdk


class TaskState:
    """Text that is kept between the attempts of a task.

    It is in Airflow 3.3's store or, on Airflow 2, an XCom of `fallback_task`. Other releases lose it.
    """

    def __init__(self, context: sdk.Context, key: str, *, fallback_task: str) -> None:
        self._context: Any = context
        self._key, self._fallback_task = key, fallback_task

    def get(self) -> str | None:
        found: str | None = None
        if not sdk.AIRFLOW_3:
            found = self._context["ti"].xcom_pull(task_ids=self._fallback_task, key=self._xcom_key())
        elif "task_state_store" in self._context:
            found = self._context["task_state_store"].get(self._key)
        return found

    def set(self, text: str) -> None:
        if not sdk.AIRFLOW_3:
            run = self._context["dag_run"]
            import_module("airflow.models.xcom").XCom.set(
                key=self._xcom_key(),
                value=text,
                dag_id=run.dag_id,
                task_id=self._fallback_task,
                run_id=run.run_id,
            )
        elif "task_state_store" in self._context:
            self._context["task_state_store"].set(self._key, text)

    def _xcom_key(self) -> str:
        return f"{self._key}_{digest(self._context['ti'].task_id)}"
