"""What OpenLineage is told about a task. Only its provider's calls import this module."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from airflow.providers.openlineage.extractors import OperatorLineage
from openlineage.client.event_v2 import InputDataset, OutputDataset
from openlineage.client.facet_v2 import data_quality_assertions_dataset as quality
from openlineage.client.facet_v2 import sql_job

from airflow_dbtlite.execution.results import Result
from airflow_dbtlite.manifest.impact import tables_tested
from airflow_dbtlite.manifest.nodes import REFERABLE, Node
from airflow_dbtlite.manifest.store import Manifest
from airflow_dbtlite.planning.reads import tables_read
from airflow_dbtlite.provider.connections import warehouse_for
from airflow_dbtlite.provider.project import Project
from airflow_dbtlite.warehouses.registry import plugin_for


def lineage_of(project: Project, results: Sequence[Result], sql: str) -> OperatorLineage[Any, Any]:
    if not results:
        return OperatorLineage()
    target, manifest = project.target, project.manifest
    _, fields = warehouse_for(target.type, target.conn_id, target.database)
    plugin = plugin_for(target.type)
    namespace = plugin.lineage_namespace.format_map(plugin.lineage_members(fields))
    nodes = [manifest.node(result.unique_id) for result in results if result.status != "skipped"]

    unwritten = {result.unique_id for result in results if result.is_withheld or result.status == "reused"}
    built = [node for node in nodes if node.resource_type in REFERABLE and node.unique_id not in unwritten]

    def name(node: Node) -> str:
        return plugin.lineage_name(f"{node.database or fields['database']}.{node.schema}.{node.alias}")

    read = {key: manifest.node(key) for node in nodes for key in tables_read(node, manifest.node)}
    checks = _assertions(results, manifest)
    return OperatorLineage(
        inputs=[
            InputDataset(namespace, name(table), inputFacets=_quality(checks.get(key)))
            for key, table in read.items()
        ],
        outputs=[OutputDataset(namespace, name(node)) for node in built],
        job_facets={"sql": sql_job.SQLJobFacet(query=sql)} if sql else {},
    )


def _assertions(results: Sequence[Result], manifest: Manifest) -> Mapping[str, list[quality.Assertion]]:
    """Return the verdicts of the data tests that reached one, by the node that each is about."""
    found: dict[str, list[quality.Assertion]] = {}
    for result in results:
        test = manifest.node(result.unique_id)
        if test.resource_type == "test" and result.status in ("pass", "warn", "fail"):
            generic = test.generic_test
            assertion = quality.Assertion(
                assertion=generic.name if generic else test.name,
                success=result.status == "pass",
                column=generic.column_name if generic else None,
            )
            for key in tables_tested(test):
                found.setdefault(key, []).append(assertion)
    return found


def _quality(assertions: list[quality.Assertion] | None) -> dict[str, Any]:
    if not assertions:
        return {}
    return {"dataQualityAssertions": quality.DataQualityAssertionsDatasetFacet(assertions)}
