"""Which type dbt gives a column of a seed, and the text that loads each cell as that type."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from datetime import date, datetime, tzinfo
from decimal import Decimal, InvalidOperation
from functools import lru_cache
from typing import Any, Literal

Kind = Literal["integer", "bigint", "huge", "float", "date", "timestamp", "boolean", "text"]
NUMBERS = ("integer", "bigint", "huge", "float")

_NULLS = frozenset({"", "null"})
_CURRENCIES = "$£€¥¢₩₪₫₱₦₡₭₮₤฿៛﷼؋ƒ"
_MAX_EXACT_DIGITS = 38
_MAX_FLOAT_DIGITS = 308
_SMALL_INTEGER = r"-?(?:0|[1-9][0-9]{0,8})"
_DECORATED = re.compile(rf"^[-+]?0\d|^\+\d{{7}}|^\d+[eE]\d+$|[%,{_CURRENCIES}]")
_GROUPED = re.compile(r"\D*[1-9]\d{0,2}(?:,\d\d\d?)*,\d{3}(?:\.\d*)?\D*")  # 1,234.5, or India's 1,23,456
_DATE = re.compile(r"(\d{4})-(\d\d?)-(\d\d?)")
_TIMESTAMP = re.compile(rf"{_DATE.pattern}\s+(\d\d?):(\d\d?):(\d\d?)")
_ISO_TIMESTAMP = re.compile(r"\d{4}[-\dW]+T\d\S*")
# The usual spellings. They cannot change a column's inferred kind, and load as they are written.
_USUAL = {
    "integer": _SMALL_INTEGER,
    "float": rf"{_SMALL_INTEGER}(?:\.[0-9]+)?",
    "date": r"\d{4}-\d\d-\d\d",
    "timestamp": r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d",
    "boolean": "true|false",
}
_USUAL_LINES = {kind: re.compile(rf"(?:(?:{usual})?\n)*+", re.ASCII) for kind, usual in _USUAL.items()}


def _all_usual(kind: Kind, cells: Sequence[str]) -> bool:
    """Tell whether each cell is usual or empty. One match for them all is many times faster."""
    lines, usual = "\n".join(cells) + "\n", _USUAL_LINES.get(kind)
    return bool(usual and lines.count("\n") == len(cells) and usual.fullmatch(lines))


def is_null(cell: str) -> bool:
    return cell.strip().lower() in _NULLS


def _number(text: str) -> Decimal:
    digits = text.strip("%")
    negative = digits.startswith("-")
    try:
        value = Decimal(digits.removeprefix("-").strip(_CURRENCIES).replace(",", ""))
    except InvalidOperation:
        raise ValueError(text) from None
    limit = _MAX_FLOAT_DIGITS if "e" in text.lower() or "." in text else _MAX_EXACT_DIGITS
    # Python reads 12_34 as a number, which no author of a CSV file means.
    if "_" in text or value.is_snan() or value.adjusted() >= limit:
        raise ValueError(text)
    return value.copy_negate() if negative else value


def _fields(pattern: re.Pattern[str], text: str) -> list[Any]:
    if match := pattern.fullmatch(text):
        return [int(field) for field in match.groups()]
    raise ValueError(text)


@lru_cache(maxsize=4096)
def _date(text: str) -> date:
    return date(*_fields(_DATE, text))


def _timestamp(text: str) -> datetime:
    return datetime(*_fields(_TIMESTAMP, text))


def _iso_timestamp(text: str) -> datetime:
    if not _ISO_TIMESTAMP.fullmatch(text):
        raise ValueError(text)
    return datetime.fromisoformat(text)


def _boolean(text: str) -> bool:
    return bool(("false", "true").index(text.replace(",", "").lower()))


_READERS: dict[Callable[[str], Any], Kind] = {
    _number: "integer",
    _date: "date",
    _timestamp: "timestamp",
    _iso_timestamp: "timestamp",
    _boolean: "boolean",
}


def has_decimal_comma(number: str) -> bool:
    """Tell whether a comma stands where it cannot be grouping thousands."""
    return "," in number and not _GROUPED.fullmatch(number)


class Inference:
    """Narrows down one column's type as it sees the cells. Every cell must read the same way."""

    def __init__(self) -> None:
        self._readers = list(_READERS)
        self._least = self._greatest = Decimal(0)
        self._has_fraction = self._has_finite = self._has_infinite = False
        self._decorated: str | None = None
        self.has_commas = False

    def see(self, cells: Sequence[str]) -> None:
        if not self._readers or self._cannot_change_kind(cells):
            return
        for cell in dict.fromkeys(cells):
            if not is_null(cell):
                self._readers = [reader for reader in self._readers if self._accepts(reader, cell.strip())]

    def _cannot_change_kind(self, cells: Sequence[str]) -> bool:
        if self._has_finite and self._readers == [_number]:
            return _all_usual("float" if self._has_fraction else "integer", cells)
        if self._readers not in ([_date], [_timestamp]) or not _all_usual(self.kind, cells):
            return False
        try:
            return all(map(datetime.fromisoformat, filter(None, set(cells))))
        except ValueError:  # such as the 30th of February
            return False

    @property
    def kind(self) -> Kind:
        if not self._readers or (self._has_infinite and not self._has_finite):
            return "text"
        if self._readers[0] is not _number:
            return _READERS[self._readers[0]]
        if self._has_fraction or self._has_infinite or max(-self._least, self._greatest) >= 10**38:
            return "float"
        if self._fits(bits=32):
            return "integer"
        return "bigint" if self._fits(bits=64) else "huge"

    @property
    def changed_cell(self) -> str | None:
        """The first cell that loses something by becoming a number, such as 007, 5% or a phone number."""
        return None if self.kind == "text" else self._decorated

    def _fits(self, bits: int) -> bool:
        return bool(-(2 ** (bits - 1)) <= self._least and self._greatest < 2 ** (bits - 1))

    def _accepts(self, reader: Callable[[str], Any], text: str) -> bool:
        try:
            value = reader(text)
        except ValueError:
            return False
        if isinstance(value, Decimal):
            self._see_number(value, text)
        return True

    def _see_number(self, value: Decimal, text: str) -> None:
        if not value.is_finite():
            self._has_infinite = True
            return
        self._has_finite = True
        self.has_commas = self.has_commas or "," in text
        self._has_fraction = self._has_fraction or value != value.to_integral_value()
        self._least, self._greatest = min(self._least, value), max(self._greatest, value)
        if self._decorated is None and _DECORATED.search(text):
            self._decorated = text


def read_cell(kind: Kind, cell: str) -> Any:
    """Return the value of a cell in a column of this kind."""
    if is_null(cell):
        return None
    text = cell.strip()
    match kind:
        case "text":
            return cell
        case "date":
            return _date(text)
        case "timestamp":
            return _iso_timestamp(text) if "T" in text else _timestamp(text)
        case "boolean":
            return _boolean(text)
        case _:
            return _number(text)


def cell_texts(kind: Kind, cells: Sequence[str], zone: tzinfo | None) -> Sequence[str | None]:
    """Return a column's cells as any warehouse reads them. Times with an offset move to `zone`, if given."""
    if kind == "text":
        has_nulls = not _NULLS.isdisjoint(map(str.lower, map(str.strip, cells)))
        return [None if is_null(cell) else cell for cell in cells] if has_nulls else cells
    if _all_usual(kind, cells):
        return [cell or None for cell in cells] if "" in cells else cells
    texts = {cell: _cell_text(kind, cell, zone) for cell in set(cells)}
    return [texts[cell] for cell in cells]


def _cell_text(kind: Kind, cell: str, zone: tzinfo | None) -> str | None:
    value = read_cell(kind, cell)
    if value is None:
        return None
    if kind in ("integer", "bigint", "huge"):
        return str(int(value))
    if kind == "timestamp" and zone and value.tzinfo:
        value = value.astimezone(zone)
    return str(value).lower() if kind == "boolean" else str(value)
