"""Fetching a few of a failed test's rows, for the log and the report."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from typing import Any

from airflow_dbtlite.errors import CompileError, WarehouseError
from airflow_dbtlite.execution.results import Sample
from airflow_dbtlite.manifest.impact import lineage, metas_of
from airflow_dbtlite.manifest.nodes import Node
from airflow_dbtlite.masking import mask
from airflow_dbtlite.templating.context.running import RunContext

log = logging.getLogger(__name__)
SETTING = "dbtlite_sample_rows"
DEFAULT_ROWS = 5
MAX_ROWS = 100
MAX_COLUMNS = 50
MAX_CHARACTERS = 200


def sample_of(context: RunContext, test: Node, relation: str | None) -> Sample | None:
    """`relation` holds the stored failures. The test's outcome stands even if its rows cannot be had."""
    try:
        if not (limit := min(map(_count, _settings(context, test)), default=DEFAULT_ROWS)):
            return None
        rows = relation or f"(\n{context.model['compiled_code']}\n) dbt_internal_sample"
        assert context.session is not None
        found = context.session.execute(f"select * from {rows} limit {limit}", fetch=True)
    except (CompileError, WarehouseError) as error:
        log.warning("The rows of %s are not shown: %s", test.unique_id, mask(error.message))
        return None
    cells = [list(map(_text, row[:MAX_COLUMNS])) for row in found.rows]
    return Sample(list(map(mask, found.column_names[:MAX_COLUMNS])), cells) if cells else None


def _settings(context: RunContext, test: Node) -> Iterator[Any]:
    """Yield the var, and the setting of the test and of all that its rows come from."""
    for package in (context.settings.name, test.package_name):
        if SETTING in (given := context.engine.vars_of(package)):
            value = given[SETTING]
            yield context.render_var(value) if isinstance(value, str) else value
    for node in lineage(test, context.run.manifest):
        if node.is_foreign:  # what its project allows is not known here
            yield 0
        columns = (
            meta for c in node.columns.values() for meta in (c.get("meta"), c.get("config", {}).get("meta"))
        )
        yield from (meta[SETTING] for meta in (*metas_of(node), *columns) if meta and SETTING in meta)


def _count(value: Any) -> int:
    if not str(value).isdecimal():
        raise CompileError(f"{SETTING} is {value!r}. Give a whole number, or 0 for no rows.")
    return min(int(value), MAX_ROWS)


def _text(value: Any) -> str:
    """Text is quoted, so that stray spaces and the word "null" can be seen."""
    text = "null" if value is None else mask(str(bytes(value) if isinstance(value, memoryview) else value))
    text = text if len(text) <= MAX_CHARACTERS else text[: MAX_CHARACTERS - 1] + "…"
    return repr(text) if isinstance(value, str) or not text.isprintable() else text
