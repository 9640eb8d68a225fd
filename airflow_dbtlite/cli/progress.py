"""A line for each node that starts or ends and, on a terminal, a live bar."""

from __future__ import annotations

import logging
from collections.abc import Collection, Iterator
from contextlib import contextmanager

from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn
from rich.table import Column

from airflow_dbtlite.cli.display import STATUSES, Display
from airflow_dbtlite.execution.results import Result


@contextmanager
def showing_progress(display: Display, counted: Collection[str]) -> Iterator[NodeProgress]:
    names = Column(ratio=1, no_wrap=True, overflow="ellipsis")
    with Progress(
        BarColumn(),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
        TextColumn("{task.description}", markup=False, table_column=names),
        console=display.console,
        transient=True,
        expand=True,
        disable=not display.console.is_interactive or not display.shows(logging.INFO),
    ) as bar:
        yield NodeProgress(display, bar, counted)


class NodeProgress:
    """Prints a line when a node starts or ends, and updates the progress bar."""

    def __init__(self, display: Display, bar: Progress, counted: Collection[str]) -> None:
        self._display = display
        self._bar = bar
        self._task = bar.add_task("", total=len(counted))
        self._counted = counted
        self._done = 0
        self._running: list[str] = []

    def started(self, unique_id: str) -> None:
        self._running.append(unique_id)
        self._display.say(
            unique_id, logging.DEBUG if self._bar.live.is_started else logging.INFO, ("START ", "dim")
        )
        self._update()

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
        self._display.say(f"{key}{count} [{(note + took).strip()}]", label=(f"{word:<6}", colour))
        self._update()

    def _update(self) -> None:
        if not self._bar.disable:
            self._bar.update(self._task, completed=self._done, description=", ".join(self._running))
