"""The last good build of each node, as the build record has it."""

from __future__ import annotations

import logging
import threading
from collections.abc import Collection
from contextlib import suppress

from msgspec import Struct

from airflow_dbtlite.errors import CancelledError, WarehouseError
from airflow_dbtlite.execution.record import ROWS_AT_ONCE, BuildRecord
from airflow_dbtlite.execution.reuse.versions import Version, Versions
from airflow_dbtlite.manifest.cache import digest
from airflow_dbtlite.manifest.fingerprints import Fingerprints
from airflow_dbtlite.manifest.impact import lineage
from airflow_dbtlite.manifest.nodes import Node
from airflow_dbtlite.manifest.store import Manifest
from airflow_dbtlite.templating.context.running import RunContext
from airflow_dbtlite.warehouses.base import Session

log = logging.getLogger(__name__)


class Build(Struct, frozen=True, omit_defaults=True):
    """One build, or one test that passed. It holds digests, and no SQL or values."""

    invocation: str
    at: float
    seconds: float
    code: str
    sql: str
    used: list[str]  # the keys of the macros, vars and other values
    values: str
    inputs: dict[str, Version]
    own: Version | None = None
    traits: list[str] = []
    revokes: bool = False  # its config or hooks say who may not read it
    above: str = ""  # a digest of the `origin` of each input
    origin: str = ""  # a digest of the project's code and values that it and its ancestors were built from
    reads_itself: bool = False  # and it is not known to have caught up
    doubt: str | None = None  # why it is never reused


def inputs_of(node: Node, manifest: Manifest) -> dict[str, Node]:
    """Return a node's parents, with theirs in place of the ephemeral ones."""
    above = lineage(node, manifest, lambda other: other is node or other.is_ephemeral)
    return {other.unique_id: other for other in above if other is not node and not other.is_ephemeral}


class Builds:
    """What the nodes of one command or task share. Safe to share among threads."""

    def __init__(self, context: RunContext, nodes: Collection[str]) -> None:
        assert context.session is not None
        self.versions = Versions(context.warehouse.dialect)
        self.prints = Fingerprints(context.run.manifest)
        manifest, support = context.run.manifest, context.session.version_support()
        self.settings = digest([tuple(row) for row in support.settings() or ()])
        for source in (node for node in manifest.of_type("source") if node.setting("append_only") == "true"):
            if table := self.versions.describe(
                support, self.versions.name_of(context.relations.whole(source))
            ):
                self.versions.growing.add(table.name)
        if len(nodes) <= ROWS_AT_ONCE:
            nodes = {*nodes, *(key for node in nodes for key in inputs_of(manifest.node(node), manifest))}
        self.last: dict[str, Build] = {}
        self._record: BuildRecord | None = None
        self._unwritten: dict[str, Build] = {}
        self._written: list[str] = []
        self._lock = threading.Lock()
        try:
            record = BuildRecord(context)
            self.last, self._record = record.read(context.session, Build, nodes), record
        except WarehouseError as error:
            log.warning("Nothing can be reused, since the build record cannot be read: %s", error)

    def save(self, session: Session, key: str, build: Build) -> None:
        """Record a build at once. Tests are many and cheap to repeat, so they wait for others."""
        with self._lock:
            self._unwritten[key] = self.last[key] = build
            if key.startswith("test.") and len(self._unwritten) < ROWS_AT_ONCE:
                return
        self._write(session)

    def close(self, session: Session) -> None:
        with suppress(CancelledError):
            self._write(session)
            if self._record:
                with suppress(WarehouseError):  # the next run does it
                    self._record.drop_earlier(session, self._written)

    def _write(self, session: Session) -> None:
        with self._lock:
            builds, self._unwritten = self._unwritten, {}
        try:
            if self._record and builds:
                self._record.write(session, builds)
                self._written += builds
        except WarehouseError as error:
            log.warning(
                "%s will be built again, since it could not be recorded: %s", next(iter(builds)), error
            )
