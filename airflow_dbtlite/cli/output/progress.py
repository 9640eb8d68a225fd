"""A line for each node that starts or ends, a summary and, on a terminal, a live bar."""

from __future__ import annotations

import logging
import textwrap
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from datetime import UTC, datetime

from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn
from rich.table import Column

from airflow_dbtlite.cli.output import events
from airflow_dbtlite.cli.output.display import STATUSES, Display
from airflow_dbtlite.execution.results import Result, reuse_summary
from airflow_dbtlite.manifest.nodes import Node

TOTALS = ("PASS", "WARN", "ERROR", "SKIP", "NO-OP")


@contextmanager
def showing_progress(
    display: Display, nodes: Mapping[str, Node], counted: Collection[str]
) -> Iterator[NodeProgress]:
    names = Column(ratio=1, no_wrap=True, overflow="ellipsis")
    with Progress(
        BarColumn(),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
        TextColumn("{task.description}", markup=False, table_column=names),
        console=display.console,
        transient=True,
        expand=True,
        disable=display.is_json or not display.console.is_interactive or not display.shows(logging.INFO),
    ) as bar:
        yield NodeProgress(display, bar, nodes, counted)


class NodeProgress:
    """Prints a line when a node starts or ends, and updates the progress bar."""

    def __init__(
        self, display: Display, bar: Progress, nodes: Mapping[str, Node], counted: Collection[str]
    ) -> None:
        self._nodes = nodes if display.has_events else {}
        self._starts: dict[str, datetime] = {}
        self._display = display
        self._bar = bar
        self._task = bar.add_task("", total=len(counted))
        self._counted = counted
        self._done = 0
        self._running: list[str] = []

    def started(self, unique_id: str) -> None:
        self._running.append(unique_id)
        self._starts[unique_id] = datetime.now(UTC)
        data = self._about(unique_id, "started")
        if node := self._nodes.get(unique_id):
            self._display.record("NodeStart", f"Starting {unique_id}", data)
            data |= {
                "description": events.description_of(node),
                "index": len(self._starts),
                "total": len(self._counted),
            }
        level = logging.DEBUG if self._bar.live.is_started else self._display.node_level
        self._display.say(unique_id, level, ("START ", "dim"), "LogStartLine", data)
        self._update()

    def working_on(self, unique_id: str) -> AbstractContextManager[None]:
        """Mark what this thread logs as the node's."""
        return self._display.about(self._about(unique_id, "executing").get("node_info"))

    def finished(self, result: Result) -> None:
        key, count = result.unique_id, ""
        if key in self._running:
            self._running.remove(key)
        if key in self._counted:
            self._done += 1
            count = f" ({self._done} of {len(self._counted)})"
        word, colour, _ = STATUSES[result.status]
        # The summary has the whole message of a failure.
        note = (
            f"{result.message} " if result.message and not result.failed and result.status != "warn" else ""
        )
        took = "" if result.status == "skipped" else f"{result.execution_time:.2f}s"
        about, node = self._about(key, result.status, datetime.now(UTC)), self._nodes.get(key)
        event, data = (
            events.result_event(node, result, self._done, len(self._counted)) if node else ("Note", {})
        )
        level = self._display.node_level
        if self._display.is_json and result.log_level > logging.INFO:
            level = result.log_level
        self._display.say(
            f"{key}{count} [{(note + took).strip()}]", level, (f"{word:<5} ", colour), event, data | about
        )
        if node:
            self._display.record(
                "NodeFinished", f"Finished {key}", about | {"run_result": events.run_result(result)}
            )
        self._update()

    def summary(self, results: Sequence[Result], elapsed: float, sql_file: Callable[[str], str]) -> None:
        for result in results:
            if (level := result.log_level) > logging.INFO:
                word, colour, _ = STATUSES[result.status]
                text = f"{result.unique_id}\n{textwrap.indent(result.message or '', '    ')}".rstrip()
                if result.sample:
                    text += f"\n{textwrap.indent(str(result.sample), '    ')}"
                if result.rows_query:
                    text += f"\n    See the rows with the query in {sql_file(result.unique_id)}"
                event = "RunResultError" if result.failed else "RunResultWarning"
                data = {"msg": result.message or "", **self._about(result.unique_id, result.status)}
                self._display.say(text, level, (f"{word} in ", colour), event, data)
        counts = Counter(STATUSES[result.status][2] for result in results)
        totals = {name: counts[name] for name in TOTALS}
        if reused := reuse_summary(results):
            totals["REUSED"] = counts["REUSED"]
            self._display.say(reused)
        totals["TOTAL"] = len(results)
        stats = {name.lower().replace("-", ""): count for name, count in totals.items()}
        self._display.say(
            f"Finished in {elapsed:.2f}s.", event="FinishedRunningStats", data={"execution_time": elapsed}
        )
        line = " ".join(f"{name}={count}" for name, count in totals.items())
        self._display.say(f"Done. {line}", event="StatsLine", data={"stats": stats})

    def _about(self, key: str, status: str, end: datetime | None = None) -> events.Data:
        node = self._nodes.get(key)
        return {"node_info": events.node_info(node, status, self._starts.get(key), end)} if node else {}

    def _update(self) -> None:
        if not self._bar.disable:
            self._bar.update(self._task, completed=self._done, description=", ".join(self._running))
