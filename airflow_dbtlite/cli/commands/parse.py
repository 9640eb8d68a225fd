"""`dbtlite parse`."""

from __future__ import annotations

import logging

from airflow_dbtlite.cli.session import CommandSession

log = logging.getLogger(__name__)


def execute(session: CommandSession) -> bool:
    session.write_manifest()
    log.info("Parsed %d nodes of '%s'.", session.manifest.size(), session.manifest.settings.name)
    return True
