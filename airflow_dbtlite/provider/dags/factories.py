"""What the functions that make several DAGs share."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from airflow_dbtlite.collector import collector_paused
from airflow_dbtlite.provider.compat import internals, sdk, shortcuts, versions


def unlisted_dag(kwargs: Mapping[str, Any]) -> sdk.DAG:
    """Return a DAG that Airflow never sees, for what its arguments add to templates."""
    return sdk.DAG(**versions.with_dag_defaults({**kwargs, "dag_id": "unlisted", "schedule": None}))


class Dags(dict[str, sdk.DAG]):
    """DAGs by id. Inside a task it holds that task's DAG, and makes another if the file asks for it."""

    @collector_paused()
    def __init__(self, dag_ids: Iterable[str], make: Callable[[str], sdk.DAG], file: str) -> None:
        super().__init__()
        self._make = make
        self._file = file
        running = shortcuts.only_dag()
        for dag_id in dag_ids:
            if running in (None, dag_id):
                self.__missing__(dag_id)

    def __missing__(self, dag_id: str) -> sdk.DAG:
        dag = self[dag_id] = self._make(dag_id)
        internals.set_dag_file(dag, self._file)
        internals.register(dag)
        return dag
