"""One attempt at a task that runs many nodes in threads."""

from __future__ import annotations

import logging
from collections.abc import Callable, Collection, Mapping
from typing import TYPE_CHECKING

from airflow_dbtlite.execution.executor import Concurrency, GraphExecutor
from airflow_dbtlite.execution.packs.progress import Progress
from airflow_dbtlite.execution.results import Result, Status
from airflow_dbtlite.manifest.nodes import Node

if TYPE_CHECKING:
    from airflow_dbtlite.execution.runner import Runner

log = logging.getLogger(__name__)


class PackAttempt:
    """Runs a pack's nodes, as far as the tasks before it and its own earlier attempts leave them to run.

    :param waits: what each of its nodes waits for, within it or outside.
    :param selected: those of its nodes that this run selects.
    :param passed: a token for each node outside that blocks nothing.
    """

    def __init__(
        self,
        waits: Mapping[str, list[str]],
        selected: Collection[str],
        passed: Mapping[str, str],
        find: Callable[[str], Node],
    ) -> None:
        self._outside = {key for before in waits.values() for key in before if key not in waits}
        self._waits = {key: list[str]() for key in sorted(self._outside)} | dict(waits)
        self._selected, self._passed, self._find = set(selected), passed, find
        self.blocker = min(self._outside - passed.keys(), default=None)
        self.built_on = {key: passed[key] for key in sorted(self._outside) if passed.get(key)}
        self._started: set[str] = set()
        self.results: list[Result] = []
        self.tokens: dict[str, str] = {}

    def is_all_blocked(self) -> bool:
        """Tell whether nothing can run, and if so give each node its result. This needs no connection."""
        if self._selected and not self.blocker:
            return False
        executor = GraphExecutor(self._unrun, finished=lambda _: None, ahead=self._from_outside)
        results = [result for result in executor.run(self._waits) if result.unique_id in self._selected]
        if any(result.status != "skipped" for result in results):
            return False
        self.results = results
        self.tokens = {
            key: "" for key in self._waits if key not in executor.causes and key not in self._outside
        }
        return True

    def run(
        self,
        runner: Runner,
        progress: Progress,
        concurrency: Concurrency,
        gate: Callable[[Result], Result],
        describe: Callable[[Result], str],
    ) -> None:
        """`gate` has the last word on a source's check, and `describe` gives a result's line in the log."""

        def ahead(key: str) -> Result | None:
            if key in self._outside:
                return self._from_outside(key)
            if key not in self._selected:
                progress.pass_on(key, self._waits[key])
                return self._unrun(key)
            earlier = progress.earlier(key, self._waits[key], runner.reads_itself)
            if tested := runner.result_ahead(key):
                progress.kept.discard(key)
            return tested or earlier

        def work(key: str) -> Result:
            if not key.startswith("test."):
                log.info("START %s", key)
            result = runner.run(key)
            return gate(result) if key.startswith("source.") else progress.with_warning(result)

        def finished(result: Result) -> None:
            key = result.unique_id
            if key not in self._outside and key not in executor.causes and result.status != "skipped":
                self.tokens[key] = "" if result.failed else progress.tokens[key]
            if result.failed:
                progress.tokens[key] = ""
            if result.unique_id in self._selected:
                self.results.append(result)
                took = (
                    "in an earlier attempt"
                    if result.unique_id in progress.kept
                    else f"{result.execution_time:.2f} s"
                )
                log.log(
                    result.log_level,
                    "%d of %d %s (%s)",
                    len(self.results),
                    len(self._selected),
                    describe(result),
                    took,
                )

        def continues(key: str) -> bool:
            return key not in self._outside and self._find(key).continues_on_error

        executor = GraphExecutor(
            work,
            started=self._started.add,
            finished=finished,
            concurrency=concurrency,
            continues=continues,
            ahead=ahead,
        )
        runner.progress = progress
        with runner.running(self._selected):
            executor.run(self._waits)

    @property
    def is_whole(self) -> bool:
        return not self.blocker and not any(r.failed or r.status == "skipped" for r in self.results)

    def stop(self) -> None:
        """Give a result to each node that a timeout or a kill has left without one."""
        ended = {result.unique_id for result in self.results}
        self.tokens = {key: token for key, token in self.tokens.items() if key in ended}
        for key in (key for key in self._waits if key in self._selected and key not in ended):
            status: Status = "error" if key in self._started and not key.startswith("source.") else "skipped"
            self.results.append(Result(unique_id=key, status=status, message="Its task was stopped."))

    def _from_outside(self, key: str) -> Result | None:
        if key not in self._outside:
            return None
        return Result(unique_id=key, status="success" if key in self._passed else "error")

    @staticmethod
    def _unrun(key: str) -> Result:
        return Result(unique_id=key, status="no-op")
