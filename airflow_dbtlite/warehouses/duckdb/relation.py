"""DuckDB's relations and columns, as templates see them."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import ClassVar, Self

from airflow_dbtlite.warehouses.column import Column
from airflow_dbtlite.warehouses.duckdb.dialect import DIALECT
from airflow_dbtlite.warehouses.relation import Relation


@dataclass(frozen=True, eq=False, repr=False)
class DuckDBRelation(Relation):
    """A DuckDB relation, whose subqueries need no alias."""

    require_alias: bool = False
    external: str | None = None  # the SQL that reads a source's files

    def render(self) -> str:
        return self.external or super().render()


class DuckDBColumn(Column):
    """A DuckDB column, which may be a struct of further columns."""

    _INTEGERS: ClassVar[frozenset[str]] = frozenset(
        {f"{sign}{size}" for sign in ("", "u") for size in ("tinyint", "smallint", "integer", "bigint")}
        | {"hugeint", "uhugeint", "int", "int1", "int2", "int4", "int8", "short", "long", "signed"}
    )

    def is_struct(self) -> bool:
        return self.dtype.lower().startswith("struct(") and self.dtype.endswith(")")

    @property
    def fields(self) -> list[Self]:
        return list(self._fields()) if self.is_struct() else []

    def flatten(self) -> list[Self]:
        leaves = [leaf for field in self.fields for leaf in field.flatten()]
        return [replace(leaf, column=f"{self.name}.{leaf.name}") for leaf in leaves] or [self]

    def _fields(self) -> Iterator[Self]:
        members = self.dtype[len("struct(") : -1] + ","
        start = depth = 0
        for token in DIALECT.tokens(members):
            depth += {"(": 1, ")": -1}.get(token[0], 0)
            if token[0] == "," and depth == 0:
                if field := re.match(r'\s*(?:"((?:[^"]|"")*)"|(\S+)) (.+)', members[start : token.start()]):
                    yield self.__class__(field[2] or field[1].replace('""', '"'), field[3])
                start = token.end()
