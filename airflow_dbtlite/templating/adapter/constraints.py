"""A contract's constraints, as they are written in `create table`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

Constraint = Mapping[str, Any]


def column_constraint_sql(constraint: Constraint, parent: str | None) -> str | None:
    """Return a column constraint's SQL, or None if a needed key is missing.

    As in dbt, only a model's constraints take a name.
    """
    kind, expression = constraint["type"], constraint.get("expression") or ""
    match kind:
        case "check":
            return f"check ({expression})" if expression else None
        case "custom":
            return expression or None
        case "foreign_key":
            return _references(constraint, parent)
        case _:
            return f"{kind.replace('_', ' ')} {expression}".strip()


def model_constraint_sql(constraint: Constraint, parent: str | None) -> str | None:
    """Return a model constraint's SQL.

    That is None if a needed key is missing, and for `not_null`, which SQL has only on columns.
    """
    kind, columns = constraint["type"], ", ".join(constraint.get("columns") or ())
    sql = column_constraint_sql(constraint, parent)
    if sql is None or kind == "not_null":
        return None
    if kind == "foreign_key":
        sql = f"foreign key ({columns}) {sql}"
    elif kind in ("unique", "primary_key"):
        sql = f"{sql} ({columns})"
    return f"constraint {constraint['name']} {sql}" if constraint.get("name") else sql


def _references(constraint: Constraint, parent: str | None) -> str | None:
    if parent and constraint.get("to_columns"):
        return f"references {parent} ({', '.join(constraint['to_columns'])})"
    return f"references {constraint['expression']}" if constraint.get("expression") else None
