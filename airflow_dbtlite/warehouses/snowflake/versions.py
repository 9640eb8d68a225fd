"""Telling whether a relation has changed on Snowflake, from its metadata: no table is scanned."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection
from typing import Any

from airflow_dbtlite.warehouses.snowflake.dialect import quote_name, quote_text
from airflow_dbtlite.warehouses.snowflake.relation import stored_name
from airflow_dbtlite.warehouses.versions import Described, Name, Rows, TryQuery, VersionSupport

Show = Callable[[str], list[dict[str, Any]] | None]
_WILDCARDS = r"[%\\]"
_POLICIES = """
select policy_name from table({}.information_schema.policy_references(
  ref_entity_name => {}, ref_entity_domain => '{}'))
"""
# Snowflake's catalog does not say which functions are pure. The parser knows most, and these are too.
_PURE = re.compile(
    r"(try_)?(to|as|is)_\w+|(array|object|regexp|date|time|timestamp|st|bit|bool|hll|approx|regr)_?\w*"
    r"|iff|nvl2?|div0(null)?|equal_null|get(_path)?|hash(_agg)?|sha[12]\w*|md5\w*|strtok\w*|split\w*|typeof"
)


class SnowflakeVersions(VersionSupport):
    parser = "snowflake"
    volatile_words = frozenset({"nextval", "$"})
    volatile_calls = frozenset(
        {"getdate", "systimestamp", "uuid_string", "randstr", "seq1", "seq2", "seq4", "seq8", "identifier"}
        | {
            "sample",
            "getvariable",
            "at",
            "before",
            "changes",
            "result_scan",
            "is_role_in_session",
            "sys_context",
        }
    )

    def __init__(self, try_query: TryQuery, show: Show) -> None:
        super().__init__(try_query)
        self._show = show

    def describe(self, name: Name) -> Described | None:
        if len(name) < 2:
            return None
        wanted = stored_name(name[-1])
        listing = f"like {quote_text(re.sub(_WILDCARDS, '_', wanted))} in schema {'.'.join(name[:-1])}"
        found = [row for row in self._show(f"show objects {listing}") or () if row["name"] == wanted]
        if not found:
            return None
        row, kind = found[0], found[0]["kind"].lower()
        parts = tuple(quote_name(row[key]) for key in ("database_name", "schema_name", "name"))
        full = ".".join(parts)
        columns = [(column["name"], column["type"]) for column in self._show(f"describe {kind} {full}") or ()]
        views = self._show(f"show views {listing}") if kind == "view" else None
        text = next((view["text"] for view in views or () if view["name"] == wanted), None)
        is_plain = bool(columns) and (text or (kind == "table" and row.get("is_iceberg") != "Y"))
        policies = self.try_query(_POLICIES.format(parts[0], quote_text(full), kind))
        doubt = None if is_plain and row.get("is_external") != "Y" else "is no ordinary table or view"
        return Described(
            full, f"{kind} {columns}", str(row["created_on"]), text, parts[:2], doubt, policies != []
        )

    def rows(self, table: Described) -> Rows | None:
        return self.try_query(f"select system$last_change_commit_time({quote_text(table.name)})")

    count = rows

    def traits(self, relation: Described) -> list[str]:
        kind = "view" if relation.view_sql else "table"
        grants = self._show(f"show grants on {kind} {relation.name}") or ()
        columns = self._show(f"describe {kind} {relation.name}") or ()
        policies = self.try_query(_POLICIES.format(relation.home[0], quote_text(relation.name), kind))
        return [
            *(f"grant {grant['privilege']} {grant['grantee_name']}" for grant in grants),
            *(f"column {column}" for column in columns),
            *(f"policy {policy}" for policy in policies or ()),
        ]

    def settings(self) -> Rows | None:
        shown = self._show("show parameters in session") or ()
        matters = re.compile(
            r"TIMEZONE|WEEK_\w+|TIMESTAMP_TYPE_MAPPING|\w+_INPUT_FORMAT|DEFAULT_NULL_ORDERING"
        )
        return [(row["key"], row["value"]) for row in shown if matters.fullmatch(row["key"])]

    def unsafe_calls(self, names: Collection[str], unknown: Collection[str]) -> Collection[str]:
        outside = [name for name in names if name.lower().startswith(("system$", "ai_", "current_"))]
        return [*outside, *(name for name in unknown if not _PURE.fullmatch(name.lower()))]
