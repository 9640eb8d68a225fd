"""`dbtlite run-operation`."""

from __future__ import annotations

import logging

from airflow_dbtlite.cli.running import run
from airflow_dbtlite.cli.session import CommandSession
from airflow_dbtlite.cli.state import folder_at
from airflow_dbtlite.errors import CompileError
from airflow_dbtlite.execution.artifacts import documents
from airflow_dbtlite.execution.artifacts.builder import RUN_RESULTS

log = logging.getLogger(__name__)


def execute(session: CommandSession) -> bool:
    options = session.options
    if session.unfinished is not None and not session.unfinished:
        log.warning("Nothing to retry: the operation succeeded.")
        # As in dbt, its results stand as this command's.
        folder = (
            folder_at(options.state, session.manifest.project_dir) if options.state else session.target_dir
        )
        if options.write_json:
            documents.write_file(session.target_dir / RUN_RESULTS, (folder / RUN_RESULTS).read_bytes())
        return True
    if bool(options.macro) == bool(options.sql) or (options.sql and options.args):
        raise CompileError("run-operation takes a macro's name with any --args, or else --sql.")
    ran = run(session, lambda execution: execution.run_operation(options.macro, options.args, options.sql))
    ran.show_summary()
    return ran.verdict()
