"""Telling whether a relation has changed on DuckDB, which keeps no history: by a hash of its rows."""

from __future__ import annotations

import re
from collections.abc import Collection
from functools import cached_property

from airflow_dbtlite.warehouses.duckdb.dialect import DIALECT, quote_name, quote_text
from airflow_dbtlite.warehouses.versions import Described, Name, Rows, VersionSupport

# Two values of these types may differ, and still be equal or have one hash.
_LOOSE_TYPES = re.compile(
    r"COLLATE|\[|STRUCT|MAP|UNION|INTERVAL|VARIANT|HUGEINT|UUID|BIGNUM|DECIMAL\((19|[23]\d)"
)
# Most functions that are consistent only within a query read just the time zone.
_UNSAFE = """
select distinct lower(function_name) from duckdb_functions()
where lower(function_name) in ({}) and (
  not internal
  or (stability = 'VOLATILE' and function_name <> 'error')
  or (stability = 'CONSISTENT_WITHIN_QUERY' and regexp_matches(function_name, 'current|now|_timestamp$|path'))
  or (function_type like 'table%' and function_name not in ('range', 'generate_series', 'unnest', 'repeat')
      and function_name not like 'json\\_%' escape '\\')
  or regexp_matches(lower(macro_definition), 'now|current_|random|uuid|duckdb_')
)
"""


class DuckDBVersions(VersionSupport):
    parser = "duckdb"
    volatile_words = frozenset(
        {"user", "current_catalog", '"current_date"', '"current_time"', '"current_timestamp"'}
    )
    volatile_calls = frozenset(
        {"age", "today", "getenv", "getvariable", "current_setting", "glob"}
        | {"enum_first", "enum_last", "enum_range", "enum_range_boundary"}
    )
    unchecked_materializations = frozenset({"external"})

    def describe(self, name: Name) -> Described | None:
        if len(name) < 2:
            return None
        database, schema, table = ["current_database()", *(quote_text(DIALECT.folded(p)) for p in name)][-3:]
        place = f"lower(database_name) = lower({database}) and lower(schema_name) = lower({schema})"
        sql = " union all ".join(
            f"select database_name, schema_name, {kind}_name, sql, '{kind}' from duckdb_{kind}s()"
            f" where {place} and lower({kind}_name) = lower({table})"
            for kind in ("table", "view")
        )
        for *parts, text, kind in self.try_query(sql) or ():
            full = tuple(map(quote_name, parts))
            return Described(".".join(full), text, view_sql=text if kind == "view" else None, home=full[:2])
        return None

    def rows(self, table: Described) -> Rows | None:
        is_loose = _LOOSE_TYPES.search(table.shape) or self._has_collation
        row = "encode(cast(dbtlite_row as varchar))" if is_loose else "dbtlite_row"
        return self.try_query(f"select count(*), sum(hash(hash({row}))) from {table.name} dbtlite_row")

    @cached_property
    def _has_collation(self) -> bool:
        """A hash follows the default collation, under which 'a' may equal 'A'."""
        return self.try_query("select current_setting('default_collation')") != [("",)]

    def traits(self, relation: Described) -> list[str]:
        def is_it(column: str) -> str:
            parts = (
                f"""'"' || replace({part}, '"', '""') || '"'"""
                for part in ("database_name", "schema_name", column)
            )
            return f"concat_ws('.', {', '.join(parts)}) = {quote_text(relation.name)}"

        sql = f"""
            select 'index ' || index_name from duckdb_indexes() where {is_it("table_name")}
            union all select 'comment ' || md5(comment) from duckdb_tables() where {is_it("table_name")}
            union all select 'comment ' || md5(comment) from duckdb_views() where {is_it("view_name")}
            union all select 'comment ' || column_name || md5(comment) from duckdb_columns()
            where {is_it("table_name")}"""
        return [line for (line,) in self.try_query(sql) or () if line]

    def settings(self) -> Rows | None:
        names = "'TimeZone', 'Calendar', 'integer_division'"
        names += ", 'default_collation', 'default_order', 'default_null_order'"
        return self.try_query(
            f"select version(), value from duckdb_settings() where name in ({names}) order by name"
        )

    def unsafe_calls(self, names: Collection[str], unknown: Collection[str]) -> Collection[str]:
        found = self.try_query(_UNSAFE.format(", ".join(quote_text(name.lower()) for name in names)))
        return names if found is None else [name for (name,) in found]

    def can_check_before_commit(self, before: Described | None) -> bool:
        return True
