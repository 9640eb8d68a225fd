"""The results that `statement` blocks store under a name."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from msgspec.structs import replace

from airflow_dbtlite.templating.context.tables import QueryTable, data_of, outcome_of, real_table
from airflow_dbtlite.warehouses.outcome import Outcome, Response

_KEYS = ("response", "data", "table", "agate_table", "status")


class StoredResult(Mapping[str, Any]):
    """What `load_result` gives. Each member is worked out when it is asked for."""

    def __init__(self, response: Any, table: Any) -> None:
        self._response = response
        self._table = table

    def __getitem__(self, key: str) -> Any:
        match key:
            case "response":
                return self._response
            case "status":
                return str(self._response)
            case "data":
                return data_of(self._table)
            case "table" | "agate_table":
                return real_table(self._table)
        raise KeyError(key)

    def __iter__(self) -> Iterator[str]:
        return iter(_KEYS)

    def __len__(self) -> int:
        return len(_KEYS)

    def __repr__(self) -> str:
        return repr(dict(self))

    def outcome(self) -> Outcome:
        response = self._response if isinstance(self._response, Response) else Response(str(self._response))
        return replace(outcome_of(self._table), response=response)


class Statements:
    """Implements `store_result` and `load_result` for one context."""

    def __init__(self) -> None:
        self._results: dict[str, StoredResult] = {}

    def store_result(self, name: str, response: Any, agate_table: Any = None) -> str:
        table = QueryTable(Outcome()) if agate_table is None else agate_table
        self._results[name] = StoredResult(response, table)
        return ""

    def store_raw_result(
        self,
        name: str,
        message: str | None = None,
        code: str | None = None,
        rows_affected: int | None = None,
        agate_table: Any = None,
    ) -> str:
        return self.store_result(name, Response(str(message or ""), code, rows_affected), agate_table)

    def load_result(self, name: str) -> StoredResult | None:
        return self._results.get(name)

    def outcome(self, name: str) -> Outcome | None:
        return result.outcome() if (result := self._results.get(name)) else None
