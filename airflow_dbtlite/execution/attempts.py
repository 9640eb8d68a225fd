"""One try at a node or an operation: its session and context, its timing, and its errors as a result."""

from __future__ import annotations

import re
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from datetime import UTC, datetime
from typing import Literal

from msgspec.structs import replace

from airflow_dbtlite.errors import CompileError, WarehouseError, is_retryable, located
from airflow_dbtlite.execution.comments import commenter
from airflow_dbtlite.execution.compiling import compile_node, foreign_keys
from airflow_dbtlite.execution.results import Result, Timing
from airflow_dbtlite.manifest.nodes import Node
from airflow_dbtlite.masking import mask, secrets
from airflow_dbtlite.templating.context.running import Run, RunContext
from airflow_dbtlite.templating.invocation import Invocation
from airflow_dbtlite.templating.jinja.scope import Members
from airflow_dbtlite.templating.watch import Watch, watching
from airflow_dbtlite.warehouses.base import Session, Warehouse
from airflow_dbtlite.warehouses.dialect import Dialect

Work = Callable[[RunContext, Node], Result]


class _Progress:
    """What is known of a node so far, which its result keeps even when it fails."""

    def __init__(self) -> None:
        self.started = time.monotonic()
        self.timing: list[Timing] = []
        self.sql: str | None = None
        self.query_ids: Sequence[str] = ()
        self.usage: Mapping[str, int] = {}
        self.context: RunContext | None = None
        self.foreign_keys: dict[str, str] = {}

    @contextmanager
    def phase(self, name: Literal["compile", "execute"]) -> Iterator[None]:
        started = datetime.now(UTC)
        try:
            yield
        finally:
            self.timing.append(Timing(name, started, datetime.now(UTC)))

    def finish(self, result: Result) -> Result:
        sql, known = result.compiled_code or self.sql, secrets()
        ids = {"query_ids": list(self.query_ids)} if self.query_ids else {}
        return replace(
            result,
            message=result.message and mask(result.message, known),
            compiled_code=sql and mask(sql, known),
            run_code=self.context and self.context.written,
            foreign_keys=self.foreign_keys,
            adapter_response=result.adapter_response | ids | dict(self.usage),
            timing=tuple(self.timing),
            execution_time=time.monotonic() - self.started,
            thread_id=threading.current_thread().name,
        )


class Attempts:
    """What the tries of one runner share. Safe to share among threads."""

    def __init__(self, run: Run, warehouse: Warehouse, invocation: Invocation) -> None:
        self._run, self._manifest = run, run.manifest
        self._warehouse, self._invocation = warehouse, invocation

    def without_node(self) -> AbstractContextManager[RunContext]:
        return self._context(_Progress(), None)

    def operate(self, unique_id: str, package: str | None, work: Callable[[RunContext], object]) -> Result:
        progress = _Progress()
        try:
            with ExitStack() as stack:
                with progress.phase("compile"):
                    context = stack.enter_context(self._context(progress, None, package))
                with progress.phase("execute"):
                    work(context)
            result = Result(unique_id=unique_id, status="success", failures=0)
        except (CompileError, WarehouseError) as error:
            result = _failure(unique_id, error)
        return progress.finish(result)

    @contextmanager
    def _context(
        self, progress: _Progress, node: Node | None, package: str | None = None, lent: Session | None = None
    ) -> Iterator[RunContext]:
        with lent.for_another_node() if lent else self._warehouse.session() as session:
            origin = self._invocation.origin_of(node.unique_id if node else None)
            session.set_query_origin(origin, node.config if node else {})
            progress.query_ids, progress.usage = session.query_ids, session.usage
            session.is_retry = self._invocation.is_retry
            context = progress.context = RunContext(self._run, node, session, package)
            session.comment = commenter(context)
            yield context

    def attempt(
        self,
        node: Node,
        work: Work,
        names: Members | None = None,
        before: Callable[[RunContext], None] | None = None,
        *,
        compiled: bool = True,
        session: Session | None = None,
        watch: Watch | None = None,
    ) -> Result:
        """Compile a node and call `work`. `compiled` is false where `work` renders the SQL itself.

        Given another node's `session`, it runs there, and sees what that has not committed.
        """
        progress = _Progress()
        try:
            with (
                located(self._manifest.settings.file_of(node), node.line),
                self._context(progress, node, lent=session) as context,
            ):
                context.own_members.update(names or {})
                if before:
                    with watching(None):
                        before(context)
                with progress.phase("compile"), watching(watch):
                    if compiled and node.resource_type not in ("seed", "source"):
                        progress.sql = compile_node(context, node)
                        progress.foreign_keys = (
                            foreign_keys(context, node) if node.resource_type == "model" else {}
                        )
                with progress.phase("execute"), watching(watch):
                    result = work(context, node)
        except (CompileError, WarehouseError) as error:
            if isinstance(error, WarehouseError):
                _explain(error, node, progress.sql or "", self._warehouse.dialect)
            result = _failure(node.unique_id, error)
            if node.resource_type == "source":
                result = replace(result, status="runtime error")
            # dbt compiles a selected ephemeral model as a node of the run.
            parent = progress.context and progress.context.failed_ephemeral
            if parent and parent in self._invocation.selected():
                message = f"Skipped because {parent} failed: {result.message}"
                result = replace(result, status="skipped", message=message)
            result = replace(result, has_failed_parent=bool(parent))
        return progress.finish(replace(result, relation_name=result.relation_name or node.relation_name))


def _explain(error: WarehouseError, node: Node, sql: str, dialect: Dialect) -> None:
    """Add a hint to a warehouse's error, which can mislead: the node's SQL ran inside another statement."""
    if node.resource_type in ("model", "test") and not node.generic_test and error.line == node.line:
        error.line = None  # the node is the whole file, and the fault may be anywhere in it
    if "syntax error" in error.message.lower() and any(token[0] == ";" for token in dialect.tokens(sql)):
        error.message += "\nRemove the semicolon: this SQL runs inside another statement."
    elif re.search(r"\bline \d", error.message, re.IGNORECASE):
        error.message += "\nThat line number counts in the statement that was sent, not in the file."


def _failure(unique_id: str, error: CompileError | WarehouseError) -> Result:
    return Result(unique_id=unique_id, status="error", message=str(error), retryable=is_retryable(error))
