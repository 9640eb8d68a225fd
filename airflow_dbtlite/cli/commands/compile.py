"""`dbtlite compile`."""

from __future__ import annotations

import logging

from airflow_dbtlite.cli.running import run
from airflow_dbtlite.cli.session import CommandSession
from airflow_dbtlite.errors import CompileError
from airflow_dbtlite.execution.artifacts import documents

log = logging.getLogger(__name__)


def execute(session: CommandSession) -> bool:
    graph, chosen = session.graph, session.choose()
    ran = run(session, lambda execution: execution.compile(graph, chosen), chosen, fail_fast=True)
    results = ran.execution.results
    for failure in (result for result in results if result.failed):
        raise CompileError(failure.message or f"{failure.unique_id} cannot be compiled.")
    names = {name for argument in session.options.select for name in argument.split()}
    for result in results:
        name, code = graph.nodes[result.unique_id].name, result.compiled_code
        if name not in names or code is None:
            continue
        if session.options.output == "json":
            session.display.write(documents.encode({"node": name, "compiled": code}).decode())
        else:
            log.info("Compiled node '%s' is:", name)
            session.display.write(code)
    return ran.verdict()
