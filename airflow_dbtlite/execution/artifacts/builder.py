"""Making a run's artifacts, for a command and for a DAG run alike."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence

from msgspec import Struct

from airflow_dbtlite.execution.artifacts import documents
from airflow_dbtlite.execution.artifacts.manifest_json import manifest_document, with_database
from airflow_dbtlite.execution.results import Result
from airflow_dbtlite.manifest.store import Manifest
from airflow_dbtlite.templating.invocation import Invocation

MANIFEST, RUN_RESULTS, SOURCES, REPORT = "manifest.json", "run_results.json", "sources.json", "report.html"
CATALOG, DOCS = "catalog.json", "index.html"


class ArtifactBuilder(Struct, frozen=True):
    """Makes each artifact's content, with secrets masked. The caller writes the files."""

    manifest: Manifest
    invocation: Invocation
    hidden: Sequence[str] = ()  # secrets beside those of the environment
    target_path: str = "target"
    database: str | None = None  # the connection's, for the relations whose names have none

    def manifest_json(self, results: Sequence[Result] = ()) -> bytes:
        """Return manifest.json. The nodes that have results get their compiled SQL."""
        document = manifest_document(self.manifest, self.invocation, results, self.target_path)
        if self.database:
            document = with_database(document, self.database)
        return documents.encode(document, self.hidden)

    def run_results_json(self, results: Sequence[Result], elapsed: float) -> bytes:
        return documents.encode(
            documents.run_results_document(results, self.invocation, elapsed), self.hidden
        )

    def sources_json(self, results: Sequence[Result], elapsed: float) -> bytes:
        document = documents.sources_document(self.manifest, results, self.invocation, elapsed)
        return documents.encode(document, self.hidden)

    def docs(self, results: Sequence[Result], catalog: documents.Document) -> dict[str, bytes]:
        """Return catalog.json and the page. The nodes that have results get their compiled SQL."""
        from airflow_dbtlite.execution.docs.page import Page

        page = Page(self.manifest, results, catalog, self.hidden).render()
        return {CATALOG: documents.encode(catalog, self.hidden), DOCS: page}

    def report_html(
        self,
        title: str,
        results: Sequence[Result],
        waits: Mapping[str, Collection[str]],
        earlier: Sequence[str] = (),
        *,
        has_docs: bool = False,
    ) -> bytes:
        from airflow_dbtlite.execution.artifacts import report

        return report.render(title, self.manifest, results, waits, self.hidden, earlier, has_docs)
