"""Running one node, hook or macro. The operator and the command line both come here."""

from __future__ import annotations

import re
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any, Literal

from msgspec.structs import replace

from airflow_dbtlite.errors import CompileError, WarehouseError, located
from airflow_dbtlite.execution.comments import commenter
from airflow_dbtlite.execution.compiling import compile_node
from airflow_dbtlite.execution.nodes import materializing, microbatch, operations
from airflow_dbtlite.execution.nodes.freshness import check_freshness
from airflow_dbtlite.execution.nodes.unit_tests import run_unit_test
from airflow_dbtlite.execution.results import Result, Timing
from airflow_dbtlite.manifest.nodes import REFERABLE, Node
from airflow_dbtlite.manifest.store import Manifest
from airflow_dbtlite.masking import mask
from airflow_dbtlite.templating.context.running import Run, RunContext
from airflow_dbtlite.templating.invocation import Invocation
from airflow_dbtlite.templating.jinja.scope import Members
from airflow_dbtlite.warehouses.base import Warehouse
from airflow_dbtlite.warehouses.dialect import Dialect

Work = Callable[[RunContext, Node], Result]


class _Progress:
    """What is known of a node so far, which its result keeps even when it fails."""

    def __init__(self) -> None:
        self.started = time.monotonic()
        self.timing: list[Timing] = []
        self.sql: str | None = None
        self.query_ids: Sequence[str] = ()

    @contextmanager
    def phase(self, name: Literal["compile", "execute"]) -> Iterator[None]:
        started = datetime.now(UTC)
        try:
            yield
        finally:
            self.timing.append(Timing(name, started, datetime.now(UTC)))

    def finish(self, result: Result) -> Result:
        sql = result.compiled_code or self.sql
        ids = {"query_ids": list(self.query_ids)} if self.query_ids else {}
        return replace(
            result,
            message=result.message and mask(result.message),
            compiled_code=sql and mask(sql),
            adapter_response=result.adapter_response | ids,
            timing=tuple(self.timing),
            execution_time=time.monotonic() - self.started,
            thread_id=threading.current_thread().name,
        )


class Runner:
    """Runs one node, hook or macro at a time, each in its own session. Safe to share among threads.

    Failures come back as results; only `CancelledError` is raised.
    """

    def __init__(self, manifest: Manifest, warehouse: Warehouse, invocation: Invocation) -> None:
        self._manifest = manifest
        self._warehouse = warehouse
        self._invocation = invocation
        self._run = Run(manifest, type(warehouse), invocation)

    def run(self, unique_id: str) -> Result:
        """Build a model, seed or snapshot, run a test, or check a source's freshness."""
        node = self._manifest.node(unique_id)
        if node.resource_type == "source":
            return self._attempt(node, check_freshness)
        if node.resource_type == "test":
            return self._attempt(node, materializing.test, before=materializing.prepare)
        if node.resource_type == "unit_test":
            return self._attempt(node, run_unit_test, compiled=False)
        if node.is_microbatch:
            return self._attempt(node, microbatch.build, before=materializing.prepare, compiled=False)
        if node.resource_type in REFERABLE and not node.is_ephemeral:
            return self._attempt(node, materializing.build, before=materializing.prepare)
        return Result(unique_id=unique_id, status="no-op", message="NO-OP", failures=0)

    def compile(self, unique_id: str) -> Result:
        return self._attempt(
            self._manifest.node(unique_id), lambda *_: Result(unique_id=unique_id, status="success")
        )

    def run_hooks(
        self,
        which: Literal["on-run-start", "on-run-end"],
        results: Sequence[Result] = (),
        gates: Sequence[Result] = (),
    ) -> list[Result]:
        """Run the project's hooks in order. Those after one that fails are skipped."""
        hooks = [node for node in self._manifest.of_type("operation") if which in node.tags]
        names = operations.end_of_run_members(self._run, results, gates) if which == "on-run-end" else {}
        done: list[Result] = []
        for node in hooks:
            if done and done[-1].status != "success":
                done.append(Result(unique_id=node.unique_id, status="skipped", failures=1))
            else:
                first = not done and which == "on-run-start"
                done.append(
                    self._attempt(node, operations.run_hook, names, self._create_schemas if first else None)
                )
        return done

    def run_operation(self, macro: str, args: Mapping[str, Any]) -> Result:
        progress, found = _Progress(), operations.find_operation(self._run, macro)
        package = found.package_name if found.package_name in self._manifest.settings.package_roots else None
        try:
            with self._context(progress, None, package) as context, progress.phase("execute"):
                context.bind(found)(**args)
            result = Result(unique_id=found.unique_id, status="success", failures=0)
        except (CompileError, WarehouseError) as error:
            result = _failure(found.unique_id, error)
        return progress.finish(result)

    @contextmanager
    def _context(
        self, progress: _Progress, node: Node | None, package: str | None = None
    ) -> Iterator[RunContext]:
        with self._warehouse.session() as session:
            origin = self._invocation.origin_of(node.unique_id if node else None)
            session.set_query_origin(origin, node.config if node else {})
            progress.query_ids = session.query_ids
            context = RunContext(self._run, node, session, package)
            session.comment = commenter(context)
            yield context

    def _attempt(
        self,
        node: Node,
        work: Work,
        names: Members | None = None,
        before: Callable[[RunContext], None] | None = None,
        *,
        compiled: bool = True,
    ) -> Result:
        """Compile a node and call `work`. `compiled` is false where `work` renders the SQL itself."""
        progress = _Progress()
        try:
            with (
                located(self._manifest.settings.file_of(node), node.line),
                self._context(progress, node) as context,
            ):
                context.own_members.update(names or {})
                if before:
                    before(context)
                with progress.phase("compile"):
                    if compiled and node.resource_type not in ("seed", "source"):
                        progress.sql = compile_node(context, node)
                with progress.phase("execute"):
                    result = work(context, node)
        except (CompileError, WarehouseError) as error:
            if isinstance(error, WarehouseError):
                _explain(error, node, progress.sql or "", self._warehouse.dialect)
            result = _failure(node.unique_id, error)
            if node.resource_type == "source":
                result = replace(result, status="runtime error")
        return progress.finish(replace(result, relation_name=result.relation_name or node.relation_name))

    def _create_schemas(self, context: RunContext) -> None:
        """Create the schemas that the run builds in. As in dbt, on-run-start hooks may count on them."""
        selected = map(self._manifest.node, self._invocation.selected())
        builds = {
            (node.database, node.schema): node
            for node in selected
            if node.relation_name and not node.source_name
        }
        for node in builds.values():
            context.adapter.ensure_schema(self._run.engine.relation_of(node))


def _explain(error: WarehouseError, node: Node, sql: str, dialect: Dialect) -> None:
    """Add a hint to a warehouse's error, which can mislead: the node's SQL ran inside another statement."""
    if node.resource_type in ("model", "test") and not node.generic_test and error.line == node.line:
        error.line = None  # the node is the whole file, and the fault may be anywhere in it
    if "syntax error" in error.message.lower() and any(token[0] == ";" for token in dialect.tokens(sql)):
        error.message += "\nRemove the semicolon: this SQL runs inside another statement."
    elif re.search(r"\bline \d", error.message, re.IGNORECASE):
        error.message += "\nThat line number counts in the statement that was sent, not in the file."


def _failure(unique_id: str, error: CompileError | WarehouseError) -> Result:
    return Result(
        unique_id=unique_id, status="error", message=str(error), retryable=isinstance(error, WarehouseError)
    )
