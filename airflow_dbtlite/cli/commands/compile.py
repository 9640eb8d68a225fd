"""`dbtlite compile`."""

from __future__ import annotations

import json

from airflow_dbtlite.cli import inline
from airflow_dbtlite.cli.running import run
from airflow_dbtlite.cli.session import CommandSession
from airflow_dbtlite.masking import mask


def execute(session: CommandSession) -> bool:
    options, (graph, chosen) = session.options, inline.nodes_to_render(session)
    ran = run(session, lambda execution: execution.compile(graph, chosen), chosen, fail_fast=True)
    ran.require_success()
    names = {name for argument in options.select for name in argument.split()}
    for result in ran.execution.results:
        name, code = graph.nodes[result.unique_id].name, result.compiled_code
        if code is None or not (options.inline or name in names):
            continue
        data = {
            "node_name": name,
            "compiled": code,
            "is_inline": bool(options.inline),
            "output_format": options.output,
        }
        if options.output == "json":
            code = json.dumps(
                {**({} if options.inline else {"node": name}), "compiled": mask(code)}, indent=2
            )
        else:
            session.display.say(
                "Compiled inline node is:" if options.inline else f"Compiled node '{name}' is:"
            )
        session.display.write(code, "CompiledNode", data | {"unique_id": result.unique_id})
    return True
