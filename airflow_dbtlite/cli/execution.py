"""What a command adds to the graph executor: threads, signals, the project's hooks and `--fail-fast`."""

from __future__ import annotations

import logging
import signal
import threading
from collections.abc import Callable, Collection, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from itertools import count
from typing import Any, Literal, TypeVar

from msgspec.structs import replace

from airflow_dbtlite.cli.destination import Destination
from airflow_dbtlite.cli.output.progress import NodeProgress
from airflow_dbtlite.errors import CancelledError
from airflow_dbtlite.execution.attempts import Work
from airflow_dbtlite.execution.executor import Concurrency, GraphExecutor, first_to_finish
from airflow_dbtlite.execution.results import Result
from airflow_dbtlite.execution.runner import Runner
from airflow_dbtlite.manifest.audits import describe, plan_audits
from airflow_dbtlite.manifest.graph import Graph
from airflow_dbtlite.manifest.order import waits_for
from airflow_dbtlite.manifest.store import Manifest
from airflow_dbtlite.templating.context.running import RunContext
from airflow_dbtlite.templating.invocation import Invocation

log = logging.getLogger(__name__)
T = TypeVar("T")
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


class CommandExecution:
    """Runs one command, once. Every node gets a result, so that `retry` can resume after any stop."""

    def __init__(
        self,
        manifest: Manifest,
        invocation: Invocation,
        destination: Destination,
        progress: NodeProgress,
        *,
        fail_fast: bool,
    ) -> None:
        self._manifest = manifest
        self._invocation = invocation
        self._destination = destination
        self._progress = progress
        self._fails_fast = fail_fast
        self.results: list[Result] = []
        self.waits: Mapping[str, set[str]] = {}
        self.interrupted = False
        self.unrendered: Result | None = None  # of a hook that could not be rendered, which ends the command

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

        audits = plan_audits(graph, running)
        for key, audit in audits.items():
            if audit.after:
                log.info("%s: %s", key, describe(audit, graph))

        with self._workers():
            self._runner.audits = {key: audit.before for key, audit in audits.items()}
            self._call(self._check_connection)
            if hooked:
                self._hooks("on-run-start")
            if self.unrendered or (
                flags.get("skip_nodes_if_on_run_start_fails") and any(r.failed for r in self.results)
            ):
                self._executor.stop_reason = "an on-run-start hook failed"
            with ExitStack() as stack:
                self._call(lambda: stack.enter_context(self._runner.running(running)))
                self._run_nodes(waits)
            if hooked and not self.interrupted and not self.unrendered:
                self._hooks("on-run-end")

    def compile(self, graph: Graph, ids: Collection[str], then: Work | None = None) -> None:
        """Render nodes. `then` may go on to query each."""
        with self._workers(lambda key: self._runner.compile(graph.nodes[key], then)):
            self._run_nodes(waits_for(graph, ids, tests_block=False))

    def clone(self, ids: Collection[str]) -> None:
        with self._workers(lambda key: self._runner.clone(key)):
            self._call(self._check_connection)
            self._run_nodes({key: set() for key in sorted(ids)})

    def with_context(self, work: Callable[[RunContext], T]) -> T:
        """Call a function that queries the warehouse for no node in particular."""

        def call() -> T:
            with self._runner.operation() as context:
                return work(context)

        with self._workers():
            found: T = self._call(call)
        if self.interrupted:
            raise CancelledError("Interrupted.")
        return found

    def run_operation(self, macro: str | None, args: Mapping[str, Any], sql: str | None) -> None:
        with self._workers():
            runner = self._runner
            if result := self._call(
                lambda: runner.run_operation(macro, args) if macro else runner.run_sql(sql or "")
            ):
                self._record(result)

    @contextmanager
    def _workers(self, work: Callable[[str], Result] | None = None) -> Iterator[None]:
        def attempt(unique_id: str) -> Result:
            with self._progress.working_on(unique_id):
                return (work or self._runner.run)(unique_id)

        threads = self._destination.threads
        self._pool = ThreadPoolExecutor(threads, initializer=_name_as_in_dbt, initargs=(count(1),))
        self._executor = GraphExecutor(
            attempt,
            started=self._progress.started,
            finished=self._node_finished,
            concurrency=Concurrency(self._pool, threads),
            traceback_level=logging.DEBUG,
            ahead=lambda key: self._runner.result_ahead(key),
            continues=lambda key: self._manifest.has(key) and self._manifest.node(key).continues_on_error,
        )
        self._warehouse = self._destination.new_warehouse()
        self._warehouse.project_dir = self._manifest.project_dir
        self._runner = Runner(self._manifest, self._warehouse, self._invocation)
        try:
            with _on_signal(self._interrupt), self._pool:
                try:
                    yield
                except BaseException:
                    self._warehouse.cancel()
                    raise
        finally:
            self._warehouse.close()

    def _interrupt(self) -> None:
        self.interrupted = True
        self._executor.stop_reason = "the run was interrupted"
        self._warehouse.cancel()

    def _call(self, work: Callable[[], Any]) -> Any:
        """Do work in a worker: a driver that blocks the main thread would keep signals from being handled."""
        (future,) = first_to_finish([self._pool.submit(work)])
        try:
            return future.result()
        except CancelledError:
            return None

    def _check_connection(self) -> None:
        with self._warehouse.session() as session:
            session.execute("select 1")

    def _hooks(self, when: Literal["on-run-start", "on-run-end"]) -> None:
        if not self.interrupted:
            self._warehouse.cancelled = False  # by --fail-fast
        shown = [r for r in self.results if r.failed or not r.unique_id.startswith("operation.")]
        for result in self._call(lambda: self._runner.run_hooks(when, shown)) or ():
            self._record(replace(result, thread_id="main"))
            if result.failed and not any(timing.name == "execute" for timing in result.timing):
                self.unrendered = self.results[-1]

    def _record(self, result: Result) -> None:
        self.results.append(result)
        self._progress.finished(result)

    def _run_nodes(self, waits: Mapping[str, set[str]]) -> None:
        self.waits = waits
        self._executor.run(waits)

    def _node_finished(self, result: Result) -> None:
        if result.failed and self._fails_fast and not self._executor.stop_reason:
            self._executor.stop_reason = "the run stopped at its first failure"
            self._warehouse.cancel()
        self._record(result)


def _name_as_in_dbt(numbers: Iterator[int]) -> None:
    threading.current_thread().name = f"Thread-{next(numbers)} (worker)"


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
