"""Running a command's nodes in threads, in dependency order, between the project's hooks."""

from __future__ import annotations

import logging
import signal
import threading
from collections import deque
from collections.abc import Callable, Collection, Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass
from graphlib import TopologicalSorter
from typing import Any, Literal, Protocol

from airflow_dbtlite.errors import CancelledError
from airflow_dbtlite.execution.results import Result
from airflow_dbtlite.execution.runner import Runner
from airflow_dbtlite.manifest.graph import Graph
from airflow_dbtlite.manifest.order import waits_for
from airflow_dbtlite.manifest.store import Manifest
from airflow_dbtlite.templating.invocation import Invocation
from airflow_dbtlite.warehouses.base import POLL_SECONDS, Warehouse

log = logging.getLogger(__name__)
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


class Observer(Protocol):
    def started(self, unique_id: str) -> None: ...
    def finished(self, result: Result) -> None: ...


@dataclass(frozen=True, kw_only=True)
class Concurrency:
    threads: int = 1
    fail_fast: bool = False


class Schedule:
    """One use runs one command. Every node gets a result, so that `retry` can resume after any stop."""

    def __init__(
        self,
        manifest: Manifest,
        invocation: Invocation,
        new_warehouse: Callable[[], Warehouse],
        observer: Observer,
        concurrency: Concurrency,
    ) -> None:
        self._manifest = manifest
        self._invocation = invocation
        self._new_warehouse = new_warehouse
        self._observer = observer
        self._concurrency = concurrency
        self._stop_reason: str | None = None
        self.results: list[Result] = []
        self.waits: Mapping[str, set[str]] = {}
        self.interrupted = False

    def run(self, graph: Graph, ids: Collection[str]) -> None:
        """Run nodes, or sources' checks, with the hooks. Raises WarehouseError if it cannot connect."""
        flags = self._manifest.settings.flags
        hooked = self._invocation.which != "freshness" or flags.get(
            "source_freshness_run_project_hooks", True
        )
        running = [key for key in ids if not graph.nodes[key].is_ephemeral]
        waits = waits_for(graph, running, tests_block=self._invocation.which == "build")
        for key in running:
            # dbt reports an exposure whose parents were built, whatever their tests found.
            if graph.nodes[key].resource_type == "exposure":
                waits[key] = {other for other in waits[key] if graph.nodes[other].resource_type != "test"}

        with self._workers():
            self._call(self._check_connection)
            if hooked:
                self._hooks("on-run-start")
            if flags.get("skip_nodes_if_on_run_start_fails") and any(r.failed for r in self.results):
                self._stop_reason = "an on-run-start hook failed"
            self._drain(waits, self._runner.run)
            if hooked and not self.interrupted:
                self._hooks("on-run-end")

    def compile(self, graph: Graph, ids: Collection[str]) -> None:
        with self._workers():
            self._drain(waits_for(graph, ids, tests_block=False), self._runner.compile)

    def run_operation(self, macro: str, args: Mapping[str, Any]) -> None:
        with self._workers():
            if result := self._call(lambda: self._runner.run_operation(macro, args)):
                self._record(result)

    @contextmanager
    def _workers(self) -> Iterator[None]:
        self._open_warehouse()
        try:
            with (
                _on_signal(self._interrupt),
                ThreadPoolExecutor(self._concurrency.threads, "Thread") as self._pool,
            ):
                try:
                    yield
                except BaseException:
                    self._warehouse.cancel()
                    raise
        finally:
            self._warehouse.close()

    def _open_warehouse(self) -> None:
        self._warehouse = self._new_warehouse()
        self._runner = Runner(self._manifest, self._warehouse, self._invocation)

    def _interrupt(self) -> None:
        self.interrupted = True
        self._stop_reason = "the run was interrupted"
        self._warehouse.cancel()

    def _call(self, work: Callable[[], Any]) -> Any:
        """Do work in a worker: a driver that blocks the main thread would keep signals from being handled."""
        (future,) = _finished([self._pool.submit(work)])
        try:
            return future.result()
        except CancelledError:
            return None

    def _check_connection(self) -> None:
        with self._warehouse.session() as session:
            session.execute("select 1")

    def _hooks(self, when: Literal["on-run-start", "on-run-end"]) -> None:
        if self._stop_reason and not self.interrupted:
            # A warehouse that was cancelled refuses further statements.
            self._warehouse.close()
            self._open_warehouse()
        shown = [r for r in self.results if r.failed or not r.unique_id.startswith("operation.")]
        for result in self._call(lambda: self._runner.run_hooks(when, shown)) or ():
            self._record(result)

    def _record(self, result: Result) -> None:
        self.results.append(result)
        self._observer.finished(result)

    def _drain(self, waits: Mapping[str, set[str]], work: Callable[[str], Result]) -> None:
        self.waits = waits
        order = TopologicalSorter(waits)
        order.prepare()
        ready: deque[str] = deque()
        busy: dict[Future[Result], str] = {}
        causes: dict[str, str] = {}  # for each node that failed or was skipped, the failure behind it

        def settle(result: Result) -> None:
            self._record(result)
            order.done(result.unique_id)

        while order.is_active():
            ready.extend(sorted(order.get_ready()))
            while ready and len(busy) < self._concurrency.threads:
                key = ready.popleft()
                if cause := min((causes[other] for other in waits[key] if other in causes), default=None):
                    causes[key] = cause
                    settle(_skipped(key, f"{cause} failed"))
                elif self._stop_reason:
                    settle(_skipped(key, self._stop_reason))
                else:
                    self._observer.started(key)
                    busy[self._pool.submit(work, key)] = key
            for future in _finished(busy):
                result = self._outcome(busy.pop(future), future)
                if result.failed:
                    causes[result.unique_id] = result.unique_id
                    self._fail_fast()
                settle(result)

    def _outcome(self, key: str, future: Future[Result]) -> Result:
        try:
            return future.result()
        except CancelledError:
            return _skipped(key, self._stop_reason or "it was cancelled")
        except Exception as error:
            # A fault of ours in one node must not cost the others their results.
            log.debug("Unexpected error in %s", key, exc_info=error)
            message = f"Unexpected {type(error).__name__} in dbtlite: {error}. Run with --debug to see where."
            return Result(unique_id=key, status="error", message=message)

    def _fail_fast(self) -> None:
        if self._concurrency.fail_fast and not self._stop_reason:
            self._stop_reason = "the run stopped at its first failure"
            self._warehouse.cancel()


def _finished(futures: Collection[Future[Any]]) -> set[Future[Any]]:
    """Wait for the first to end. Any thread may receive a signal, but only this one, awake, can handle it."""
    while not (done := wait(futures, POLL_SECONDS, FIRST_COMPLETED).done) and futures:
        pass
    return done


def _skipped(unique_id: str, reason: str) -> Result:
    return Result(unique_id=unique_id, status="skipped", message=f"Skipped because {reason}.")


@contextmanager
def _on_signal(stop: Callable[[], None]) -> Iterator[None]:
    """Call `stop` at the first Ctrl-C or SIGTERM. A second one ends the process at once."""

    def handle(_number: int, _frame: object) -> None:
        for number in STOP_SIGNALS:
            signal.signal(number, signal.SIG_DFL)
        stop()

    numbers = STOP_SIGNALS if threading.current_thread() is threading.main_thread() else ()
    previous = {number: signal.signal(number, handle) for number in numbers}
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
