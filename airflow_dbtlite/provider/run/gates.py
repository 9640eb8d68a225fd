"""A freshness check as a gate, in a sensor or within another task."""

from __future__ import annotations

import logging
from typing import Any

from msgspec.structs import replace

from airflow_dbtlite.execution.results import Result
from airflow_dbtlite.planning.options import FreshnessGate, zone_named
from airflow_dbtlite.provider.compat import sdk, versions
from airflow_dbtlite.provider.run.outcomes import describe
from airflow_dbtlite.provider.run.parameters import Parameters

log = logging.getLogger(__name__)


def gate_settings(gate: FreshnessGate, context: sdk.Context) -> dict[str, Any]:
    """Return the members of an invocation by which it checks sources as this gate does."""
    end = versions.data_interval(context)[1]
    return {
        "load_zone": zone_named(gate.loaded_at_timezone),
        "loaded_through": end if gate.require_interval else None,
        "age_at": end if gate.age_at_interval_end else None,
    }


def past_gate(result: Result, parameters: Parameters) -> Result:
    """Turn a failed check into a warning, if the run has `pass_gates`."""
    if result.failed and parameters.pass_gates:
        result = replace(result, status="warn", message=f"{result.message} This run has `pass_gates`.")
        log.warning("%s", describe(result))
    return result
