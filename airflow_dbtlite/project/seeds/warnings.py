"""Warnings for a seed that may not load as its author meant. It still loads as under dbt."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence

from airflow_dbtlite.project.seeds.types import Inference, Kind, is_null

Row = tuple[int, list[str]]  # with its line
SeedWarning = tuple[int, str]
OTHER_DELIMITERS = (";", "\t", "|")
_YEAR_LAST = re.compile(r"\s*\d\d?(?:/\d\d?/\d\d|([./-])\d\d?\1\d{4})(?:[ T].*)?")
_SPACED_NUMBER = re.compile(r"\s*-?\d{1,3}(?:\s\d{3})+,\d+\s*")
_DOTTED_THOUSANDS = re.compile(r"\s*-?[1-9]\d{0,2}\.\d{3}\s*")
_TITLE = "If the line above it is a title, remove that."


def seed_warnings(
    header: Row, rows: Sequence[Row], kinds: Sequence[Kind], declared: Mapping[str, str], delimiter: str
) -> Iterator[SeedWarning]:
    """Yield each warning with its line. `rows` are the first few hundred."""
    line, names = header
    for name in names:
        if name != name.strip():
            yield line, f"The column name '{name}' keeps its spaces. Remove them if they are not meant."
    if rows and set(kinds) == {"text"} and _looks_like_header(rows):
        yield rows[0][0], f"This line looks like the header, and is loaded as a row. {_TITLE}"
    for mark in OTHER_DELIMITERS if delimiter == "," else ():
        if _in_every_row(mark, header, rows):
            yield (
                line,
                f"Every line holds {mark!r}, but is split at commas. If that is wrong, set `delimiter`.",
            )
    for index, name in enumerate(names):
        column = [(at, cells[index]) for at, cells in rows]
        if kinds[index] == "float" and delimiter == ";":
            yield from _dotted_thousands(name, column)
        if kinds[index] == "text":
            yield from _year_last(name, column, declared.get(name))
            yield from () if name in declared else _spaced_number(name, column)


def _in_every_row(mark: str, header: Row, rows: Sequence[Row]) -> bool:
    counts = {"".join(cells).count(mark) for _, cells in (header, *rows)}
    return bool(rows) and len(counts) == 1 and counts != {0}


def _dotted_thousands(name: str, cells: Sequence[tuple[int, str]]) -> Iterator[SeedWarning]:
    """Warn of points that may group thousands.

    Where spreadsheets separate cells with semicolons, 1.234 is often over a thousand.
    """
    dotted = [(line, cell) for line, cell in cells if "." in cell]
    if dotted and all(_DOTTED_THOUSANDS.fullmatch(cell) for _, cell in dotted):
        line, cell = dotted[0]
        yield (
            line,
            f"In column '{name}', the point in '{cell}' may group thousands, and is read as a decimal point. "
            "Write numbers with no grouping, or give the column a type in column_types.",
        )


def _looks_like_header(rows: Sequence[Row]) -> bool:
    first, *rest = (cells for _, cells in rows)
    if len(first) == 1:
        # The title has hidden the file's delimiter.
        return any(all(mark in cell for (cell,) in (first, *rest)) for mark in OTHER_DELIMITERS) and bool(
            rest
        )
    below = [kind_of(column) for column in zip(*rest, strict=True)]
    return all(kind_of([cell]) == "text" for cell in first) and bool(set(below) - {"text", None})


def kind_of(cells: Sequence[str]) -> Kind | None:
    inference = Inference()
    inference.see(cells)
    return None if all(map(is_null, cells)) else inference.kind


def _year_last(name: str, cells: Sequence[tuple[int, str]], declared: str | None) -> Iterator[SeedWarning]:
    filled = [(line, cell) for line, cell in cells if not is_null(cell)]
    if not filled or not all(_YEAR_LAST.fullmatch(cell) for _, cell in filled):
        return
    line, cell = filled[0]
    problem = f"In column '{name}', dates like '{cell}' may have the day or the month first"
    if declared is None:
        yield (
            line,
            f"{problem}, so they stay text. Write them as 2024-01-31, or make it text in column_types.",
        )
    elif re.search("date|time", str(declared), re.IGNORECASE):
        yield line, f"{problem}, and the warehouse's settings decide. Write them as 2024-01-31."


def _spaced_number(name: str, cells: Sequence[tuple[int, str]]) -> Iterator[SeedWarning]:
    for line, cell in [(line, cell) for line, cell in cells if _SPACED_NUMBER.fullmatch(cell)][:1]:
        yield (
            line,
            f"In column '{name}', '{cell}' may be a number with a decimal comma, and stays text. "
            "Write it as 1234.5, or make it text in column_types.",
        )
