"""`dbtlite clone`."""

from __future__ import annotations

from airflow_dbtlite.cli.running import run
from airflow_dbtlite.cli.session import CommandSession


def execute(session: CommandSession) -> bool:
    chosen = {key for key in session.choose() if not session.graph.nodes[key].is_ephemeral}
    ran = run(
        session, lambda execution: execution.clone(chosen), chosen, fail_fast=bool(session.options.fail_fast)
    )
    ran.show_summary()
    return ran.verdict()
