"""Splicing ephemeral models into a query as common table expressions."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import dropwhile

from airflow_dbtlite.warehouses.dialect import Dialect


def with_ctes(sql: str, ctes: Mapping[str, str], dialect: Dialect) -> str:
    """Put the CTEs first in the query's own `with` clause, or give it one."""
    if not ctes:
        return sql
    # A body ends on its own line, since its last line may be a comment.
    clause = ", ".join(f"{name} as (\n{body}\n)" for name, body in ctes.items())
    first = next(dialect.tokens(sql), None)
    words = dropwhile(lambda token: token[0] == "(", dialect.tokens(sql))
    keyword = next(words, None)
    if first is None or keyword is None or keyword[0].lower() != "with":
        return f"with {clause} {sql}"
    if first[0] == "(":  # brackets alone do not allow a second clause
        return f"with {clause} select * from (\n{sql}\n) as __dbt__query"
    if (following := next(words, None)) and following[0].lower() == "recursive":
        keyword = following
    return f"{sql[: keyword.end()]} {clause},{sql[keyword.end() :]}"
