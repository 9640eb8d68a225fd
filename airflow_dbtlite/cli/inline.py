"""The query that `--inline` gives, as a node."""

from __future__ import annotations

from collections.abc import Collection

from msgspec.structs import replace

from airflow_dbtlite.cli.session import CommandSession
from airflow_dbtlite.compiler.config import DEFAULTS
from airflow_dbtlite.errors import CompileError
from airflow_dbtlite.manifest.graph import Graph
from airflow_dbtlite.manifest.nodes import Node
from airflow_dbtlite.templating.context.parsing import ParseContext
from airflow_dbtlite.templating.context.running import Run
from airflow_dbtlite.warehouses.registry import warehouse_class

NAME = "inline_query"


def nodes_to_render(session: CommandSession) -> tuple[Graph, Collection[str]]:
    """Return the inline query alone, or else the selection."""
    options, manifest = session.options, session.manifest
    if not (text := options.inline or options.inline_direct):
        return session.graph, session.choose()
    if options.select or options.selector:
        raise CompileError("--inline stands in place of a selection. Give one or the other.")
    project = manifest.settings.name
    # As for a hook, its refs need not be its parents.
    node = Node(
        unique_id=f"sql_operation.{project}.{NAME}",
        resource_type="operation",
        package_name=project,
        name=NAME,
        fqn=(project, NAME),
        path=NAME,
        original_file_path="--inline",
        database=manifest.target.database,
        schema=manifest.target.schema,
        alias=NAME,
        raw_code=text if options.inline else f"{{{{ {text!a} }}}}",
        config=DEFAULTS["operation"],
    )
    run = Run(manifest, warehouse_class(manifest.target.type), session.invocation, parsing=True)
    context = ParseContext(run.engine, node, project)
    context.render(node.raw_code, node.original_file_path)
    configs = {key: value for values, _ in context.configs for key, value in values.items()}
    return Graph({node.unique_id: replace(node, config=node.config | configs)}), [node.unique_id]
