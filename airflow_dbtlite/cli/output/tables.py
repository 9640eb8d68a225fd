"""An agate table as dbt prints it."""

from __future__ import annotations

import io
import json
from typing import Any

import msgspec

from airflow_dbtlite.execution.artifacts.documents import encode


def as_records(table: Any) -> list[dict[str, Any]]:
    """Return the rows in JSON's types, without secrets."""
    table.to_json(output := io.StringIO())
    rows: list[dict[str, Any]] = msgspec.json.decode(encode({"rows": json.loads(output.getvalue())}))["rows"]
    return rows


def as_text(table: Any) -> str:
    """Unlike dbt, this leaves out no column, and cuts no value: half a secret could not be masked."""
    table.print_table(
        output=(output := io.StringIO()), max_rows=None, max_columns=None, max_column_width=None
    )
    return output.getvalue()
