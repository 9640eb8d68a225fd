"""What a DbtLiteDag or a DbtLiteTaskGroup is told about its project."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

from airflow_dbtlite.errors import CompileError
from airflow_dbtlite.manifest.selection.criteria import Selection
from airflow_dbtlite.planning.options import (
    THREADS,
    Chain,
    FreshnessGate,
    PlanOptions,
    TestMode,
    as_tuple,
    check_work_options,
    gate_from,
    seconds,
)
from airflow_dbtlite.provider.operators.alerts import Callbacks, FailureAlerts
from airflow_dbtlite.provider.project import Project
from airflow_dbtlite.provider.run.publishing import check_destination
from airflow_dbtlite.provider.target import Target

if TYPE_CHECKING:
    from airflow.sdk import ObjectStoragePath

Targets = Target | Callable[[Path], Target]  # a function is given a project's folder


@dataclass(frozen=True, kw_only=True)
class Arguments:
    """The keyword arguments of DbtLiteDag and DbtLiteTaskGroup. DbtLiteDag's docstring describes them."""

    project_dir: str | os.PathLike[str]
    target: Targets

    select: str | Sequence[str] | None = None
    exclude: str | Sequence[str] | None = None
    selector: str | None = None
    tests: TestMode = "grouped"
    reuse: bool = False
    pack: bool = False
    threads: int = THREADS

    freshness: FreshnessGate | bool | None = True
    on_warning_callback: Callbacks = None
    failure_alerts: FailureAlerts = "all"

    vars: Mapping[str, Any] | None = None

    operator_args: Mapping[str, Any] | None = None

    artifacts_path: str | os.PathLike[str] | ObjectStoragePath | None = None
    publish_docs: bool = False
    exposures: Mapping[str, Callable[[Any], object]] | None = None

    _chain: Chain | None = None  # from job_dags
    _project: Project | None = None  # from project_dags, which has loaded it already
    _outlasts_faults: bool = True  # project_dags has its own DAG for a project with a fault

    def __post_init__(self) -> None:
        check_destination(self.artifacts_path)
        check_work_options(self.threads, reuse=self.reuse, pack=self.pack)
        if self.publish_docs and self.artifacts_path is None:
            raise CompileError("publish_docs needs artifacts_path, which says where the docs go.")
        if self.failure_alerts not in get_args(FailureAlerts):
            raise CompileError(f"failure_alerts is {self.failure_alerts!r}. Give 'all', 'task' or 'run'.")
        if own := {"vars", "target", "project_dir", "node", "task_id"}.intersection(self.operator_args or ()):
            raise CompileError(
                f"operator_args cannot hold '{min(own)}'. Give it to the DAG or the group itself."
            )

    @classmethod
    def split(cls, **keywords: Any) -> tuple[Arguments, dict[str, Any]]:
        """Return ours, and the keywords that are left for Airflow."""
        ours = {field.name: keywords.pop(field.name) for field in fields(cls) if field.name in keywords}
        return cls(**ours), keywords

    @property
    def gate(self) -> FreshnessGate | None:
        return gate_from(self.freshness)

    def plan_options(self, prefix: str) -> PlanOptions:
        gate = self.gate
        return PlanOptions(
            selection=Selection(as_tuple(self.select), as_tuple(self.exclude), self.selector),
            tests=self.tests,
            gates=gate is not None,
            block_all=gate is not None and gate.block_all,
            gated=as_tuple(gate.sources if gate else None),
            prefix=prefix,
            chain=self._chain,
            reuse=self.reuse,
            pack=self.pack,
            gates_wait=bool(self.pack and gate and seconds(gate.timeout)),
            called_exposures=tuple(sorted(map(str, self.exposures)))
            if isinstance(self.exposures, Mapping)
            else (),
        )
