"""Running a command's nodes with a progress display, and writing their artifacts."""

from __future__ import annotations

import logging
import time
from collections.abc import Callable, Collection
from pathlib import Path

from msgspec import Struct

from airflow_dbtlite.cli.execution import CommandExecution
from airflow_dbtlite.cli.progress import showing_progress
from airflow_dbtlite.cli.session import CommandSession
from airflow_dbtlite.errors import CancelledError, CompileError
from airflow_dbtlite.execution.artifacts import documents
from airflow_dbtlite.execution.artifacts.builder import RUN_RESULTS, SOURCES

log = logging.getLogger(__name__)


class Ran(Struct, frozen=True):
    """A finished command, whose artifacts have been written."""

    session: CommandSession
    execution: CommandExecution
    elapsed: float

    def show_summary(self) -> None:
        def sql_file(unique_id: str) -> str:
            path = documents.compiled_path(self.session.manifest.node(unique_id))
            return f"{self.session.target_path}/{path}"

        self.session.display.summary(self.execution.results, self.elapsed, sql_file)

    def verdict(self) -> bool:
        """Return whether every node succeeded."""
        if self.execution.interrupted:
            raise CancelledError("Interrupted. `dbtlite retry` runs what is left.")
        if hook := self.execution.unrendered:
            raise CompileError(f"{hook.unique_id} cannot be rendered. {hook.message}")
        return not any(result.failed for result in self.execution.results)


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
    log.info("Concurrency: %d threads (target='%s')", session.destination.threads, options.target)
    with showing_progress(session.display, counted) as progress:
        execution = CommandExecution(
            session.manifest, session.invocation, session.destination, progress, fail_fast=fail_fast
        )
        work(execution)
    results, elapsed = execution.results, time.monotonic() - started
    if options.which == "freshness":
        path = Path(options.output or session.target_dir / SOURCES)
        content = session.artifacts.sources_json(results, elapsed)
    else:
        ephemeral = {key for key in session.chosen if session.graph.nodes[key].is_ephemeral}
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
    return Ran(session, execution, elapsed)
