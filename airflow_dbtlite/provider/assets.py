"""A plan's URIs as the inlets and outlets of Airflow's tasks."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from airflow_dbtlite.planning.plan import RUN_END, Assets
from airflow_dbtlite.provider.compat import internals, sdk, versions
from airflow_dbtlite.provider.target import Target

log = logging.getLogger(__name__)


def as_asset(uri: str) -> Any:
    return sdk.Asset(uri=uri)


def as_assets(uris: Iterable[str]) -> list[Any]:
    return list(map(as_asset, uris))


def attach(operator: Any, task_id: str, assets: Assets, asset: Callable[[str], Any]) -> None:
    """Give an operator its inlets and outlets.

    They join what `operator_args` gave, in new lists, since Airflow 2 shares those among the tasks.
    """
    if (inlets := assets.inlets.get(task_id)) and versions.keeps_inlets_active():
        operator.inlets = [*operator.inlets, *map(asset, inlets)]
    if outlets := assets.at_end if task_id == RUN_END else assets.outlets.get(task_id):
        operator.outlets = [*operator.outlets, *map(asset, outlets)]
        operator._planned_outlets = outlets


def replace_outlets(operator: Any, uris: Iterable[str]) -> None:
    """Give a running task the outlets of the version that it builds, in place of those of its import."""
    internals.keep_outlets(
        operator, lambda outlet: getattr(outlet, "uri", None) not in operator._planned_outlets
    )
    operator.outlets += as_assets(uris)


def warn_if_misnamed(target: Target, connection: Mapping[str, Any]) -> None:
    """Warn if the Target's host, port or account is not the connection's.

    The two may differ on purpose, as when tasks connect through a pooler, so this is no error.
    """
    named = {"host": target.host, "port": target.host and (target.port or 5432), "account": target.account}
    for member, value in named.items():
        if value and (actual := connection.get(member)) and str(value).lower() != str(actual).lower():
            log.warning(
                "The URIs of this DAG's assets name the %s %s, but the connection's is %s. "
                "If that is not meant, set Target(%s=...).",
                *(member, value, actual, member),
            )
