"""Bulk loading: a temporary file goes to the user's stage, and from there into the table."""

from __future__ import annotations

import re
import tempfile
import uuid
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from airflow_dbtlite.errors import WarehouseError
from airflow_dbtlite.masking import mask
from airflow_dbtlite.warehouses.base import TextRows
from airflow_dbtlite.warehouses.outcome import Outcome, RejectedRowError
from airflow_dbtlite.warehouses.snowflake.dialect import quote_text

# Stands for a row whose only column is NULL: to Snowflake, a blank line is an error.
_LONE_NULL = "null-5f0c1d7e9b3a4c62"
# Every value is quoted, so a field with nothing in it is NULL.
_FORMAT = (
    "type = csv field_optionally_enclosed_by = '\"' escape_unenclosed_field = none"
    f" null_if = ('{_LONE_NULL}') empty_field_as_null = true"
)


def copy_rows(run: Callable[[str], Outcome], table: str, columns: str, rows: TextRows) -> int:
    # Every user has this stage. Creating one would need a privilege, and commit the emptying of the table.
    stage = f"@~/dbtlite/{uuid.uuid4().hex}/"
    with tempfile.TemporaryDirectory(prefix="dbtlite-") as folder:
        file = Path(folder, "rows.csv")
        if not (count := _write(file, rows)):
            return 0
        run(f"put {quote_text('file://' + file.as_posix())} {stage}")
    try:
        report = run(
            f"copy into {table} ({columns}) from {stage} file_format = ({_FORMAT})"
            " on_error = abort_statement purge = true"
        )
        _require_loaded(report, count)
    except Exception as error:
        with suppress(Exception):
            run(f"remove {stage}")
        raise _rejected_row(error) or error from None
    return count


def _require_loaded(report: Outcome, count: int) -> None:
    """Fail unless every row was loaded.

    A `copy` that finds no file, or skips one, succeeds. Its empty table would then replace the seed's.
    """
    files = [dict(zip(map(str.lower, report.column_names), row, strict=True)) for row in report.rows]
    if (loaded := sum(file.get("rows_loaded") or 0 for file in files)) != count:
        said = "; ".join(str(file.get("first_error") or file.get("status")) for file in files)
        raise WarehouseError(mask(f"Snowflake loaded {loaded} of the {count} uploaded rows: {said}"))


def _write(file: Path, rows: TextRows) -> int:
    count = 0
    with file.open("w", encoding="utf-8", newline="") as stream:
        for row in rows:
            cells = ("" if cell is None else '"' + cell.replace('"', '""') + '"' for cell in row)
            stream.write((",".join(cells) or _LONE_NULL) + "\n")
            count += 1
    return count


def _rejected_row(error: Exception) -> RejectedRowError | None:
    message = getattr(error, "raw_msg", None) or str(error)
    found = re.search(r"(.*)\n\s*File '[^\n]*\n\s*Row (\d+)[^,\n]*(?:, (column [^\n]*))?", message, re.DOTALL)
    if found is None:
        return None
    return RejectedRowError(mask(found[1] + (f" ({found[3]})" if found[3] else "")), int(found[2]))
