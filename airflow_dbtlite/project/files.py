"""Turning a project's bytes into text and YAML, with errors that name the line."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any

import yaml

from airflow_dbtlite.errors import CompileError
from airflow_dbtlite.project.yaml.values import LimitError, Located, Reader

MAX_FILE_BYTES = 16 << 20
Warn = Callable[[CompileError], None]


def ignore(_warning: CompileError) -> None:
    pass


def line_of(container: object, key: str | None = None) -> int | None:
    if not isinstance(container, Located):
        return None
    return container.lines.get(key, container.line) if key else container.line


def decode(content: bytes, shown_as: str) -> str:
    if len(content) > MAX_FILE_BYTES:
        message = f"This file is over {MAX_FILE_BYTES >> 20} MiB. Split it, or list it in .dbtignore."
        raise CompileError(message, shown_as)
    try:
        # No text holds a NUL, but UTF-16 is full of them.
        if (fault := content.find(0)) < 0:
            return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        fault = error.start
    line = content.count(b"\n", 0, fault) + 1
    raise CompileError("This file is not UTF-8. Save it again as UTF-8.", shown_as, line)


def parse_yaml(text: str, shown_as: str, warn: Warn = ignore) -> Any:
    # Messages never quote the file, which may hold a password.
    try:
        reader = Reader(text)
        data = reader.read()
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else None
        invalid = f"This is not valid YAML: {error.problem}.{_advice(text, line)}"
        raise CompileError(
            str(error.problem) if isinstance(error, LimitError) else invalid, shown_as, line
        ) from None
    except yaml.YAMLError:
        raise CompileError("This is not valid YAML: it holds a control character.", shown_as) from None
    for key, line in reader.repeated:
        warn(CompileError(f"`{key}` is repeated, so only this one counts.", shown_as, line))
    return data


def _advice(text: str, line: int | None) -> str:
    lines = text.splitlines()
    near = lines[line - 1] if line and line <= len(lines) else ""
    if "\t" in near:
        return " Indent with spaces, not tabs."
    if "\xa0" in "".join(lines[max((line or 0) - 2, 0) : line]):
        return " There is a no-break space here, as pasted text often has. Type a plain one."
    if "{{" in near or "{%" in near:
        return " Put a value that holds Jinja in quotes."
    return " Check the indentation, quotes and brackets on this line and the one before."


def read_yaml(path: Path, shown_as: str) -> Any:
    return parse_yaml(read_text(path, shown_as), shown_as)


def read_text(path: Path, shown_as: str) -> str:
    try:
        with path.open("rb") as file:
            size = min(path.stat().st_size or MAX_FILE_BYTES, MAX_FILE_BYTES)  # a pipe has none
            return decode(file.read(size + 1), shown_as)
    except OSError as error:
        raise CompileError(f"Cannot read this file: {error.strerror}.", shown_as) from None
