"""What a statement gives back."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from msgspec import Struct

from airflow_dbtlite.errors import WarehouseError


@dataclass(frozen=True)
class Response:
    """dbt's adapter response."""

    _message: str
    code: str | None = None
    rows_affected: int | None = None
    query_id: str | None = None

    def __str__(self) -> str:
        return self._message

    def to_dict(self, omit_none: bool = True) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value is not None or not omit_none}


class Outcome(Struct, frozen=True):
    """A statement's adapter response, and its rows if they were fetched."""

    response: Response = Response("OK")
    column_names: tuple[str, ...] = ()
    rows: Sequence[tuple[Any, ...]] = ()
    type_codes: tuple[Any, ...] = ()  # the driver's, one for each column


class StatementError(WarehouseError):
    """The warehouse refused a statement. `code` is its SQLSTATE, or empty."""

    def __init__(self, message: str, code: str) -> None:
        super().__init__(message)
        self.code = code


class RejectedRowError(WarehouseError):
    """A bulk load failed at one row, counted from 1."""

    def __init__(self, message: str, row: int) -> None:
        super().__init__(message)
        self.row = row
