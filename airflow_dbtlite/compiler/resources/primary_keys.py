"""A model's `primary_key`, as dbt infers it from constraints and tests."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from msgspec.structs import replace

from airflow_dbtlite.manifest.nodes import GenericTest, Node


def with_primary_keys(nodes: Sequence[Node]) -> list[Node]:
    tests: dict[str | None, list[GenericTest]] = defaultdict(list)
    for node in nodes:
        if node.generic_test:
            tests[node.attached_node].append(node.generic_test)
    return [
        replace(node, details=node.details | {"primary_key": sorted(_key(node, tests[node.unique_id]))})
        if node.resource_type == "model"
        else node
        for node in nodes
    ]


def _key(model: Node, tests: Sequence[GenericTest]) -> set[str]:
    for constraint in model.details.get("constraints", ()):
        if constraint.get("type") == "primary_key":
            return set(map(str, constraint["columns"]))
    for name, column in model.columns.items():
        if any(constraint.get("type") == "primary_key" for constraint in column["constraints"]):
            return {name}
    unique = _columns(tests, "unique") | _columns(tests, "unique_combination_of_columns")
    return unique & _columns(tests, "not_null") or unique


def _columns(tests: Sequence[GenericTest], name: str) -> set[str]:
    named = (test.kwargs for test in tests if test.name == name)
    listed = (kwargs.get("combination_of_columns") or [kwargs.get("column_name")] for kwargs in named)
    return {
        column
        for columns in listed
        if isinstance(columns, list)
        for column in columns
        if isinstance(column, str)
    }
