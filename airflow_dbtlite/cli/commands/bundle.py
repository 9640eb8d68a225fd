"""`dbtlite bundle`."""

from __future__ import annotations

import logging

from airflow_dbtlite.cli.session import CommandSession
from airflow_dbtlite.compiler import bundle
from airflow_dbtlite.execution.artifacts import documents

log = logging.getLogger(__name__)


def execute(session: CommandSession) -> bool:
    manifest = session.manifest
    path = manifest.project_dir / f"{manifest.target.name}{bundle.SUFFIX}"
    documents.write_file(path, bundle.pack(manifest), "Bundle a writable copy of the project.")
    log.info("Wrote %s. Deploy it with the project.", path)
    return True
