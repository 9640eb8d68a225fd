"""Airflow's names, wherever the installed release keeps them.

The common-compat provider has such a module too, but not in the versions that Airflow 2.11.0 and 3.0 pin.
"""

from __future__ import annotations

from contextlib import suppress
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING

AIRFLOW_3 = find_spec("airflow.sdk") is not None
_EXCEPTIONS = ("sdk.exceptions", "exceptions")
# Below `airflow`, newest first.
_PLACES = {
    "AirflowException": _EXCEPTIONS,
    "AirflowFailException": _EXCEPTIONS,
    "AirflowNotFoundException": _EXCEPTIONS,
    "AirflowSensorTimeout": _EXCEPTIONS,
    "AirflowSkipException": _EXCEPTIONS,
    "Asset": ("sdk", "datasets:Dataset"),
    "BaseNotifier": ("sdk", "notifications.basenotifier"),
    "BaseOperator": ("sdk", "models.baseoperator"),
    "BaseOperatorLink": ("sdk", "models.baseoperatorlink"),
    "BaseSensorOperator": ("sdk", "sensors.base"),
    "Context": ("sdk", "utils.context"),
    "DAG": ("sdk", "models.dag"),
    "DownstreamTasksSkipped": _EXCEPTIONS,
    "ObjectStoragePath": ("sdk", "io.path"),
    "Param": ("sdk", "models.param"),
    "TaskGroup": ("sdk", "utils.task_group"),
    "conf": ("sdk.configuration", "configuration"),
    "get_parsing_context": ("sdk", "utils.dag_parsing_context"),
    "redact": ("sdk._shared.secrets_masker", "sdk.execution_time.secrets_masker", "utils.log.secrets_masker"),
}

if TYPE_CHECKING:
    from airflow.sdk import DAG as DAG
    from airflow.sdk import Asset as Asset
    from airflow.sdk import BaseNotifier as BaseNotifier
    from airflow.sdk import BaseOperator as BaseOperator
    from airflow.sdk import BaseOperatorLink as BaseOperatorLink
    from airflow.sdk import BaseSensorOperator as BaseSensorOperator
    from airflow.sdk import Context as Context
    from airflow.sdk import ObjectStoragePath as ObjectStoragePath
    from airflow.sdk import Param as Param
    from airflow.sdk import TaskGroup as TaskGroup
    from airflow.sdk import get_parsing_context as get_parsing_context
    from airflow.sdk._shared.secrets_masker import redact as redact
    from airflow.sdk.configuration import conf as conf
    from airflow.sdk.exceptions import AirflowException as AirflowException
    from airflow.sdk.exceptions import AirflowFailException as AirflowFailException
    from airflow.sdk.exceptions import AirflowNotFoundException as AirflowNotFoundException
    from airflow.sdk.exceptions import AirflowSensorTimeout as AirflowSensorTimeout
    from airflow.sdk.exceptions import AirflowSkipException as AirflowSkipException
    from airflow.sdk.exceptions import DownstreamTasksSkipped as DownstreamTasksSkipped
else:

    def __getattr__(name: str) -> object:
        for place in _PLACES.get(name, ()):
            module, _, old_name = place.partition(":")
            with suppress(ModuleNotFoundError, AttributeError):
                globals()[name] = value = getattr(import_module(f"airflow.{module}"), old_name or name)
                return value
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
