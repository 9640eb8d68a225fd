"""Query results as dbt hands them to templates. Importing agate is slow, so it waits until one is used."""

from __future__ import annotations

import json
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from datetime import date, datetime, time
from decimal import Decimal
from functools import cache, cached_property
from typing import Any

from airflow_dbtlite.project.seeds.file import distinct_names
from airflow_dbtlite.warehouses.outcome import Outcome

# The first entry that admits every value of a column is its type; a column of only nulls is Integer.
_TYPES: dict[str, set[type]] = {
    "Integer": {int},
    "Number": {int, float, Decimal},
    "Date": {date},
    "DateTime": {datetime},
    "Boolean": {bool},
}


class LazyTable(ABC):
    """A proxy for an agate table, which it builds when a template first looks inside."""

    @abstractmethod
    def _build(self) -> Any: ...

    @cached_property
    def _table(self) -> Any:
        return self._build()

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._table, name)

    def __len__(self) -> int:
        return len(self._table)

    def __iter__(self) -> Iterator[Any]:
        yield from self._table

    def __getitem__(self, key: Any) -> Any:
        return self._table[key]

    def __str__(self) -> str:
        return str(self._table)


class QueryTable(LazyTable):
    def __init__(self, outcome: Outcome) -> None:
        self._outcome = outcome

    def _build(self) -> Any:
        types, rows = _typed(self._outcome)
        return agate_table(distinct_names(self._outcome.column_names), types, rows)


def real_table(table: Any) -> Any:
    return table._table if isinstance(table, LazyTable) else table


def data_of(table: Any) -> list[tuple[Any, ...]]:
    if isinstance(table, QueryTable):
        return _typed(table._outcome)[1]
    return [tuple(row) for row in table.rows]


def outcome_of(table: Any) -> Outcome:
    """Return the rows as the driver gave them, if they came from a query."""
    if isinstance(table, QueryTable):
        return table._outcome
    return Outcome(column_names=tuple(table.column_names), rows=data_of(table))


def agate_table(names: Sequence[str], types: Sequence[str], rows: Sequence[Sequence[Any]]) -> Any:
    import agate

    made = {"Integer": _integer_type(), "Text": lambda: agate.Text(cast_nulls=False)}
    return agate.Table(rows, names, [(made.get(name) or getattr(agate, name))() for name in types])


@cache
def _integer_type() -> Any:
    import agate

    class Integer(agate.data_types.DataType):  # type: ignore[misc]
        """agate's only number is Decimal; dbt keeps whole numbers as int."""

        def cast(self, value: Any) -> int | None:
            if value is None or type(value) is int:
                return value
            raise agate.CastError(f"{value!r} is not an integer.")

        def jsonify(self, value: int | None) -> int | None:
            return value

    return Integer


def _typed(outcome: Outcome) -> tuple[list[str], list[tuple[Any, ...]]]:
    types, columns = [], []
    for index in range(len(outcome.column_names)):
        values = [row[index] for row in outcome.rows]
        seen = {type(value) for value in values if value is not None}
        name = next((name for name, admitted in _TYPES.items() if seen <= admitted), "Text")
        if convert := {"Number": _decimal, "Text": _text}.get(name):
            values = [None if value is None else convert(value) for value in values]
        types.append(name)
        columns.append(values)
    return types, list(zip(*columns, strict=True))


def _decimal(value: Any) -> Any:
    return Decimal(str(value))


def _text(value: Any) -> Any:
    if isinstance(value, dict | list | tuple):
        return json.dumps(value, default=_json_value)
    return str(bytes(value) if isinstance(value, memoryview) else value)


def _json_value(value: Any) -> Any:
    if isinstance(value, Decimal):
        return float(value)
    return value.isoformat() if isinstance(value, date | time) else str(value)
