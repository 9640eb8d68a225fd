"""Snowflake's relations and columns, as templates see them."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from datetime import datetime
from typing import ClassVar, Self

from airflow_dbtlite.warehouses.column import Column
from airflow_dbtlite.warehouses.relation import Path, Policy, Relation, RelationType
from airflow_dbtlite.warehouses.snowflake.adapter import UNBOUNDED_SIZE

_UNQUOTED = Policy(False, False, False)
_BUILT_TYPES = frozenset({"table", "view", "dynamic_table"})


def stored_name(name: str, quoted: bool = False) -> str:
    """Return a name as Snowflake keeps it. One that we do not quote may bring quotes of its own."""
    if quoted:
        return name
    return name[1:-1].replace('""', '"') if re.fullmatch(r'".+"', name, re.DOTALL) else name.upper()


@dataclass(frozen=True, eq=False, repr=False)
class SnowflakeRelation(Relation):
    """A Snowflake relation, which is unquoted by default and may be a dynamic or Iceberg table."""

    quote_policy: Policy = _UNQUOTED
    require_alias: bool = False
    table_format: str = "DEFAULT"

    DynamicTable: ClassVar[str] = RelationType.DynamicTable.value
    renameable_relations: ClassVar[frozenset[str]] = _BUILT_TYPES
    replaceable_relations: ClassVar[frozenset[str]] = _BUILT_TYPES

    @property
    def is_dynamic_table(self) -> bool:
        return self.type == RelationType.DynamicTable

    @property
    def is_materialized_view(self) -> bool:
        return self.is_dynamic_table

    @property
    def is_iceberg_format(self) -> bool:
        return self.table_format.upper() == "ICEBERG"

    def needs_to_drop(self, old_relation: SnowflakeRelation | None) -> bool:
        """Tell whether `create or replace table` cannot put this in the old relation's place."""
        old = old_relation
        return old is not None and (not old.is_table or old.is_iceberg_format != self.is_iceberg_format)

    def as_case_sensitive(self) -> Self:
        return replace(self, path=stored_path(self))

    def _time_literal(self, moment: datetime) -> str:
        return f"to_timestamp_tz('{moment}')"


def stored_path(relation: Relation) -> Path:
    quoted = relation.quote_policy.get_part
    parts = relation.path.to_dict().items()
    return Path(**{part: stored_name(name, quoted(part)) for part, name in parts if name})


@dataclass
class SnowflakeColumn(Column):
    """A Snowflake column, which may have a collation."""

    collation: str | None = None

    # Snowflake's integers are all NUMBER(38,0).
    _INTEGERS: ClassVar[frozenset[str]] = frozenset()
    _DECIMALS: ClassVar[frozenset[str]] = frozenset(
        {"number", "numeric", "decimal", "int", "integer", "bigint", "smallint", "tinyint", "byteint"}
    )

    @classmethod
    def from_description(cls, name: str, raw_data_type: str) -> Self:
        if re.match(r"(vector|array|object|map)\s*\(", raw_data_type, re.IGNORECASE):
            return cls(name, raw_data_type)
        if collated := re.fullmatch(r"(.+?)\s+collate\s+'(.*)'\s*", raw_data_type, re.IGNORECASE):
            return replace(super().from_description(name, collated[1]), collation=collated[2])
        return super().from_description(name, raw_data_type)

    @property
    def expanded_data_type(self) -> str:
        return f"{self.data_type} collate '{self.collation}'" if self.collation else self.data_type

    def is_array(self) -> bool:
        return self.dtype.lower().startswith("array")

    def is_object(self) -> bool:
        return self.dtype.lower().startswith("object")

    def is_map(self) -> bool:
        return self.dtype.lower().startswith("map")

    def string_size(self) -> int:
        size = super().string_size()
        return UNBOUNDED_SIZE if self.dtype == "text" or self.char_size is None else size
