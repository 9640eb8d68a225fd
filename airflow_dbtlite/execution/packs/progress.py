"""Letting the next attempt at a pack run only what the earlier ones have left.

Each result has a stamp: a digest of the node's code and of the builds that it waited for. It counts while its
stamp is the same, so a node runs again once it has been edited, or one above it has run again.
"""

from __future__ import annotations

import uuid
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from airflow_dbtlite.execution.packs.since import dropped, unless_it_changes_an_input
from airflow_dbtlite.execution.record import BuildRecord
from airflow_dbtlite.execution.results import Result
from airflow_dbtlite.manifest.cache import digest
from airflow_dbtlite.manifest.fingerprints import Fingerprints
from airflow_dbtlite.manifest.nodes import BUILT, Node
from airflow_dbtlite.templating.context.running import RunContext
from airflow_dbtlite.templating.invocation import Batches
from airflow_dbtlite.warehouses.base import Session

GRAPH = "graph"  # the key of the row with what the finished nodes have added to `graph`
NOT_TWICE = (
    "An earlier attempt has appended its rows, and it is not applied twice. Its code or its inputs may have "
    "changed since. If so, trigger a run with full_refresh."
)
EARLIER = "built by an earlier attempt"


class _Saved(Struct, frozen=True):
    stamp: str
    token: str  # stands for that build in the stamps of the nodes after it
    result: Result
    steps: list[str] | None = None  # if the build has not ended: those that have followed its write


class Progress:
    """One attempt at a pack. `tokens` has those of the nodes outside it, and gains those of its own."""

    def __init__(self, context: RunContext, run_key: str, inputs: str, tokens: Mapping[str, str]) -> None:
        assert context.session is not None
        self._record, self._manifest = BuildRecord(context, run_key), context.run.manifest
        self._saved = self._record.read(context.session, _Saved)
        self._prints, self._inputs, self._attempt = Fingerprints(self._manifest), inputs, uuid.uuid4().hex
        self._is_refresh = context.invocation.full_refresh
        self.graph = self._record.read(context.session, str, [GRAPH]).get(GRAPH, "") if self._saved else ""
        self._stamps: dict[str, str] = {}
        self._resumed: set[str] = set()
        self._noted: dict[str, list[str]] = {}
        self._dropped = set(dropped(context, self._saved))
        self.tokens = dict(tokens)
        self.batches: dict[str, Batches] = {}  # what each microbatch model that runs again has left
        self.kept: set[str] = set()

    def pass_on(self, key: str, waits: Collection[str]) -> None:
        """Note a node that this run leaves out."""
        self.tokens[key] = digest(self._tokens_of(waits))[:8]

    def earlier(self, key: str, waits: Collection[str], reads_itself: Callable[[str], bool]) -> Result | None:
        """Return the result that a node need not repeat. Call it once those that it waits for have ended."""
        node, saved, before = self._manifest.node(key), self._saved.get(key), self._tokens_of(waits)
        # A unit test runs its model's code, and may be all that the model waits for.
        is_unit = node.resource_type == "unit_test"
        code = [self._prints.of(each) for each in (key, *node.parents * is_unit)]
        stamp = self._stamps[key] = digest(code, self._inputs, before)[:16]
        is_built = node.resource_type in BUILT
        self.tokens[key] = digest(stamp, is_built and self._attempt)[:8] if is_built or is_unit else ""
        if saved is None or key in self._dropped:
            return None
        result = saved.result
        if result.batches and result.failed:
            self.batches.update({key: result.batches} if saved.stamp == stamp else {})
            return None
        is_outdated = saved.stamp != stamp
        if is_outdated and (result.status == "reused" or not self._appends(node) or reads_itself(key)):
            return None
        if saved.steps is not None:
            self._resumed.add(key)
            return None
        if is_outdated:
            result = replace(result, status="warn", message=NOT_TWICE)
        self.tokens[key] = saved.token
        self.kept.add(key)
        return result

    def note_start(self, context: RunContext, node: Node) -> None:
        """Void the note of an earlier build, which the table may no longer hold even if this one fails."""
        assert context.session is not None
        saved = self._saved.get(key := node.unique_id)
        if saved and key in self._resumed:
            context.is_resumed, context.steps = True, list(saved.steps or ())
            context.adapter.filter_statements(partial(unless_it_changes_an_input, context, node))
        if saved and saved.stamp and (saved.stamp != self._stamps[key] or key in self._dropped):
            self._record.write(context.session, {key: replace(saved, stamp="")})

    def note_write(self, context: RunContext, node: Node) -> None:
        """Record that a model has appended its rows, so that a retry does only what is left after that."""
        assert context.session is not None
        key, steps = node.unique_id, list(context.steps)
        if not self._appends(node) or self._noted.get(key) == steps:
            return
        saved = _Saved(
            "" if self._is_outdated(key) else self._stamps[key], self.tokens[key], _built(node), steps
        )
        # A hook may have taken another role. The next step tries again.
        with context.session.undone_if_refused():
            self._record.write(context.session, {key: saved})
            self._noted[key] = steps

    def note_build(self, context: RunContext, node: Node) -> None:
        """Record a build as its commit does, so that no kill comes between the two."""
        assert context.session is not None
        key = node.unique_id
        self._record.write(
            context.session,
            {key: _Saved(self._stamps[key], self.tokens[key], self.with_warning(_built(node)))},
        )

    def with_warning(self, result: Result) -> Result:
        """Mark the result of a node whose rows an earlier attempt appended, from other code or inputs."""
        warns = self._is_outdated(result.unique_id) and not result.failed
        return replace(result, status="warn", message=NOT_TWICE) if warns else result

    def _is_outdated(self, key: str) -> bool:
        return key in self._resumed and self._saved[key].stamp != self._stamps[key]

    def save(self, session: Session, results: Sequence[Result], graph: str = "") -> None:
        """Record this attempt's results, and the changes to `graph` so far. Neither may hold a secret."""
        self._record.write(session, {GRAPH: graph} if graph else {})
        done = (r for r in results if not (r.failed or r.is_withheld or r.status == "skipped"))
        unfinished = (r for r in results if r.batches and r.batches.can_resume)
        new = (r for r in (*done, *unfinished) if r.unique_id not in self.kept)
        slim = {r.unique_id: replace(r, compiled_code=None, run_code=None, sample=None) for r in new}
        self._record.write(
            session, {key: _Saved(self._stamps[key], self.tokens[key], r) for key, r in slim.items()}
        )

    def appenders(self) -> list[str]:
        return [
            key
            for key in self._stamps
            if key.startswith("model.") and self._appends(self._manifest.node(key))
        ]

    def clear(self, session: Session, but: Collection[str] = ()) -> None:
        self._record.clear(session, but)

    def _tokens_of(self, waits: Collection[str]) -> list[str]:
        return sorted({self.tokens.get(key, "") for key in waits} - {""})

    def _appends(self, node: Node) -> bool:
        """Tell whether a second build adds its rows to those of the first."""
        strategy, refreshes = node.config.get("incremental_strategy"), node.config.get("full_refresh")
        replaces = (
            node.is_microbatch
            or strategy == "insert_overwrite"
            or (self._is_refresh if refreshes is None else refreshes)
        )
        has_key = strategy != "append" and node.config.get("unique_key")
        return node.materialized == "incremental" and not replaces and not has_key


def _built(node: Node) -> Result:
    return Result(
        unique_id=node.unique_id, status="success", message=EARLIER, relation_name=node.relation_name
    )
