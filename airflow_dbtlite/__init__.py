"""Run an unchanged dbt project as native Airflow tasks, with no dbt installed."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING

from airflow_dbtlite.collector import collector_paused
from airflow_dbtlite.version import __version__

__all__ = [
    "DbtLiteDag",
    "DbtLiteOperator",
    "DbtLiteRunOperationOperator",
    "DbtLiteTaskGroup",
    "FreshnessGate",
    "SourceFreshnessSensor",
    "Target",
    "__version__",
    "job_dags",
    "project_dags",
    "upstream_assets",
]
_MODULES = {
    "DbtLiteDag": "provider.dags.dag",
    "DbtLiteOperator": "provider.operators.node",
    "DbtLiteRunOperationOperator": "provider.operators.run_operation",
    "DbtLiteTaskGroup": "provider.dags.dag",
    "FreshnessGate": "planning.options",
    "SourceFreshnessSensor": "provider.operators.sensor",
    "Target": "provider.target",
    "job_dags": "provider.dags.job_dags",
    "project_dags": "provider.dags.project_dags",
    "upstream_assets": "provider.dags.job_dags",
}

if TYPE_CHECKING:
    from airflow_dbtlite.planning.options import FreshnessGate
    from airflow_dbtlite.provider.dags.dag import DbtLiteDag, DbtLiteTaskGroup
    from airflow_dbtlite.provider.dags.job_dags import job_dags, upstream_assets
    from airflow_dbtlite.provider.dags.project_dags import project_dags
    from airflow_dbtlite.provider.operators.node import DbtLiteOperator
    from airflow_dbtlite.provider.operators.run_operation import DbtLiteRunOperationOperator
    from airflow_dbtlite.provider.operators.sensor import SourceFreshnessSensor
    from airflow_dbtlite.provider.target import Target
else:
    # Airflow takes a second to import, and the command line does without it.
    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        with collector_paused():
            return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
