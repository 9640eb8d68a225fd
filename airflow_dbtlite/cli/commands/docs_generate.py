"""`dbtlite docs generate`."""

from __future__ import annotations

import logging
import shutil
from functools import partial
from pathlib import Path

from airflow_dbtlite.cli.running import execution_of, run
from airflow_dbtlite.cli.session import CommandSession
from airflow_dbtlite.errors import CompileError
from airflow_dbtlite.execution.artifacts import documents
from airflow_dbtlite.execution.artifacts.builder import DOCS
from airflow_dbtlite.execution.docs.catalog import empty_catalog, read_catalog
from airflow_dbtlite.execution.results import Result

log = logging.getLogger(__name__)


def execute(session: CommandSession) -> bool:
    options, graph, chosen = session.options, session.graph, session.choose()
    results: list[Result] = []
    if options.compile:
        ran = run(session, lambda execution: execution.compile(graph, chosen), chosen, fail_fast=True)
        ran.require_success()
        results = ran.execution.results
    catalog = empty_catalog(session.invocation)
    if not options.empty_catalog:
        nodes = [graph.nodes[key] for key in sorted(chosen | session.sources)]
        with execution_of(session) as (execution, _):
            catalog = execution.with_context(partial(read_catalog, nodes))
    files = session.artifacts.docs(results, catalog)
    for name, content in (files | ({"static_index.html": files[DOCS]} if options.static else {})).items():
        documents.write_file(session.target_dir / name, content)
    _copy_assets(session.manifest.project_dir, session.basics.asset_paths, session.target_dir)
    for error in catalog["errors"] or ():
        log.error("%s", error)
    log.info("Wrote %s. `dbtlite docs serve` shows it.", session.target_dir / DOCS)
    return not catalog["errors"]


def _copy_assets(project_dir: Path, folders: list[str], target_dir: Path) -> None:
    for name in folders:
        source, copy = (project_dir / name).resolve(), (target_dir / name).resolve()
        if not copy.is_relative_to(target_dir.resolve()) or copy.is_relative_to(source):
            log.warning("The asset path '%s' is not copied: it must be a folder inside the project.", name)
        elif source.is_dir():
            try:
                shutil.copytree(source, copy, dirs_exist_ok=True)
            except OSError as error:
                raise CompileError(f"Cannot copy the asset path '{name}': {error}") from None
