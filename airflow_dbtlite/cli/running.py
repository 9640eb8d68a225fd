"""Running a command's nodes with a progress display, and writing their artifacts."""

from __future__ import annotations

import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from msgspec import Struct

from airflow_dbtlite.cli.execution import CommandExecution
from airflow_dbtlite.cli.output.progress import NodeProgress, showing_progress
from airflow_dbtlite.cli.session import CommandSession
from airflow_dbtlite.errors import CancelledError, CompileError
from airflow_dbtlite.execution.artifacts import documents
from airflow_dbtlite.execution.artifacts.builder import RUN_RESULTS, SOURCES


class Ran(Struct, frozen=True):
    """A finished command, whose artifacts have been written."""

    session: CommandSession
    execution: CommandExecution
    progress: NodeProgress
    elapsed: float

    def show_summary(self) -> None:
        def sql_file(unique_id: str) -> str:
            path = documents.compiled_path(self.session.manifest.node(unique_id))
            return f"{self.session.target_path}/{path}"

        self.progress.summary(self.execution.results, self.elapsed, sql_file)

    def verdict(self) -> bool:
        """Return whether every node succeeded."""
        if self.execution.interrupted:
            raise CancelledError("Interrupted. `dbtlite retry` runs what is left.")
        if hook := self.execution.unrendered:
            raise CompileError(f"{hook.unique_id} cannot be rendered. {hook.message}")
        return not any(result.failed for result in self.execution.results)

    def require_success(self) -> None:
        """Stop at a failure, for a command that has nothing to show after one."""
        for failure in (result for result in self.execution.results if result.failed):
            raise CompileError(failure.message or f"{failure.unique_id} cannot be compiled.")
        self.verdict()


@contextmanager
def execution_of(
    session: CommandSession, counted: Collection[str] = (), *, fail_fast: bool = False
) -> Iterator[tuple[CommandExecution, NodeProgress]]:
    nodes = session.manifest.nodes if session.display.has_events else {}
    with showing_progress(session.display, nodes, counted) as progress:
        given = (session.manifest, session.invocation, session.destination, progress)
        yield CommandExecution(*given, fail_fast=fail_fast), progress


def run(
    session: CommandSession,
    work: Callable[[CommandExecution], object],
    counted: Collection[str] = (),
    *,
    fail_fast: bool = False,
) -> Ran:
    """Call `work` with a progress display that counts the `counted` nodes, then write the artifacts."""
    options, started = session.options, time.monotonic()
    # A folder that cannot be written should stop the command before it changes the warehouse.
    session.write_manifest()
    threads = session.destination.threads
    session.display.say(
        f"Concurrency: {threads} threads (target='{options.target}')",
        event="ConcurrencyLine",
        data={"num_threads": threads, "target_name": options.target, "node_count": len(counted)},
    )
    with execution_of(session, counted, fail_fast=fail_fast) as (execution, progress):
        work(execution)
    results, elapsed = execution.results, time.monotonic() - started
    if options.which == "freshness":
        path = Path(options.output or session.target_dir / SOURCES)
        content = session.artifacts.sources_json(results, elapsed)
    else:
        is_build = options.which != "show"
        ephemeral = {key for key in session.chosen if is_build and session.graph.nodes[key].is_ephemeral}
        reported = [result for result in results if result.failed or result.unique_id not in ephemeral]
        reported = [result for result in reported if result is not execution.unrendered]  # as in dbt
        path, content = (
            session.target_dir / RUN_RESULTS,
            session.artifacts.run_results_json(reported, elapsed),
        )
    if options.write_json:
        flag = "--output" if path.parent != session.target_dir else "--target-path"
        documents.write_file(path, content, f"Choose another {flag}.")
    if any(result.compiled_code or result.run_code for result in results):
        session.write_manifest(results)
        documents.write_compiled(session.manifest, results, session.target_dir)
    return Ran(session, execution, progress, elapsed)
