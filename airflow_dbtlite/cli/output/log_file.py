"""logs/dbt.log."""

from __future__ import annotations

import logging
from logging.handlers import RotatingFileHandler
from pathlib import Path

NAME = "dbt.log"
OLDER_FILES = 5


class LogFile(RotatingFileHandler):
    """Takes whole lines. It raises OSError if it cannot be opened."""

    def __init__(self, folder: Path, max_bytes: int) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        super().__init__(
            folder / NAME, maxBytes=max_bytes, backupCount=OLDER_FILES, encoding="utf-8", errors="replace"
        )

    def add(self, line: str) -> None:
        self.handle(logging.makeLogRecord({"msg": line}))

    def handleError(self, record: logging.LogRecord) -> None:
        """A full disk must not stop the command, or fill its output."""
