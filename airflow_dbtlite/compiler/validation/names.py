"""Checking that no two nodes share a name or a relation."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec.structs import replace

from airflow_dbtlite.compiler.builder import Builder
from airflow_dbtlite.errors import CompileError
from airflow_dbtlite.manifest.nodes import REFERABLE, Node
from airflow_dbtlite.manifest.references import last_read


def check_names(nodes: Sequence[Node], builder: Builder) -> None:
    settings = builder.settings

    def clash(node: Node, twin: Node, problem: str, fix: str) -> CompileError:
        place = f"{settings.file_of(twin)}:{twin.line}"
        return CompileError(f"{problem} in {place}. {fix}", settings.file_of(node), node.line)

    ids: dict[str, Node] = {}
    names: dict[tuple[str, str], Node] = {}
    relations: dict[str, Node] = {}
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
        if node.relation_name and node.schema and node.resource_type != "source":
            pointers = (
                [str(builder.engine.relation_of(replace(node, alias=node.pointer)))] if node.pointer else []
            )
            # Names that differ only in case are one on DuckDB, and dbt refuses them everywhere.
            for name in (node.relation_name, *pointers):
                if twin_node := relations.get(name.lower()):
                    problem = f"'{node.name}' builds {name}, and so does '{twin_node.name}'"
                    fix = "Give one another `alias` or `schema`."
                    if node.pointer or twin_node.pointer:
                        fix += " One may be a `latest_version_pointer`, which takes an `alias` too."
                    raise clash(node, twin_node, problem, fix)
                relations[name.lower()] = node
