"""The cases by name, with the peers that each one runs."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from benchmarks.cases import building, compiling, growth, importing, publishing, rebuilding, running, sparing
from benchmarks.report import Report
from benchmarks.workbench import Workbench


@dataclass(frozen=True)
class Case:
    run: Callable[[Workbench], Iterator[Report]]
    peers: tuple[str, ...] = ()
    by_default: bool = True


CASES = {
    "parse": Case(compiling.parse, ("dbt",)),
    "recompile": Case(compiling.recompile, ("dbt",)),
    "checkout": Case(compiling.checkout),
    "state": Case(compiling.state, ("dbt",)),
    "import": Case(importing.dag_import, ("cosmos",)),
    "task-import": Case(importing.task_import, ("cosmos",)),
    "task": Case(running.model_task, ("cosmos",)),
    "dag-run": Case(running.dag_run, ("dbt", "cosmos")),
    "pack": Case(running.packs, ("dbt",)),
    "pack-large": Case(partial(running.packs, is_large=True), ("dbt",), by_default=False),
    "dag-reuse": Case(running.dag_reuse),
    "reuse": Case(sparing.reuse, ("dbt",)),
    "scans": Case(sparing.scans, ("dbt",)),
    "build": Case(building.build, ("dbt",)),
    "seed": Case(building.seed, ("dbt",)),
    "rebuild": Case(rebuilding.rebuild, ("dbt",)),
    "views": Case(rebuilding.views),
    "wap": Case(publishing.wap),
    "many": Case(importing.many_projects),
    "growth": Case(growth.growth),
    "chain": Case(growth.chain),
    "green": Case(running.green, by_default=False),
    "project": Case(compiling.real_project, ("dbt",), by_default=False),
}
