"""The signatures of user-defined functions, and the files that overload them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from airflow_dbtlite.compiler.builder import Draft
from airflow_dbtlite.compiler.patches import Patch
from airflow_dbtlite.compiler.properties import Properties
from airflow_dbtlite.errors import did_you_mean
from airflow_dbtlite.manifest.nodes import Problem
from airflow_dbtlite.project.packages import Package
from airflow_dbtlite.project.yaml.entries import Entry, plain

UNDESCRIBED = "This function needs an entry under `functions` in a property file, with what it `returns`."


def with_signatures(
    drafts: Sequence[Draft], patches: Mapping[int, Patch], properties: Properties
) -> Iterator[Draft]:
    """Yield the drafts. A file that is an overload joins its function, and is no node of its own."""
    bodies = {(d.node.package_name, d.node.name): d for d in drafts if d.node.resource_type == "function"}
    owners: dict[tuple[str, str], str] = {}
    described = {}
    for position, patch in patches.items():
        if patch.kind == "function":
            described[position] = _described(drafts[position], patch, properties, bodies, owners)
    for position, draft in enumerate(drafts):
        node = draft.node
        if node.resource_type != "function":
            yield draft
        elif (node.package_name, node.name) not in owners:
            blank = {
                "arguments": [],
                "overloads": [],
                "returns": {"data_type": "INVALID_TYPE", "description": None},
            }
            lacking = replace(node, details=node.details | blank, problems=(Problem(UNDESCRIBED, node.line),))
            yield described.get(position) or replace(draft, node=lacking)


def _described(
    draft: Draft,
    patch: Patch,
    properties: Properties,
    bodies: Mapping[tuple[str, str], Draft],
    owners: dict[tuple[str, str], str],
) -> Draft:
    node, entry, package = draft.node, patch.item.entry, patch.item.package
    if not entry.get("returns"):
        raise entry.error(f"The function '{node.name}' needs `returns`, with a `data_type`.")
    overloads = []
    for overload in entry.children("overloads"):
        key = (node.package_name, name := overload.text("defined_in"))
        if key not in bodies or name == node.name:
            advice = did_you_mean(name, {other for _, other in bodies} - {node.name})
            raise overload.error(f"`defined_in` must name another file of functions/, not '{name}'.{advice}")
        if key in owners:
            raise overload.error(f"'{name}' is already an overload of '{owners[key]}'.", "defined_in")
        owners[key], body = node.name, bodies[key]
        overloads.append(
            {"defined_in": name, "description": overload.text("description") or None}
            | _signature(overload, package, properties)
            | {"raw_body": body.node.raw_code, "compiled_body": None}
        )
        node = replace(node, macros=tuple(dict.fromkeys((*node.macros, *body.node.macros))))
        draft = replace(
            draft,
            refs=dict.fromkeys(body.refs) | draft.refs,
            sources=dict.fromkeys(body.sources) | draft.sources,
            functions=dict.fromkeys(body.functions) | draft.functions,
        )
    details = node.details | _signature(entry, package, properties) | {"overloads": overloads}
    return replace(draft, node=replace(node, details=details))


def _signature(entry: Entry, package: Package, properties: Properties) -> dict[str, Any]:
    def typed(part: Entry) -> dict[str, Any]:
        if not part.text("data_type"):
            raise part.error("This needs a `data_type`.")
        return {
            "data_type": part.text("data_type"),
            "description": properties.description(package, part) or None,
        }

    arguments = [
        {"name": argument.name, **typed(argument), "default_value": plain(argument.get("default_value"))}
        for argument in entry.children("arguments")
    ]
    return {
        "arguments": arguments,
        "returns": typed(entry.child("returns")) if entry.get("returns") else None,
    }
