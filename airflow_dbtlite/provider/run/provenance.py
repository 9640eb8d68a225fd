"""Saying in a run's artifacts which version of the project built each node."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cache, partial

from msgspec.structs import replace

from airflow_dbtlite.execution.results import VERSION_KEY, Result
from airflow_dbtlite.manifest.store import Manifest
from airflow_dbtlite.provider.project import Project
from airflow_dbtlite.provider.run.kept_versions import restored, version_of
from airflow_dbtlite.provider.run.outcomes import Report


def with_versions(results: Sequence[Result], reports: Iterable[Report]) -> list[Result]:
    """Add the version to `adapter_response`, the one part of dbt's format that takes further keys."""
    built = {result.unique_id: report.files for report in reports for result in report.results}
    return [
        replace(result, adapter_response=result.adapter_response | {VERSION_KEY: version_of(files)})
        if (files := built.get(result.unique_id))
        else result
        for result in results
    ]


def as_built(project: Project, manifest: Manifest, reports: Iterable[Report]) -> Manifest:
    """Return the manifest with each table as its task had it. One whose version is lost has no raw code."""
    from airflow_dbtlite.manifest.fingerprints import Fingerprints

    prints, earlier = Fingerprints(project.manifest), cache(partial(restored, project))
    nodes = []
    for report in (report for report in reports if report.files and report.files != project.files):
        for key in (key for key, built in report.fingerprints.items() if prints.of(key) not in (built, None)):
            other = earlier(report.files)
            unknown = replace(manifest.node(key), raw_code="", checksum="")
            nodes.append(other.manifest.node(key) if other else unknown)
    return manifest.updated(nodes=nodes) if nodes else manifest
