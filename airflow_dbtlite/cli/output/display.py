"""What a command shows: a line for each log message, as text or as JSON."""

from __future__ import annotations

import logging
import os
import sys
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from airflow_dbtlite.cli.options import Options
from airflow_dbtlite.cli.output.events import LEVEL_NAMES, Data, json_line
from airflow_dbtlite.cli.output.log_file import LogFile
from airflow_dbtlite.errors import DbtLiteError
from airflow_dbtlite.masking import mask
from airflow_dbtlite.version import DBT_VERSION, __version__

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
    "reused": ("REUSED", "dim", "REUSED"),
}
_JINJA_EVENTS = {
    logging.DEBUG: "JinjaLogDebug",
    logging.INFO: "JinjaLogInfo",
    logging.WARNING: "JinjaLogWarning",
}


class Display(logging.Handler):
    """Prints a command's logs, and keeps them in its log file.

    Text from the project is never wrapped or read as markup.
    """

    def __init__(self, options: Options, log_folder: Path | None = None) -> None:
        super().__init__()
        self.invocation_id = str(uuid.uuid4())
        self.is_json = options.log_format == "json"
        # `ls` and JSON are for pipes, so then standard output holds them alone.
        is_piped = options.which == "list" or (options.which == "show" and options.output == "json")
        self._stream = sys.stderr if is_piped else sys.stdout
        self._options = options
        # A command that builds nothing has no line for each node.
        self.node_level = logging.DEBUG if options.which in ("show", "compile", "generate") else logging.INFO
        self._is_plain = not (self._stream.isatty() or os.environ.get("FORCE_COLOR"))
        self._threshold = LEVELS.get(options.log_level or "info", logging.INFO)
        if options.quiet:
            self._threshold = max(self._threshold, logging.ERROR)
        elif options.debug:
            self._threshold = logging.DEBUG
        self._file_threshold = LEVELS.get(options.log_level_file or "debug", logging.DEBUG)
        self._file_is_json = (options.log_format_file or options.log_format) == "json"
        self._log_folder = log_folder if options.log_level_file != "none" else None
        self._file: LogFile | None = None
        self._thread = threading.local()

    @cached_property
    def console(self) -> Console:
        from rich.console import Console

        return Console(file=self._stream, no_color=None if self._options.use_colors else True)

    def shows(self, level: int) -> bool:
        return level >= self._threshold

    @property
    def has_events(self) -> bool:
        """Whether anything takes the data of events, which is costly to make for each node."""
        return self.is_json or (self._file is not None and self._file_is_json)

    @contextmanager
    def showing_logs(self) -> Iterator[None]:
        self._open_file()
        logger = logging.getLogger("airflow_dbtlite")
        level, propagate = logger.level, logger.propagate
        logger.setLevel(
            min(self._threshold, logging.INFO, self._file_threshold if self._file else logging.INFO)
        )
        logger.propagate = False
        logger.addHandler(self)
        try:
            about = {"version": f"={DBT_VERSION}", "log_version": 3}
            self.record(
                "MainReportVersion", f"dbtlite {__version__}: {self._options.which}", about, logging.INFO
            )
            yield
        except DbtLiteError as error:
            self.record("MainEncounteredError", str(error), {"exc": str(error)}, logging.ERROR)
            raise
        finally:
            logger.removeHandler(self)
            logger.setLevel(level)
            logger.propagate = propagate
            if self._file:
                self._file.close()

    def _open_file(self) -> None:
        try:
            if self._log_folder:
                self._file = LogFile(self._log_folder, self._options.log_file_max_bytes)
        except OSError as error:  # a project may be read-only
            level = logging.WARNING if self._options.log_path else logging.DEBUG
            self.say(f"There is no log file: cannot write in {self._log_folder} ({error.strerror}).", level)

    @contextmanager
    def about(self, node_info: Data | None) -> Iterator[None]:
        """Add a node's `node_info` to the events of this thread."""
        self._thread.data = {"node_info": node_info} if node_info else {}
        try:
            yield
        finally:
            self._thread.data = {}

    def emit(self, record: logging.LogRecord) -> None:
        text, level = self.format(record), record.levelno
        if record.name == "airflow_dbtlite.template.print":
            if self._options.print:
                self.write(text)
        elif record.name == "airflow_dbtlite.sql" and level < logging.WARNING:
            if response := getattr(record, "response", None):
                self.say(text, logging.DEBUG, event="SQLQueryStatus", data={"status": str(response)})
            else:
                self.say(
                    text,
                    logging.DEBUG,
                    event="SQLQuery",
                    data={"sql": getattr(record, "sent", lambda: text)()},
                )
        else:
            word, colour, _ = STATUSES["warn" if level == logging.WARNING else "error"]
            label = (f"{word} ", colour) if level >= logging.WARNING else ("", "")
            is_jinja = record.name == "airflow_dbtlite.template"
            self.say(text, level, label, _JINJA_EVENTS.get(level, "Note") if is_jinja else "Note")

    def write(self, text: str, event: str = "PrintEvent", data: Data | None = None) -> None:
        """Print text exactly as it is, even when quiet."""
        self._keep(event, text, data, logging.INFO)
        print(self._json(event, text, data, logging.INFO) if self.is_json else mask(text), flush=True)

    def record(self, event: str, text: str, data: Data | None = None, level: int = logging.DEBUG) -> None:
        """Log an event that the text on a terminal does without."""
        self._keep(event, text, data, level)
        if self.is_json and self.shows(level):
            print(f"{self._json(event, text, data, level)}\n", end="", flush=True)

    def say(
        self,
        text: str,
        level: int = logging.INFO,
        label: tuple[str, str] = ("", ""),
        event: str = "Note",
        data: Data | None = None,
    ) -> None:
        self.record(event, label[0] + text, data, level)
        if self.is_json or not self.shows(level):
            return
        now = time.strftime("%H:%M:%S  ")
        if self._is_plain:
            print(f"{now}{label[0]}{mask(text)}\n", end="", file=self._stream, flush=True)
        else:
            from rich.text import Text

            self.console.print(Text.assemble((now, "dim"), label, mask(text)), soft_wrap=True)

    def _json(self, event: str, text: str, data: Data | None, level: int) -> str:
        given = getattr(self._thread, "data", {}) | (data or {"msg": text})
        return json_line(event, level, text, given, self.invocation_id)

    def _keep(self, event: str, text: str, data: Data | None, level: int) -> None:
        if self._file is None or level < self._file_threshold:
            return
        if self._file_is_json:
            self._file.add(self._json(event, text, data, level))
        else:
            start = f"{datetime.now():%Y-%m-%d %H:%M:%S.%f} [{LEVEL_NAMES.get(level, 'error'):<5}]"
            self._file.add(f"{start} [{threading.current_thread().name}]: {mask(text)}")
