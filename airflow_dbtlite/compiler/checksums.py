"""The checksums by which dbt, given our manifest as state, tells that a contract or a unit test is the same.

dbt takes them over the printed form of its own objects, so that form is spelt out here.
"""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Mapping
from typing import Any

from airflow_dbtlite.manifest.nodes import Node

_CONSTRAINT = ("name", "expression", "warn_unenforced", "warn_unsupported", "to", "to_columns")


class _Printed(str):
    def __repr__(self) -> str:
        return str(self)


def _object(kind: str, **members: Any) -> _Printed:
    return _Printed(f"{kind}({', '.join(f'{name}={value!r}' for name, value in members.items())})")


def _constraints(listed: Iterable[Mapping[str, Any]], level: str, *more: str) -> str:
    def one(given: Mapping[str, Any]) -> _Printed:
        kind = _Printed(f"<ConstraintType.{given['type']}: '{given['type']}'>")
        return _object(
            f"{level}LevelConstraint", type=kind, **{key: given[key] for key in (*_CONSTRAINT, *more)}
        )

    return str(list(map(one, listed)))


def of_contract(node: Node) -> str:
    text = "".join(
        f"|{name}{column['data_type']}{_constraints(column['constraints'], 'Column')}"
        for name, column in sorted(node.columns.items())
    )
    if node.materialized in ("table", "incremental"):
        text += f"{node.materialized}{_constraints(node.details.get('constraints', ()), 'Model', 'columns')}"
    return hashlib.sha256(text.encode()).hexdigest()


def of_unit_test(details: Mapping[str, Any]) -> str:
    """`details` must hold its values as YAML gives them, with dates as dates."""

    def fixture(kind: str, given: Mapping[str, Any]) -> _Printed:
        name = {"dict": "Dict"}.get(given["format"], given["format"].upper())
        form = _Printed(f"<UnitTestFormat.{name}: '{given['format']}'>")
        return _object(
            f"UnitTest{kind}Fixture", **{**given, "rows": _whole_row_first(given["rows"]), "format": form}
        )

    rule, overrides = details["versions"], details["overrides"]
    parts = (
        details["model"],
        _object("UnitTestNodeVersions", include=rule.get("include"), exclude=rule.get("exclude"))
        if rule
        else None,
        [fixture("Input", given) for given in details["given"]],
        fixture("Output", details["expect"]),
        _object("UnitTestOverrides", **overrides) if overrides else None,
        *(_whole_row_first(given["rows"]) for given in details["given"] if given["fixture"]),
    )
    return hashlib.sha256("-".join(map(str, parts)).encode()).hexdigest()


def _whole_row_first(rows: Any) -> Any:
    if not isinstance(rows, list) or not rows:
        return rows
    first = next((n for n, row in enumerate(rows) if None not in row.values()), 0)
    return [rows[first if n == 0 else 0 if n == first else n] for n in range(len(rows))]
