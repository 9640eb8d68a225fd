"""`dbtlite build`, and its parts: `run`, `test`, `seed`, `snapshot` and `source freshness`."""

from __future__ import annotations

from functools import partial
from typing import Any

from airflow_dbtlite.cli.running import Ran, run
from airflow_dbtlite.cli.session import CommandSession
from airflow_dbtlite.execution.artifacts import documents
from airflow_dbtlite.execution.artifacts.builder import REPORT
from airflow_dbtlite.templating.context.running import RunContext

SHOWN_ROWS = 10


def execute(session: CommandSession) -> bool:
    options, graph, chosen = session.options, session.graph, session.choose()
    ran = run(
        session,
        lambda execution: execution.run(graph, chosen) if chosen else None,
        {key for key in chosen if not graph.nodes[key].is_ephemeral},
        fail_fast=bool(options.fail_fast),
    )
    if options.write_json:
        title = f"dbtlite {'source freshness' if options.which == 'freshness' else options.which}"
        page = session.artifacts.report_html(title, ran.execution.results, ran.execution.waits)
        documents.write_file(session.target_dir / REPORT, page)
    if options.show and not ran.execution.interrupted:
        _show_seeds(ran)
    ran.show_summary()
    return ran.verdict()


def _show_seeds(ran: Ran) -> None:
    from airflow_dbtlite.cli.output.tables import as_text

    session = ran.session
    for result in ran.execution.results:
        if result.status == "success" and result.unique_id.startswith("seed."):
            seed = session.manifest.node(result.unique_id)
            query = f"select * from {seed.relation_name} limit {SHOWN_ROWS}"
            table = ran.execution.with_context(partial(_rows, query))
            session.display.write(f"Sample of table: {seed.schema}.{seed.alias}\n{as_text(table)}")


def _rows(query: str, context: RunContext) -> Any:
    return context.adapter.execute(query, fetch=True)[1]
