"""The failures that users see as one message, with no traceback."""

from __future__ import annotations

from collections.abc import Iterable


class DbtLiteError(Exception):
    """Says what is wrong, where, and what to do. `path` is relative to the project."""

    def __init__(self, message: str, path: str | None = None, line: int | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.path = path
        self.line = line

    def __str__(self) -> str:
        if self.path is None:
            return self.message
        place = self.path if self.line is None else f"{self.path}:{self.line}"
        return f"{place}: {self.message}"


class CompileError(DbtLiteError):
    """A fault in the project or its settings: another attempt would fail the same way."""


class WarehouseError(DbtLiteError):
    """The connection or a statement failed: another attempt may succeed."""


class UnknownConnectionError(WarehouseError):
    """Airflow does not find a connection. It says the same while its secrets backend is down."""


class RefusedLoginError(WarehouseError):
    """The warehouse refused the credentials. Another attempt could lock the user out."""


def is_retryable(error: BaseException) -> bool:
    return not isinstance(error, CompileError | RefusedLoginError)


class CancelledError(DbtLiteError):
    """The work was stopped from outside."""


class located:
    """A context manager that adds a file and line to any error of its block that has none."""

    __slots__ = ("_line", "_path")

    def __init__(self, path: str, line: int | None = None) -> None:
        self._path, self._line = path, line

    def __enter__(self) -> None:
        pass

    def __exit__(self, _kind: object, error: BaseException | None, _frames: object) -> None:
        if isinstance(error, DbtLiteError) and error.path is None:
            error.path, error.line = self._path, self._line


def did_you_mean(name: str, known: Iterable[str], otherwise: str = "", *, likeness: float = 0.7) -> str:
    """Return a sentence to append to a message: the nearest known name, or else `otherwise`."""
    import difflib

    by_lower_case = {candidate.lower(): candidate for candidate in known}
    if close := difflib.get_close_matches(name.lower(), by_lower_case, n=1, cutoff=likeness):
        return f" Did you mean '{by_lower_case[close[0]]}'?"
    return f" {otherwise}" if otherwise else ""
