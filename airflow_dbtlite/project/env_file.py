"""A `.env` file, whose variables the command line adds to its environment."""

from __future__ import annotations

import io
import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from airflow_dbtlite.errors import CompileError
from airflow_dbtlite.project.files import read_text

log = logging.getLogger(__name__)
NAME = ".env"


@contextmanager
def env_file_loaded(start: Path) -> Iterator[None]:
    """Add the variables of the nearest file, in this folder or above, for the length of the block."""
    path = next((folder / NAME for folder in (start, *start.parents) if (folder / NAME).is_file()), None)
    added = _unset_variables(path) if path else {}
    try:
        _add(added, str(path))
        yield
    finally:
        for name in added:
            os.environ.pop(name, None)


def unread_env_file(project_dir: Path) -> Iterator[str]:
    """Warn of variables that the command line would have, and a task has not.

    They are counted and not named: a line of a key that lacks its quotes reads as a name.
    """
    with suppress(CompileError):
        if (project_dir / NAME).is_file() and (names := _unset_variables(project_dir / NAME)):
            yield f"Only the command line reads {NAME}, and this task lacks {len(names)} of its variables."


def _add(variables: dict[str, str], path: str) -> None:
    for name, value in variables.items():
        try:
            os.environ[name] = value
        except ValueError:
            raise CompileError(f"The environment cannot hold {name}. Use a UTF-8 locale.", path) from None


def _unset_variables(path: Path) -> dict[str, str]:
    from dotenv.main import resolve_variables
    from dotenv.parser import parse_stream

    lines = list(parse_stream(io.StringIO(read_text(path, str(path)))))
    for line in (line for line in lines if line.error):
        log.warning("%s:%s: This is not NAME=value, and is left out.", path, line.original.line)
    values = resolve_variables(((line.key, line.value) for line in lines if line.key), override=False)
    return {name: value for name, value in values.items() if value is not None and name not in os.environ}
