"""Checking that no two nodes share a name or a relation."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from msgspec.structs import replace

from airflow_dbtlite.compiler.builder import Builder
from airflow_dbtlite.errors import CompileError
from airflow_dbtlite.manifest.nodes import REFERABLE, Node, Problem
from airflow_dbtlite.manifest.references import last_read


def check_names(nodes: Sequence[Node], builder: Builder) -> list[Node]:
    """Return the nodes. As in dbt, a pointer that clashes, or names that differ in case, fail only those."""
    settings = builder.settings

    def clash(node: Node, twin: Node, problem: str, fix: str) -> CompileError:
        place = f"{settings.file_of(twin)}:{twin.line}"
        return CompileError(f"{problem} in {place}. {fix}", settings.file_of(node), node.line)

    ids: dict[str, Node] = {}
    names: dict[tuple[str, str], Node] = {}
    relations: dict[str, list[Node]] = defaultdict(list)
    for node in nodes:
        twin = ids.setdefault(node.unique_id, node)
        if twin is node and node.resource_type in REFERABLE:  # these share the names that ref() looks up
            twin = names.setdefault((node.package_name, node.name), node)
        if twin is not node and (twin.unique_id == node.unique_id or None in (node.version, twin.version)):
            problem = f"The {node.resource_type} '{node.name}' has the name of the {twin.resource_type}"
            if twin.unique_id == node.unique_id or settings.flags.get(
                "require_unique_project_resource_names"
            ):
                raise clash(node, twin, problem, "Remove one." if node.generic_test else "Rename one.")
            fix = f"ref('{node.name}') gives the {last_read([twin, node]).resource_type}. Rename one."
            builder.note(clash(node, twin, problem, fix))
        if node.relation_name and node.has_rows and node.schema and node.resource_type != "source":
            alike = relations[node.relation_name.lower()]
            for other in (other for other in alike if other.relation_name == node.relation_name):
                problem = f"'{node.name}' builds {node.relation_name}, and so does '{other.name}'"
                raise clash(node, other, problem, "Give one another `alias` or `schema`.")
            alike.append(node)
    return [_with_clashes(node, relations, builder) for node in nodes]


def _with_clashes(node: Node, relations: dict[str, list[Node]], builder: Builder) -> Node:
    faults = []
    alike = relations.get((node.relation_name or "").lower(), []) if node.has_rows else []
    # Such names are one on DuckDB, and dbt takes one for the other everywhere.
    if len(alike) > 1 and node.resource_type != "source" and not node.is_foreign:
        names = " and ".join(str(other.relation_name) for other in alike)
        faults.append(f"{names} differ only in case. Give one another `alias` or `schema`.")
    if node.pointer:
        name = str(builder.engine.relation_of(replace(node, alias=node.pointer)))
        if other := next(iter(relations[name.lower()]), None):
            faults.append(
                f"'{other.name}' builds {name}. Give this model's `latest_version_pointer` an `alias`."
            )
        else:
            relations[name.lower()].append(node)
    for fault in faults:
        builder.note(CompileError(fault, builder.settings.file_of(node), node.line))
    clashes = (Problem(fault, node.line, is_clash=True) for fault in faults)
    return replace(node, problems=(*node.problems, *clashes)) if faults else node
