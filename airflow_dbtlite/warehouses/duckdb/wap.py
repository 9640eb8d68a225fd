"""Write-audit-publish on DuckDB, where a transaction hides a whole build and blocks no reader."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from airflow_dbtlite.warehouses.duckdb.dialect import quote_name, quote_text
from airflow_dbtlite.warehouses.relation import Relation
from airflow_dbtlite.warehouses.wap import WapSupport

# Text keeps every type, which Parquet does not. Only a null is left without quotes.
_FORMAT = """format csv, header false, delimiter ',', quote '"', escape '"'"""
_READING = "auto_detect false, allow_quoted_nulls false, max_line_size 33554432"


class DuckDBWap(WapSupport):
    def __init__(self, query: Callable[[str], Sequence[tuple[Any, ...]]]) -> None:
        self._query = query

    def save_rows(self, sql: str, helper: Relation, file: Path) -> Callable[[], object]:
        name, path = helper.render(), quote_text(str(file))
        self._query(f"create temporary table {name} as (\n{sql}\n)")
        columns = ", ".join(f"{quote_name(row[0])} {row[1]}" for row in self._query(f"describe {name}"))
        self._query(f"copy {name} to {path} ({_FORMAT}, force_quote *); drop table {name}")
        return lambda: self._query(
            f"create temporary table {name} ({columns}); copy {name} from {path} ({_FORMAT}, {_READING})"
        )
