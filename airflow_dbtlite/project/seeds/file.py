"""A seed's CSV file. It is read once for its types and again for its rows, and never held in memory."""

from __future__ import annotations

import csv
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import islice
from operator import itemgetter
from pathlib import Path
from types import MappingProxyType
from typing import Self

from msgspec import Struct
from msgspec.structs import replace

from airflow_dbtlite.errors import CompileError, did_you_mean
from airflow_dbtlite.project.seeds.text_columns import text_column_notes
from airflow_dbtlite.project.seeds.types import NUMBERS, Inference, Kind, has_decimal_comma, read_cell
from airflow_dbtlite.project.seeds.warnings import OTHER_DELIMITERS, seed_warnings

BLOCK_ROWS = 500
_MAX_CELL_CHARACTERS = 16 * 1024 * 1024
_NO_TITLE = "remove any title or `sep=` line above the header."
_QUOTE = 'Put the whole value in quotes, and write "" for a quote inside it.'
_NOT_UTF8 = "The file is not UTF-8 text. Save it as 'CSV UTF-8'."


class Seed(Struct, frozen=True):
    """A seed's CSV file, with its column names and inferred types. `scan` makes one."""

    path: Path
    shown_as: str
    delimiter: str
    keeps_line_ends: bool = False
    names: tuple[str, ...] = ()
    kinds: tuple[Kind, ...] = ()
    row_count: int = 0
    warnings: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()  # warnings that are never errors
    is_emptied: bool = False  # it gives its columns, and no rows

    @classmethod
    def scan(
        cls,
        path: Path,
        shown_as: str,
        delimiter: str = ",",
        declared: Mapping[str, str] = MappingProxyType({}),
        *,
        stored_as_text: Collection[str] = (),
        keeps_line_ends: bool = False,
    ) -> Self:
        """Check every row and infer the types.

        A column is read as text if its type is `declared`, or its name in lower case is in `stored_as_text`.
        """
        if len(delimiter) != 1:
            raise CompileError(f"A seed's delimiter must be one character, not {delimiter!r}.", shown_as)
        csv.field_size_limit(max(csv.field_size_limit(), _MAX_CELL_CHARACTERS))
        seed = cls(path, shown_as, delimiter, keeps_line_ends)
        if delimiter == "," and len(seed._header()[1]) == 1:
            candidates = [replace(seed, delimiter=other) for other in (delimiter, *OTHER_DELIMITERS)]
            seed = max(candidates, key=lambda candidate: len(candidate._header()[1]))
        seed = replace(seed, names=distinct_names(seed._header()[1]))
        seed._refuse_title()
        inferences = {
            index: Inference()
            for index, name in enumerate(seed.names)
            if name not in declared and name.lower() not in stored_as_text
        }
        row_count = empty_rows = 0
        for columns in seed.blocks():
            row_count += len(columns[0])
            if len(columns) > 1 and all("" in column for column in columns):
                empty_rows += sum(not any(row) for row in zip(*columns, strict=True))
            for index, inference in inferences.items():
                inference.see(columns[index])
        kinds = tuple(inferences[i].kind if i in inferences else "text" for i in range(len(seed.names)))
        seed = replace(seed, kinds=kinds, row_count=row_count)
        with_commas = [i for i, found in inferences.items() if found.has_commas and kinds[i] in NUMBERS]
        seed._refuse_decimal_commas(with_commas, even_grouped=seed.delimiter != delimiter)
        texts = {index: seed.names[index] for index in inferences if kinds[index] == "text"}
        notes = (f"{shown_as}:{line}: {note}" for line, note in text_column_notes(texts, seed._numbered_rows))
        return replace(
            seed, warnings=tuple(seed._warnings(inferences, declared, empty_rows)), notes=tuple(notes)
        )

    def _refuse_title(self) -> None:
        """Refuse a file whose first line is a title.

        A spreadsheet pads a title with empty cells, to the width of the table below it.
        """
        line, written = self._header()
        if len(written) > 1 and not any(written[1:]) and any(any(cells[1:]) for cells in self.rows()):
            message = f"Only the first column has a name. Name the others, or {_NO_TITLE}"
            raise CompileError(message, self.shown_as, line)

    def _refuse_decimal_commas(self, columns: list[int], *, even_grouped: bool) -> None:
        """Refuse numbers that may have a decimal comma.

        Where spreadsheets separate cells with semicolons, even 1,234 is a little over one.
        """
        for line, cells in self._numbered_rows() if columns else ():
            for index in columns:
                if has_decimal_comma(cells[index]) or (even_grouped and "," in cells[index]):
                    raise CompileError(
                        f"'{cells[index]}' in column '{self.names[index]}' may have a decimal comma. "
                        "Write numbers with a decimal point and no grouping, "
                        "or make the column text in column_types.",
                        self.shown_as,
                        line,
                    )

    def refuse_fractions(self, stored_as_integer: Collection[str]) -> None:
        """Refuse fractions in these columns, named in lower case, since a warehouse would round them."""
        suspects = [
            index
            for index, name in enumerate(self.names)
            if self.kinds[index] == "float" and name.lower() in stored_as_integer
        ]
        for line, cells in self._numbered_rows() if suspects else ():
            for index in suspects:
                number = read_cell("float", cells[index])
                if number is not None and number != number.to_integral_value():
                    raise CompileError(
                        f"'{cells[index]}' does not fit the table, whose column '{self.names[index]}' holds "
                        "whole numbers. Correct the row, or run with --full-refresh.",
                        self.shown_as,
                        line,
                    )

    def rows(self) -> Iterator[list[str]]:
        return (cells for _, cells in self._numbered_rows())

    def blocks(self) -> Iterator[list[tuple[str, ...]]]:
        """Yield the rows a few hundred at a time, as columns."""
        rows = map(itemgetter(1), self._numbered_rows())
        while block := list(islice(rows, BLOCK_ROWS)):
            yield list(zip(*block, strict=True))

    def line_of_row(self, row: int) -> int | None:
        """Return the line on which a row starts. Rows count from 1, after the header."""
        return next((line for line, _ in islice(self._numbered_rows(), row - 1, None)), None)

    def _warnings(
        self, inferences: Mapping[int, Inference], declared: Mapping[str, str], empty_rows: int
    ) -> Iterator[str]:
        for index, inference in inferences.items():
            if cell := inference.changed_cell:
                yield (
                    f"{self.shown_as}: column '{self.names[index]}' is loaded as a number, so '{cell}' "
                    f"becomes {read_cell(inference.kind, cell)}. "
                    "To keep it as written, make it text in column_types."
                    + (" A comma is never read as a decimal point." if "," in cell else "")
                )
        for name in (name for name in declared if name not in self.names):
            hint = did_you_mean(str(name), self.names)
            yield f"{self.shown_as}: column_types names '{name}', which is not a column.{hint}"
        header = self._header()
        for number, (written, name) in enumerate(zip(header[1], self.names, strict=True), 1):
            if written != name:
                yield f"{self.shown_as}: column {number} has no name of its own, and is loaded as '{name}'."
        first_rows = list(islice(self._numbered_rows(), BLOCK_ROWS))
        for line, warning in seed_warnings(header, first_rows, self.kinds, declared, self.delimiter):
            yield f"{self.shown_as}:{line}: {warning}"
        for line in self._lines_with_stray_quotes()[:1]:
            yield f"{self.shown_as}:{line}: Text follows a closing quote, so the quotes are dropped. {_QUOTE}"
        if empty_rows:
            line = next(line for line, cells in self._numbered_rows() if not any(cells))
            yield (
                f"{self.shown_as}:{line}: Rows of nothing but delimiters are loaded as rows of NULLs "
                f"({empty_rows} in all). Remove them if a spreadsheet left them."
            )

    def _lines_with_stray_quotes(self) -> list[int]:
        """Return the lines on which text follows a closing quote.

        Two stray quotes on different lines would swallow the rows between them, so that is refused.
        """
        if not any('"' in text for text in self._lines()):
            return []
        reader = csv.reader(self._lines(), delimiter=self.delimiter, strict=True)
        found: list[int] = []
        while True:
            line = reader.line_num + 1
            try:
                next(reader)
            except StopIteration:
                return found
            except csv.Error:
                if reader.line_num > line:
                    message = f"A double quote in this row runs on to line {reader.line_num}. {_QUOTE}"
                    raise CompileError(message, self.shown_as, line) from None
                found.append(line)

    def _header(self) -> tuple[int, list[str]]:
        for line, cells in self._records():
            if "\0" in "".join(cells):
                raise CompileError(_NOT_UTF8, self.shown_as)
            return line, cells
        raise CompileError("The seed is empty. Its first line must name the columns.", self.shown_as)

    def _numbered_rows(self) -> Iterator[tuple[int, list[str]]]:
        width = len(self.names)
        for line, cells in islice(self._records(), 1, 1 if self.is_emptied else None):
            if len(cells) == width:
                yield line, cells
            elif len(cells) > width:
                raise CompileError(
                    f"This row has {len(cells)} cells, and the header has {width}. "
                    f"Put double quotes around a value that contains {self.delimiter!r}, and {_NO_TITLE}",
                    self.shown_as,
                    line,
                )
            # In a file of one column, a blank line is how a NULL is written.
            elif width == 1 or not _is_blank(cells):
                yield line, cells + [""] * (width - len(cells))

    def _records(self) -> Iterator[tuple[int, list[str]]]:
        """Yield each record from the header on, with the line on which it starts."""
        ended = False

        def lines() -> Iterator[str]:
            nonlocal ended
            yield from self._lines()
            ended = True

        unclosed = f"A double quote in this row is never closed. {_QUOTE}"
        reader = csv.reader(lines(), delimiter=self.delimiter)
        line, started = 1, False
        try:
            for cells in reader:
                if ended:
                    raise CompileError(unclosed, self.shown_as, line)
                started = started or bool("".join(cells).strip())
                if started:
                    yield line, cells
                line = reader.line_num + 1
        except csv.Error as error:
            raise CompileError(f"This row cannot be read: {error}.", self.shown_as, line) from None

    def _lines(self) -> Iterator[str]:
        try:
            with self.path.open(encoding="utf-8-sig", newline="" if self.keeps_line_ends else None) as file:
                yield from file
        except UnicodeDecodeError:
            raise CompileError(_NOT_UTF8, self.shown_as) from None
        except OSError as error:
            raise CompileError(f"The seed cannot be read: {error.strerror}.", self.shown_as) from None


def distinct_names(names: Iterable[str]) -> tuple[str, ...]:
    """Name columns as agate does: a repeat gets `_2`, and a missing name is its position's letter."""
    found: dict[str, None] = {}
    for index, written in enumerate(names):
        name = base = written or chr(ord("a") + index % 26) * (index // 26 + 1)
        repeat = 1
        while name in found:
            repeat += 1
            name = f"{base}_{repeat}"
        found[name] = None
    return tuple(found)


def _is_blank(cells: list[str]) -> bool:
    return len(cells) <= 1 and not "".join(cells).strip()
