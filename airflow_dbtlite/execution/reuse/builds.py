"""The last good build of each node, as the build record has it."""

from __future__ import annotations

import logging
import threading
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress

from msgspec import Struct
from msgspec.structs import replace

from airflow_dbtlite.errors import CancelledError, WarehouseError
from airflow_dbtlite.execution.record import ROWS_AT_ONCE, BuildRecord
from airflow_dbtlite.execution.reuse.code import granting_hooks
from airflow_dbtlite.execution.reuse.versions import Version, Versions, of_unknown_rows
from airflow_dbtlite.manifest.cache import digest
from airflow_dbtlite.manifest.fingerprints import Fingerprints
from airflow_dbtlite.manifest.impact import lineage
from airflow_dbtlite.manifest.nodes import Node
from airflow_dbtlite.manifest.store import Manifest
from airflow_dbtlite.templating.context.running import RunContext
from airflow_dbtlite.warehouses.base import Session
from airflow_dbtlite.warehouses.versions import Name

log = logging.getLogger(__name__)
RULES = 2  # raised when a doubt is added, so that no build is trusted that was not searched for it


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
    end_grants: str = ""  # a digest of the on-run-end hooks that grant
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
        self.settings = digest(RULES, [tuple(row) for row in support.settings() or ()])
        self.grants = granting_hooks(context, self.prints)
        for source in (node for node in manifest.of_type("source") if node.setting("append_only") == "true"):
            if table := self.versions.describe(
                support, self.versions.name_of(context.relations.whole(source))
            ):
                self.versions.growing.add(table.name)
        if len(nodes) <= ROWS_AT_ONCE:
            nodes = {*nodes, *(key for node in nodes for key in inputs_of(manifest.node(node), manifest))}
        self.last: dict[str, Build] = {}
        self._record: BuildRecord | None = None
        self._tests: dict[str, Mapping[str, Name]] = {}  # those that wait to be written, with their inputs
        self._outdated: list[str] = []
        self._lock = threading.Lock()
        try:
            record = BuildRecord(context)
            self.last, self._record = record.read(context.session, Build, nodes), record
        except WarehouseError as error:
            log.warning("Nothing can be reused, since the build record cannot be read: %s", error)

    def has_record(self, session: Session) -> bool:
        """It may have been dropped during the run, and an error could end a build's transaction."""
        return self._record is not None and session.find_relation(self._record.relation) is not None

    def save(self, session: Session, key: str, build: Build) -> None:
        self.remember(key, build)
        with _warning_if_refused(key):
            self.write(session, {key: build})

    def remember(self, key: str, build: Build) -> None:
        """Take note of a build that has committed. Its earlier rows are dropped in the end."""
        self.last[key] = build
        self._outdated.append(key)

    def save_test(self, session: Session, key: str, build: Build, inputs: Mapping[str, Name]) -> None:
        """Tests are many and cheap to repeat, so they wait for others."""
        with self._lock:
            self.remember(key, build)
            self._tests[key] = inputs
            if len(self._tests) < ROWS_AT_ONCE:
                return
        self._write_tests(session)

    def close(self, session: Session) -> None:
        with suppress(CancelledError):
            self._write_tests(session)
            if self._record:
                with suppress(WarehouseError):  # the next run does it
                    self._record.drop_earlier(session, self._outdated)

    def _write_tests(self, session: Session) -> None:
        """A test may have passed on a row that came after its inputs were checked, and may go again."""
        with self._lock:
            tests, self._tests = self._tests, {}
        support, now, builds = session.version_support(), self.versions.fresh(), {}
        with _warning_if_refused(next(iter(tests), "")):
            for key, names in tests.items():
                build = builds[key] = self.last[key]
                if not build.doubt and build.inputs != {
                    k: now.as_input(support, n) for k, n in names.items()
                }:
                    builds[key] = replace(build, inputs=of_unknown_rows(build.inputs))
            self.write(session, builds)

    def write(self, session: Session, builds: Mapping[str, Build]) -> None:
        if self._record:
            self._record.write(session, builds)


@contextmanager
def _warning_if_refused(key: str) -> Iterator[None]:
    try:
        yield
    except WarehouseError as error:
        log.warning("%s will be built again, since it could not be recorded: %s", key, error)
