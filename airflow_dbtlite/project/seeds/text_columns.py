"""Warnings for a seed's column that is loaded as text, though it seems meant for numbers or dates."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import islice

from airflow_dbtlite.project.seeds.types import NUMBERS, is_null
from airflow_dbtlite.project.seeds.warnings import Row, SeedWarning, kind_of

_SAMPLE_ROWS = 200
_MOST_ODD_VALUES = 3  # with more, the column holds codes, some of which look like numbers
_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_OTHER_DATE = re.compile(
    rf"(?:\d{{4}}([/.])\d\d?\1\d\d?|\d\d?[- ]{_MONTH}[- ]\d\d(?:\d\d)?|{_MONTH} \d\d?, \d{{4}})"
    r"(?:[ T]\d.*)?|\d{4}-\d\d?-\d\d? \d\d?:\d\d",
    re.IGNORECASE,
)
_NO_VALUE = re.compile(
    r"#[a-z/0]+[!?]?|n[/.]?a\.?|none|nil|tb[acd]|unknown|missing|[-.?\u2013\u2014]+|\\N"
    r"|(?:grand |sub)?(?:totals?|sum):?",
    re.IGNORECASE,
)
_FIX = "or make it text in column_types."


def text_column_notes(names: Mapping[int, str], rows: Callable[[], Iterator[Row]]) -> Iterator[SeedWarning]:
    """Yield a warning for each suspect column of `names`, which are by position."""
    sample = list(islice(rows(), _SAMPLE_ROWS)) if names else []
    for index, name in names.items():
        filled = [(line, cells[index].strip()) for line, cells in sample if not is_null(cells[index])]
        families = Counter(_family(cell) for _, cell in filled if not _NO_VALUE.fullmatch(cell))
        typed = [(count, family) for family, count in families.items() if family]
        count, family = max(typed, default=(0, ""))
        said = f"Column '{name}' is loaded as text"
        if not count or count * 2 < families.total():
            continue
        if family == "other dates":
            line, cell = next((line, cell) for line, cell in filled if _family(cell) == family)
            yield line, f"{said}: dbt reads no date like '{cell}'. Write them as 2024-01-31, {_FIX}"
        elif odd := _odd_cells(rows(), index, family):
            line, cell = odd[0]
            fix = f"Empty or correct that cell, remove a row of totals or units, {_FIX}"
            yield line, f"{said}, because of '{cell}' among its {family}. {fix}"


def _odd_cells(rows: Iterator[Row], index: int, family: str) -> Sequence[tuple[int, str]]:
    """Return the first line of each value that is not of the family, or nothing if there are many."""
    odd: dict[str, int] = {}
    unexplained = 0
    for line, cells in rows:
        cell = cells[index].strip()
        if cell not in odd and not is_null(cell) and _family(cell) != family:
            odd[cell] = line
            unexplained += not _NO_VALUE.fullmatch(cell)
            if unexplained > _MOST_ODD_VALUES:
                return []
    return [(line, cell) for cell, line in odd.items()]


def _family(cell: str) -> str | None:
    if cell.isdecimal():
        return "numbers"
    kind = kind_of([cell])
    if kind == "text":
        return "other dates" if _OTHER_DATE.fullmatch(cell) else None
    return "numbers" if kind in NUMBERS else "booleans" if kind == "boolean" else "dates"
