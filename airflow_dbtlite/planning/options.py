"""The choices that shape a DAG."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Literal, get_args
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from msgspec import Struct

from airflow_dbtlite.errors import CompileError
from airflow_dbtlite.manifest.selection.criteria import Selection

TestMode = Literal["grouped", "each", "inline", "none"]
THREADS = 4


@dataclass(frozen=True, kw_only=True)
class FreshnessGate:
    """How a DAG treats stale sources.

    :param timeout: how long to wait for a stale source before failing. Zero checks once.
    :param poke_interval: the time between checks. A number, here or as the timeout, is seconds.
    :param block_all: hold back every task until all gates pass, not just a source's descendants.
    :param sources: which sources gate, in dbt's selection syntax, such as "source:stripe". By default, all.
    :param deferrable: wait in the triggerer, instead of starting a task for each check.
    :param require_interval: also wait for a load time at or after the end of the run's data interval.
    :param loaded_at_timezone: the zone of load times that have none, such as "Europe/Paris". By default, UTC.
    :param age_at_interval_end: take a source's age at the end of the run's data interval, and not now.
    """

    timeout: timedelta | float = timedelta(0)
    poke_interval: timedelta | float = timedelta(minutes=1)
    block_all: bool = False
    sources: str | Sequence[str] | None = None
    deferrable: bool = False
    require_interval: bool = False
    loaded_at_timezone: str | None = None
    age_at_interval_end: bool = False

    def __post_init__(self) -> None:
        zone_named(self.loaded_at_timezone)
        if self.sources is not None and not self.sources:
            raise CompileError("FreshnessGate's sources is empty. For no gates, pass freshness=None.")
        for name in ("timeout", "poke_interval"):
            value = getattr(self, name)
            if not isinstance(value, timedelta | int | float) or seconds(value) < 0:
                raise CompileError(
                    f"FreshnessGate's {name} is {value!r}. "
                    "Give a time of zero or more, such as timedelta(minutes=30)."
                )


class Chain(Struct, frozen=True):
    """The jobs of one `job_dags` call, which run one after another. `own` names the one being planned."""

    jobs: tuple[tuple[str, PlanOptions], ...]
    own: str
    uri: str  # the asset that says that this job has succeeded


class PlanOptions(Struct, frozen=True, kw_only=True):
    """All that a plan depends on, apart from the manifest."""

    selection: Selection
    tests: TestMode = "grouped"
    gates: bool = True
    block_all: bool = False
    gated: tuple[str, ...] = ()  # selects the sources that gate; empty for all
    prefix: str = ""  # what Airflow puts before each task id, which counts towards its length
    chain: Chain | None = None
    reuse: bool = False
    pack: bool = False
    gates_wait: bool = False
    called_exposures: tuple[str, ...] = ()  # the names of those whose tasks call a user's function

    def __post_init__(self) -> None:
        if self.tests not in get_args(TestMode):
            modes = ", ".join(map(repr, get_args(TestMode)))
            raise CompileError(f"tests={self.tests!r} is not a way to run tests. Use one of {modes}.")


def check_work_options(threads: object, **switches: object) -> None:
    if not isinstance(threads, int) or isinstance(threads, bool) or threads < 1:
        raise CompileError(f"threads={threads!r} must be a whole number of one or more.")
    for name, value in switches.items():
        if not isinstance(value, bool):
            raise CompileError(f"{name}={value!r} must be True or False.")


def seconds(time: timedelta | float) -> float:
    return time.total_seconds() if isinstance(time, timedelta) else time


def zone_named(name: str | None) -> ZoneInfo | None:
    try:
        return None if name is None else ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, TypeError, OSError):
        raise CompileError(
            f"loaded_at_timezone={name!r} names no time zone. Give one such as 'Europe/Paris'."
        ) from None


def gate_from(freshness: FreshnessGate | bool | None) -> FreshnessGate | None:
    if isinstance(freshness, FreshnessGate):
        return freshness
    if not isinstance(freshness, bool | None):
        raise CompileError(f"freshness={freshness!r} must be a FreshnessGate, or None for no gates.")
    return FreshnessGate() if freshness else None


def as_tuple(value: str | Sequence[str] | None) -> tuple[str, ...]:
    if not value:
        return ()
    return (value,) if isinstance(value, str) else tuple(value)
