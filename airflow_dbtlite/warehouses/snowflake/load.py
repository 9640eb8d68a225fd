"""Bulk loading: a temporary file goes to the user's stage, and from there into the table."""

from __future__ import annotations

import logging
import re
import tempfile
import uuid
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from airflow_dbtlite.errors import DbtLiteError, WarehouseError
from airflow_dbtlite.masking import mask
from airflow_dbtlite.warehouses.base import TextRows
from airflow_dbtlite.warehouses.outcome import Outcome, RejectedRowError
from airflow_dbtlite.warehouses.snowflake.dialect import quote_text

log = logging.getLogger(__name__)
_INSERT_BYTES, _INSERT_ROWS = 500_000, 10_000
# Stands for a row whose only column is NULL: to Snowflake, a blank line is an error.
_LONE_NULL = "null-5f0c1d7e9b3a4c62"
# Every value is quoted, so a field with nothing in it is NULL.
_FORMAT = (
    "type = csv field_optionally_enclosed_by = '\"' escape_unenclosed_field = none"
    f" null_if = ('{_LONE_NULL}') empty_field_as_null = true"
)


def _unsigned(text: object) -> str:
    """Cut the query from each address: a stage's holds its credentials."""
    return mask(re.sub(r"\?\S+", "", str(text)))


def _log_unsigned(record: logging.LogRecord) -> bool:
    record.msg, record.args = _unsigned(record.getMessage()), ()
    return True


def copy_rows(run: Callable[[str], Outcome], table: str, columns: str, rows: TextRows) -> int:
    logging.getLogger("snowflake.connector.storage_client").addFilter(_log_unsigned)
    # Every user has this stage. Creating one would need a privilege, and commit the emptying of the table.
    stage = f"@~/dbtlite/{uuid.uuid4().hex}/"
    with tempfile.TemporaryDirectory(prefix="dbtlite-") as folder:
        file = Path(folder, "rows.csv")
        if not (count := _write(file, rows)):
            return 0
        try:
            run(f"put {quote_text('file://' + file.as_posix())} {stage}")
        except DbtLiteError:
            raise
        except Exception as error:  # of the connector, or of the library by which it reaches the storage host
            log.warning("Cannot upload to the user's stage, so the rows are inserted: %s", _unsigned(error))
            _insert(run, table, columns, file)
            return count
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


def _insert(run: Callable[[str], Outcome], table: str, columns: str, file: Path) -> None:
    """Insert the rows of a file that `_write` wrote, in statements of a size that Snowflake takes."""
    values: list[str] = []
    size = 0
    for row in _read(file):
        values.append(f"({', '.join('null' if cell is None else quote_text(cell) for cell in row)})")
        size += len(values[-1].encode())
        if size > _INSERT_BYTES or len(values) == _INSERT_ROWS:
            run(f"insert into {table} ({columns}) values {', '.join(values)}")
            values, size = [], 0
    if values:
        run(f"insert into {table} ({columns}) values {', '.join(values)}")


def _read(file: Path) -> Iterator[list[str | None]]:
    """Yield the rows again. Before Python 3.12, the csv module cannot tell NULL from empty text."""
    with file.open(encoding="utf-8", newline="") as stream:
        record = ""
        for line in stream:
            if (record := record + line).count('"') % 2 == 0:
                cells = re.findall(r'("(?:[^"]|"")*+"|[^,\n]*)[,\n]', record)
                yield [cell[1:-1].replace('""', '"') if cell.startswith('"') else None for cell in cells]
                record = ""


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
