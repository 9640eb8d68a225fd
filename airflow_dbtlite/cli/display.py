"""What a command shows: a line for each log message, and a summary."""

from __future__ import annotations

import logging
import os
import sys
import textwrap
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING

from airflow_dbtlite.cli.options import Options
from airflow_dbtlite.execution.results import Result
from airflow_dbtlite.masking import mask

if TYPE_CHECKING:
    from rich.console import Console

LEVELS = {"debug": logging.DEBUG, "warn": logging.WARNING, "error": logging.ERROR, "none": logging.CRITICAL}
# For each status: its word, its colour, and its total in the summary.
STATUSES = {
    "success": ("OK", "green", "PASS"),
    "pass": ("PASS", "green", "PASS"),
    "warn": ("WARN", "yellow", "WARN"),
    "fail": ("FAIL", "red", "ERROR"),
    "error": ("ERROR", "red", "ERROR"),
    "runtime error": ("ERROR", "red", "ERROR"),
    "skipped": ("SKIP", "yellow", "SKIP"),
    "partial success": ("PARTIAL", "red", "ERROR"),
    "no-op": ("NO-OP", "dim", "NO-OP"),
}
TOTALS = ("PASS", "WARN", "ERROR", "SKIP", "NO-OP")


class Display(logging.Handler):
    """Prints a command's logs and summary. Text from the project is never wrapped or read as markup."""

    def __init__(self, options: Options) -> None:
        super().__init__()
        # `ls` is for pipes, so its standard output holds the list alone.
        self._stream = sys.stderr if options.which == "list" else sys.stdout
        self._use_colors = options.use_colors
        self._is_plain = not (self._stream.isatty() or os.environ.get("FORCE_COLOR"))
        self._shows_print = options.print
        self._threshold = LEVELS.get(options.log_level or "info", logging.INFO)
        if options.quiet:
            self._threshold = max(self._threshold, logging.ERROR)
        elif options.debug:
            self._threshold = logging.DEBUG

    @cached_property
    def console(self) -> Console:
        from rich.console import Console

        return Console(file=self._stream, no_color=None if self._use_colors else True)

    def shows(self, level: int) -> bool:
        return level >= self._threshold

    @contextmanager
    def showing_logs(self) -> Iterator[None]:
        logger = logging.getLogger("airflow_dbtlite")
        level, propagate = logger.level, logger.propagate
        logger.setLevel(min(self._threshold, logging.INFO))
        logger.propagate = False
        logger.addHandler(self)
        try:
            yield
        finally:
            logger.removeHandler(self)
            logger.setLevel(level)
            logger.propagate = propagate

    def emit(self, record: logging.LogRecord) -> None:
        if record.name == "airflow_dbtlite.template.print":
            if self._shows_print:
                self.write(self.format(record))
        elif record.levelno >= logging.WARNING:
            word, colour, _ = STATUSES["warn" if record.levelno == logging.WARNING else "error"]
            self.say(self.format(record), record.levelno, (f"{word} ", colour))
        else:
            level = logging.DEBUG if record.name == "airflow_dbtlite.sql" else record.levelno
            if self.shows(level):
                self.say(self.format(record), level)

    def write(self, text: str) -> None:
        """Print text exactly as it is, even when quiet."""
        print(mask(text), flush=True)

    def say(self, text: str, level: int = logging.INFO, label: tuple[str, str] = ("", "")) -> None:
        if not self.shows(level):
            return
        now = time.strftime("%H:%M:%S  ")
        if self._is_plain:
            print(f"{now}{label[0]}{mask(text)}\n", end="", file=self._stream, flush=True)
        else:
            from rich.text import Text

            self.console.print(Text.assemble((now, "dim"), label, mask(text)), soft_wrap=True)

    def summary(self, results: Sequence[Result], elapsed: float, sql_file: Callable[[str], str]) -> None:
        for result in results:
            if result.failed or result.status == "warn":
                word, colour, _ = STATUSES[result.status]
                text = f"{result.unique_id}\n{textwrap.indent(result.message or '', '    ')}".rstrip()
                if result.sample:
                    text += f"\n{textwrap.indent(str(result.sample), '    ')}"
                if result.rows_query:
                    text += f"\n    See the rows with the query in {sql_file(result.unique_id)}"
                self.say(text, logging.ERROR if result.failed else logging.WARNING, (f"{word} in ", colour))
        counts = Counter(STATUSES[result.status][2] for result in results)
        self.say(f"Finished in {elapsed:.2f}s.")
        self.say(f"Done. {' '.join(f'{name}={counts[name]}' for name in TOTALS)} TOTAL={len(results)}")
