"""PostgreSQL's relations and columns, as templates see them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

from airflow_dbtlite.warehouses.column import Column
from airflow_dbtlite.warehouses.postgres.dialect import (
    quote_name,
)
from airflow_dbtlite.warehouses.relation import Relation

MAX_NAME_BYTES = 63


@dataclass(frozen=True, eq=False, repr=False)
class PostgresRelation(Relation):
    """A PostgreSQL relation, whose name may have at most 63 bytes."""

    _max_name_bytes: ClassVar[int | None] = MAX_NAME_BYTES


class PostgresColumn(Column):
    """A PostgreSQL column. A string type without a limit is shown without one."""

    @property
    def data_type(self) -> str:
        return self.dtype if self.is_string() and self.char_size is None else super().data_type


def sql_name(relation: Relation) -> str:
    return ".".join(
        quote_name(name) for part in ("schema", "identifier") if (name := stored_name(relation, part))
    )


def stored_name(relation: Relation, part: str) -> str:
    name: str = relation.path.get_part(part) or ""
    return name if relation.quote_policy.get_part(part) else name.lower()
