"""`dbtlite build`, and its parts: `run`, `test`, `seed`, `snapshot` and `source freshness`."""

from __future__ import annotations

from airflow_dbtlite.cli.running import run
from airflow_dbtlite.cli.session import CommandSession
from airflow_dbtlite.execution.artifacts import documents
from airflow_dbtlite.execution.artifacts.builder import REPORT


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
    ran.show_summary()
    return ran.verdict()
