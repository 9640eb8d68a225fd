"""Letting the next attempt at a pack run only what the earlier ones have left.

Each result has a stamp: a digest of the node's code and of the builds that it waited for. It counts while its
stamp is the same, so a node runs again once it has been edited, or one above it has run again.
"""

from __future__ import annotations

import logging
import re
import uuid
from collections.abc import Collection, Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from airflow_dbtlite.execution.record import BuildRecord
from airflow_dbtlite.execution.results import Result
from airflow_dbtlite.manifest.cache import digest
from airflow_dbtlite.manifest.fingerprints import Fingerprints
from airflow_dbtlite.manifest.nodes import BUILT, Node
from airflow_dbtlite.templating.context.running import RunContext
from airflow_dbtlite.templating.invocation import Batches
from airflow_dbtlite.warehouses.base import Session

log = logging.getLogger(__name__)
EARLIER = "built by an earlier attempt"


class _Saved(Struct, frozen=True):
    stamp: str
    token: str  # stands for that build in the stamps of the nodes after it
    result: Result


class Progress:
    """One attempt at a pack. `tokens` has those of the nodes outside it, and gains those of its own."""

    def __init__(self, context: RunContext, run_key: str, inputs: str, tokens: Mapping[str, str]) -> None:
        assert context.session is not None
        self._record, self._manifest = BuildRecord(context, run_key), context.run.manifest
        self._saved = self._record.read(context.session, _Saved)
        self._prints, self._inputs, self._attempt = Fingerprints(self._manifest), inputs, uuid.uuid4().hex
        self._stamps: dict[str, str] = {}
        self.tokens = dict(tokens)
        self.batches: dict[str, Batches] = {}  # what each microbatch model that runs again has left
        self.kept: set[str] = set()

    def pass_on(self, key: str, waits: Collection[str]) -> None:
        """Note a node that this run leaves out."""
        self.tokens[key] = digest(self._tokens_of(waits))[:8]

    def earlier(self, key: str, waits: Collection[str]) -> Result | None:
        """Return the result that a node need not repeat. Call it once those that it waits for have ended."""
        node, saved = self._manifest.node(key), self._saved.get(key)
        stamp = self._stamps[key] = digest(self._prints.of(key), self._inputs, self._tokens_of(waits))[:16]
        self.tokens[key] = digest(stamp, self._attempt)[:8] if node.resource_type in BUILT else ""
        if saved is None:
            return None
        if saved.result.batches and saved.result.failed:
            self.batches.update({key: saved.result.batches} if saved.stamp == stamp else {})
            return None
        if saved.stamp != stamp:
            if not _appends_blindly(node):
                return None
            log.warning(
                "%s or what it reads has changed since this run appended its rows. It is not applied twice: "
                "trigger a run with full_refresh to build it anew.",
                key,
            )
        self.tokens[key] = saved.token
        self.kept.add(key)
        return saved.result

    def note_build(self, context: RunContext, node: Node) -> None:
        """Record a build as its commit does, so that no kill comes between the two."""
        assert context.session is not None
        result = Result(unique_id=node.unique_id, status="success", message=EARLIER)
        self._write(context.session, [replace(result, relation_name=node.relation_name)])

    def save(self, session: Session, results: Sequence[Result]) -> None:
        """Record this attempt's results, which must hold no secret."""
        done = (r for r in results if not (r.failed or r.is_withheld or r.status == "skipped"))
        unfinished = (r for r in results if r.batches and r.batches.can_resume)
        new = (r for r in (*done, *unfinished) if r.unique_id not in self.kept)
        self._write(session, [replace(r, compiled_code=None, run_code=None, sample=None) for r in new])

    def clear(self, session: Session) -> None:
        self._record.clear(session)

    def _write(self, session: Session, results: Sequence[Result]) -> None:
        keyed = ((result.unique_id, result) for result in results)
        self._record.write(session, {key: _Saved(self._stamps[key], self.tokens[key], r) for key, r in keyed})

    def _tokens_of(self, waits: Collection[str]) -> list[str]:
        return sorted({self.tokens.get(key, "") for key in waits} - {""})


def _appends_blindly(node: Node) -> bool:
    """Tell whether a second build would add the same rows again."""
    config = node.config
    appends = config.get("incremental_strategy") == "append" or not config.get("unique_key")
    replaces = node.is_microbatch or config.get("incremental_strategy") == "insert_overwrite"
    looks = re.search(r"\{\{-?\s*this\s*-?\}\}", node.raw_code)
    return node.materialized == "incremental" and appends and not replaces and not looks
