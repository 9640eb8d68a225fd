"""A DAG run's artifacts: as XComs of `run_end`, and below `artifacts_path`."""

from __future__ import annotations

import logging
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from typing import Any

import msgspec
from msgspec.structs import replace

from airflow_dbtlite.errors import DbtLiteError
from airflow_dbtlite.execution.results import Result
from airflow_dbtlite.provider.compat import sdk
from airflow_dbtlite.provider.connections import warehouse_for
from airflow_dbtlite.provider.project import Project
from airflow_dbtlite.provider.run.outcomes import Report, fit_for_xcom, hide_secrets, secrets_among
from airflow_dbtlite.provider.run.provenance import as_built, with_versions
from airflow_dbtlite.provider.run.publishing import ADDRESS_KEY, place_of, publish
from airflow_dbtlite.provider.run.task_run import TaskRun
from airflow_dbtlite.templating.invocation import Invocation

log = logging.getLogger(__name__)
Shown = Callable[
    [], tuple[list[Result], dict[str, list[str]]]
]  # the report's results, and what each waited for


class RunArtifacts:
    def __init__(
        self, project: Project, context: sdk.Context, invocation: Invocation, reports: Collection[Report]
    ) -> None:
        self._project, self._context, self._invocation, self._reports = project, context, invocation, reports

    def publish(
        self,
        results: Sequence[Result],
        checks: Sequence[Result],
        shown: Shown,
        catalog: dict[str, Any] | None,
        *,
        is_green: bool,
    ) -> list[str]:
        """Push the artifacts to XCom, and write them to `artifacts_path`. With a `catalog`, the docs too.

        Returns why they could not be written, so that the run's other failures are still named.
        """
        from airflow_dbtlite.execution.artifacts import builder

        project, instance, now = self._project, self._context["ti"], datetime.now(UTC)
        starts = (timing.started_at for result in (*results, *checks) for timing in result.timing)
        elapsed = (now - min(starts, default=now)).total_seconds()
        run, manifest = TaskRun(project, self._context), project.manifest
        if "invocation" in manifest.header.inputs:
            with suppress(DbtLiteError):  # run_start has failed with it
                manifest = run.manifest([])
        results = with_versions(results, self._reports)
        artifacts = builder.ArtifactBuilder(manifest, self._invocation, list(secrets_among(run.all_vars())))
        files = {
            builder.RUN_RESULTS: artifacts.run_results_json(fit_for_xcom(results), elapsed),
            builder.SOURCES: artifacts.sources_json([c for c in checks if c.status != "skipped"], elapsed),
        }
        for name, content in files.items():
            instance.xcom_push(key=name, value=msgspec.json.decode(content))
        if project.artifacts_path is None:
            return []

        place = place_of(instance.dag_id, self._context["dag_run"].run_id, instance.task_id)
        files[builder.RUN_RESULTS] = artifacts.run_results_json(results, elapsed)
        built = as_built(project, manifest, self._reports)
        published = replace(artifacts, manifest=built, database=self._unnamed_database())
        files[builder.MANIFEST] = published.manifest_json(results)
        files |= published.docs(results, catalog) if catalog else {}
        every, waits = shown()
        every = with_versions(every, self._reports)
        report = partial(artifacts.report_html, " / ".join(place), every, waits, has_docs=bool(catalog))
        try:
            is_latest = is_green and not run.parameters.selection
            address = publish(project.artifacts_path, place, files, report, is_latest=is_latest)
        except DbtLiteError as error:
            return [hide_secrets(str(error))]
        log.info("Published %s to %s", ", ".join([*files, builder.REPORT]), address)
        instance.xcom_push(key=ADDRESS_KEY, value=address)
        return []

    def _unnamed_database(self) -> str | None:
        """Return the connection's database, if the target names none. This does not connect."""
        if not (target := self._project.target).database:
            with suppress(DbtLiteError):  # run_start has failed with it
                return warehouse_for(target.type, target.conn_id, None)[1].get("database")
        return None
