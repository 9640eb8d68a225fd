"""`dbtlite show`."""

from __future__ import annotations

import json
from typing import Any

from airflow_dbtlite.cli import inline
from airflow_dbtlite.cli.output.tables import as_records, as_text
from airflow_dbtlite.cli.running import run
from airflow_dbtlite.cli.session import CommandSession
from airflow_dbtlite.errors import CompileError
from airflow_dbtlite.execution.nodes.previews import Previews
from airflow_dbtlite.manifest.nodes import Node


def execute(session: CommandSession) -> bool:
    options = session.options
    if not (options.select or options.selector or options.inline or options.inline_direct):
        raise CompileError("Say what to show, with --select or --inline.")
    graph, chosen = inline.nodes_to_render(session)
    # A model's tests come with it, and are shown only if they are all that is selected, or are named.
    names = {name for argument in options.select for name in argument.split()}
    shown = [
        key for key in chosen if graph.nodes[key].resource_type != "test" or graph.nodes[key].name in names
    ]
    shown = shown or list(chosen)
    previews = Previews(None if options.limit is None or options.limit < 0 else options.limit)
    ran = run(session, lambda execution: execution.compile(graph, shown, previews), shown, fail_fast=True)
    ran.require_success()
    for key, table in sorted(previews.tables.items()):
        _print(session, graph.nodes[key], table)
    return True


def _print(session: CommandSession, node: Node, table: Any) -> None:
    options, is_inline = session.options, node.name == inline.NAME
    name = node.name if node.version is None else f"{node.name}.v{node.version}"
    if options.output == "json":
        rows = as_records(table)
        preview, text = (
            json.dumps(rows),
            json.dumps({**({} if is_inline else {"node": name}), "show": rows}, indent=2),
        )
    else:
        preview = text = as_text(table)
        session.display.say("Previewing inline node:" if is_inline else f"Previewing node '{name}':")
    data = {"node_name": name, "preview": preview, "is_inline": is_inline, "output_format": options.output}
    session.display.write(text, "ShowNode", data | {"unique_id": node.unique_id})
