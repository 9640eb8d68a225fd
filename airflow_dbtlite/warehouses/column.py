"""A column, as `api.Column` and `adapter.get_columns_in_relation` give it to templates."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any, ClassVar, Self

from airflow_dbtlite.errors import CompileError

_UNBOUNDED_SIZE = 256  # what dbt reports for a string type that has no limit


@dataclass
class Column:
    """dbt's `Column`: a name and a data type. Each warehouse may subclass it."""

    column: str
    dtype: str
    char_size: int | None = None
    numeric_precision: Any = None
    numeric_scale: Any = None

    TYPE_LABELS: ClassVar[dict[str, str]] = {"STRING": "TEXT"}
    _QUOTE: ClassVar[str] = '"'
    _STRINGS: ClassVar[frozenset[str]] = frozenset({"text", "character varying", "character", "varchar"})
    _DECIMALS: ClassVar[frozenset[str]] = frozenset({"numeric", "decimal"})
    _FLOATS: ClassVar[frozenset[str]] = frozenset(
        {"real", "float4", "float", "double precision", "float8", "double"}
    )
    _INTEGERS: ClassVar[frozenset[str]] = frozenset(
        {"smallint", "integer", "bigint", "int2", "int4", "int8"}
        | {"smallserial", "serial", "bigserial", "serial2", "serial4", "serial8"}
    )

    @classmethod
    def translate_type(cls, dtype: str) -> str:
        return cls.TYPE_LABELS.get(dtype.upper(), dtype)

    @classmethod
    def create(cls, name: str, label_or_dtype: str) -> Self:
        return cls(name, cls.translate_type(label_or_dtype))

    @classmethod
    def from_description(cls, name: str, raw_data_type: str) -> Self:
        """Read a type such as `varchar(5)` or `numeric(10,2)`."""
        match = re.match(r"([^(]+)(?:\(\s*(\d+)\s*(?:,\s*(\d+)\s*)?\)|$)", raw_data_type)
        if match is None:
            raise CompileError(f"The type '{raw_data_type}' of column '{name}' cannot be read.")
        dtype, size, scale = match.groups()
        if scale is not None:
            return cls(name, dtype, None, int(size), int(scale))
        return cls(name, dtype, None if size is None else int(size))

    @classmethod
    def string_type(cls, size: int) -> str:
        return f"character varying({size})"

    @classmethod
    def numeric_type(cls, dtype: str, precision: Any, scale: Any) -> str:
        return dtype if precision is None or scale is None else f"{dtype}({precision},{scale})"

    @property
    def name(self) -> str:
        return self.column

    @property
    def quoted(self) -> str:
        return self._QUOTE + self.column.replace(self._QUOTE, self._QUOTE * 2) + self._QUOTE

    @property
    def data_type(self) -> str:
        if self.is_string():
            return self.string_type(self.string_size())
        if self.is_numeric():
            return self.numeric_type(self.dtype, self.numeric_precision, self.numeric_scale)
        return self.dtype

    @property
    def expanded_data_type(self) -> str:
        return self.data_type

    def is_string(self) -> bool:
        return self.dtype.lower() in self._STRINGS

    def is_numeric(self) -> bool:
        return self.dtype.lower() in self._DECIMALS

    def is_float(self) -> bool:
        return self.dtype.lower() in self._FLOATS

    def is_integer(self) -> bool:
        return self.dtype.lower() in self._INTEGERS

    def is_number(self) -> bool:
        return self.is_integer() or self.is_numeric() or self.is_float()

    def string_size(self) -> int:
        if not self.is_string():
            raise CompileError(f"string_size() needs a string column, and '{self.name}' is {self.dtype}.")
        return _UNBOUNDED_SIZE if self.dtype == "text" or self.char_size is None else int(self.char_size)

    def can_expand_to(self, other_column: Column) -> bool:
        return (
            self.is_string() and other_column.is_string() and other_column.string_size() > self.string_size()
        )

    def literal(self, value: Any) -> str:
        return f"{value}::{self.data_type}"

    def flatten(self) -> list[Self]:
        """Return the leaves of a nested column, under dotted names; any other column is its own leaf."""
        return [self]
