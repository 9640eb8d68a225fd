"""`dbtlite run-operation`."""

from __future__ import annotations

import logging

from airflow_dbtlite.cli.running import run
from airflow_dbtlite.cli.session import CommandSession

log = logging.getLogger(__name__)


def execute(session: CommandSession) -> bool:
    options = session.options
    if session.unfinished is not None and not session.unfinished:
        log.warning("Nothing to retry: the operation succeeded.")
        return True
    ran = run(session, lambda execution: execution.run_operation(options.macro or "", options.args))
    ran.show_summary()
    return ran.verdict()
