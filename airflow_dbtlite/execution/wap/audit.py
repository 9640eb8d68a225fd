"""One `wap` build: its tests, the decision to publish, and the results that say what was decided."""

from __future__ import annotations

import logging
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Protocol

from msgspec.structs import replace

from airflow_dbtlite.errors import CompileError, WarehouseError
from airflow_dbtlite.execution.attempts import Work
from airflow_dbtlite.execution.nodes import materializing
from airflow_dbtlite.execution.results import WAP_KEY, Result
from airflow_dbtlite.execution.wap.candidate import CHANGES, CandidateSession
from airflow_dbtlite.execution.wap.hooks import Hook, may_change_rows, run_early_hooks
from airflow_dbtlite.execution.wap.statements import Effect, Statement
from airflow_dbtlite.execution.wap.stored_failures import StoredFailures, without_storing
from airflow_dbtlite.manifest.nodes import Node
from airflow_dbtlite.templating.context.running import RunContext
from airflow_dbtlite.warehouses.base import Session

log = logging.getLogger(__name__)
NAMED_TESTS = 3


class Attempt(Protocol):
    """Compiles a node in a session that is open already, and calls `work`."""

    def __call__(
        self, node: Node, work: Work, *, session: Session, before: Callable[[RunContext], None] | None = None
    ) -> Result: ...


class _WithheldError(CompileError):
    """Ends a build whose tests did not pass."""


class Audit:
    """Tests a node's build before it is published. The built-in macros call `run` at the right moment."""

    def __init__(self, node: Node, tests: Sequence[Node], attempt: Attempt) -> None:
        self._node, self._tests, self._attempt = node, tests, attempt
        self.results: dict[str, Result] = {}  # the tests'
        self._is_published = False
        self._tested_rows: object = None
        self._late: list[Node] = []  # the tests that must see the relation as its commit will leave it

    def prepare(self, context: RunContext) -> None:
        materializing.prepare(context)
        self.session = CandidateSession(context, context.relations.to_write(self._node))
        self._failures = StoredFailures(self.session)
        context.session, context.audit = self.session.as_session(), self

    def build(self, build: Work, context: RunContext, node: Node) -> Result:
        session = self.session
        try:
            try:
                result = build(context, node)
            except _WithheldError:
                session.discard()
                result = self._withhold()
            except (CompileError, WarehouseError):
                session.discard()
                self.results.clear()
                raise
            else:
                self._is_published = True
                self._test_again_if_changed()
                session.before_commit = lambda: None
                session.commit()
                result = result.with_wap("published", "tested and published")
            for test in self._tests:
                if test in self._failures and test not in self._late:
                    self._store(test)
        finally:
            self._failures.close()
        return result

    def run(self, context: RunContext, hooks: Sequence[Hook]) -> list[Hook]:
        """Test the candidate, and publish it. Returns the post-hooks that are left to run."""
        session = self.session
        hooks = run_early_hooks(context, session, hooks)
        self._test(self._tests, may_put_off=session.support.transactional_ddl)
        if (failed := self._failed()) and session.candidate and session.support.transactional_ddl:
            # A procedure that could not reach the candidate may yet mend the rows.
            self._late += failed if may_change_rows(context, session, hooks) else ()
        self._decide()
        session.publish(self._test_replayed)
        for statement in session.postponed:
            session.real.execute(statement.text)
        if hooks:
            self._tested_rows = session.support.row_changes(session.relation)
        session.before_commit = self._before_commit
        return hooks

    def _test_replayed(self) -> None:
        # Where DDL commits, keeping a test's rows would publish the build.
        self._test(self._tests, keeps_rows=self.session.support.transactional_ddl)
        self._late.clear()
        self._decide()

    def _before_commit(self) -> None:
        self._test_again_if_changed()
        if late := self._late:
            self._late = []
            self.session.support.settle()
            self._test(late)
            self._decide()
        self._is_published, self._tested_rows = True, None

    def _decide(self) -> None:
        if not self._is_published and any(test not in self._late for test in self._failed()):
            raise _WithheldError("Not published.")

    def _test_again_if_changed(self) -> None:
        """A hook that seemed to leave the rows alone may have changed them after all."""
        session = self.session
        effects = {statement.effect for statement in session.seen}
        session.seen.clear()
        if self._tested_rows is not None:
            changed = self._tested_rows != session.support.row_changes(session.relation)
        else:
            changed = not effects.isdisjoint((*CHANGES, Effect.DEFINE, Effect.UNKNOWN))
        if changed:
            self._is_published |= not session.support.transactional_ddl
            log.warning(
                "A post-hook may have changed %s after its tests, so they run again%s.",
                *(session.relation, ", on the published rows" if self._is_published else ""),
            )
            session.support.settle()
            self._late.clear()
            self._test(self._tests)
            self._decide()

    def _test(self, tests: Sequence[Node], *, may_put_off: bool = False, keeps_rows: bool = True) -> None:
        session = self.session
        session.real.begin()
        if session.existing and session.support.blocks_readers(session.relation):
            log.warning("%s is locked, so its readers wait while its tests run.", session.relation)
        with session.testing():
            for index, test in enumerate(tests):
                log.info("Testing %s before it is published: %s", self._node.name, test.name)
                self.results[test.unique_id] = result = self._run_test(test, may_put_off, keeps_rows)
                if result.failed and not session.is_usable():
                    message = f"Skipped because {test.unique_id} ended the build's transaction."
                    for key in (later.unique_id for later in tests[index + 1 :]):
                        self.results[key] = Result(unique_id=key, status="skipped", message=message)
                    self._late.clear()
                    break

    def _run_test(self, test: Node, may_put_off: bool, keeps_rows: bool) -> Result:
        session = self.session
        looked_up: list[Statement] = []

        def redirect(context: RunContext) -> None:
            def note(statements: Sequence[Statement]) -> None:
                if not any(macro.endswith("get_columns_in_relation") for macro in context.stack):
                    looked_up.extend(statement for statement in statements if statement.reads_catalog)

            context.session, session.on_test_statements = session.as_session(), note
            context.relations = context.relations.redirecting(self._node, session.relation)

        def work(context: RunContext, node: Node) -> Result:
            result = materializing.test(context, node)
            if keeps_rows and materializing.writes(context, test):
                self._failures.save(context, test)
            return result

        def old_reads() -> object:
            return may_put_off and session.support.old_reads(has_candidate=bool(session.candidate))

        with suppress(_WithheldError), session.support.contained():
            before = old_reads()
            result = self._attempt(without_storing(test), work, session=session.real, before=redirect)
            if may_put_off and (looked_up or result.status == "error" or old_reads() != before):
                # An error may come from a name that could not be redirected.
                self._late += [test] if result.status != "error" or looked_up or session.candidate else ()
            if result.failed or test in self._late:
                raise _WithheldError("Its statements are undone.")
        return replace(result, relation_name=None)

    def _store(self, test: Node) -> None:
        work = partial(self._failures.store, is_published=self._is_published)
        stored, result = self._attempt(test, work, session=self.session.real), self.results[test.unique_id]
        if stored.failed:
            self.session.discard()
            message = f"{result.message or ''} Its rows could not be stored: {stored.message}"
            result = replace(result, status="error", message=message.lstrip())
        else:
            message = f"{result.message} See them with: select * from {stored.relation_name}"
            result = replace(result, message=result.message and message, relation_name=stored.relation_name)
        self.results[test.unique_id] = result

    def _failed(self) -> list[Node]:
        return [test for test in self._tests if self.results[test.unique_id].failed]

    def _withhold(self) -> Result:
        for test in self._late:
            message = "Skipped because the build was withheld first."
            self.results[test.unique_id] = Result(unique_id=test.unique_id, status="skipped", message=message)
        failed = self._failed()
        self.results = {key: result.with_wap("withheld") for key, result in self.results.items()}
        names = ", ".join(test.name for test in failed[:NAMED_TESTS])
        names += f" and {len(failed) - NAMED_TESTS} more" if len(failed) > NAMED_TESTS else ""
        state = "is unchanged" if self.session.existing else "was not created"
        state += ", unless a pre-hook's procedure has changed it" * self.session.ran_unseen
        if self._node.is_microbatch:
            state += ". Later runs may not return to these batches, so retry or clear this one"
        return Result(
            unique_id=self._node.unique_id,
            status="error",
            message=f"Not published, since {names} did not pass. {self.session.relation} {state}.",
            adapter_response={WAP_KEY: "withheld"},
            retryable=all(self.results[test.unique_id].retryable for test in failed),
        )
