"""One `wap` build: its tests, the decision to publish, and the results that say what was decided."""

from __future__ import annotations

import logging
from collections.abc import Callable, Sequence
from functools import partial
from typing import Protocol

from msgspec.structs import replace

from airflow_dbtlite.errors import CompileError, WarehouseError
from airflow_dbtlite.execution.nodes import materializing
from airflow_dbtlite.execution.results import WAP_KEY, Result
from airflow_dbtlite.execution.wap.candidate import CHANGES, CandidateSession
from airflow_dbtlite.execution.wap.hooks import Hook, run_early_hooks
from airflow_dbtlite.execution.wap.statements import Effect
from airflow_dbtlite.execution.wap.stored_failures import StoredFailures, without_storing
from airflow_dbtlite.manifest.nodes import Node
from airflow_dbtlite.templating.context.running import RunContext
from airflow_dbtlite.warehouses.base import Session

log = logging.getLogger(__name__)
Work = Callable[[RunContext, Node], Result]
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
                if test in self._failures:
                    self._store(test)
        finally:
            self._failures.close()
        return result

    def run(self, context: RunContext, hooks: Sequence[Hook]) -> list[Hook]:
        """Test the candidate, and publish it. Returns the post-hooks that are left to run."""
        session = self.session
        hooks = run_early_hooks(context, session, hooks)
        self._test()
        session.publish()
        for text in session.postponed:
            session.real.execute(text)
        if hooks:
            self._tested_rows = session.support.row_changes(session.relation)
        session.before_commit = self._before_commit
        return hooks

    def _before_commit(self) -> None:
        self._test_again_if_changed()
        self._is_published, self._tested_rows = True, None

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
            self._test()

    def _test(self) -> None:
        session = self.session
        session.real.begin()
        if session.existing and session.support.blocks_readers(session.relation):
            log.warning("A hook has locked %s, so its readers wait while its tests run.", session.relation)
        with session.testing():
            for index, test in enumerate(self._tests):
                log.info("Testing %s before it is published: %s", self._node.name, test.name)
                self.results[test.unique_id] = result = self._run_test(test)
                if result.failed and not self._can_go_on():
                    message = f"Skipped because {test.unique_id} ended the build's transaction."
                    for key in (later.unique_id for later in self._tests[index + 1 :]):
                        self.results[key] = Result(unique_id=key, status="skipped", message=message)
                    break
        if self._failed() and not self._is_published:
            raise _WithheldError("Not published.")

    def _can_go_on(self) -> bool:
        try:
            return bool(self.session.real.try_query("select 1"))
        except WarehouseError:
            return False

    def _run_test(self, test: Node) -> Result:
        session = self.session
        candidate = session.candidate or session.relation

        def redirect(context: RunContext) -> None:
            context.session = session.as_session()
            context.relations = context.relations.redirecting(self._node, candidate)

        def work(context: RunContext, node: Node) -> Result:
            result = materializing.test(context, node)
            if materializing.writes(context, test):
                self._failures.save(context, test)
            return result

        found: list[Result] = []
        try:
            with session.support.contained():
                found.append(
                    self._attempt(without_storing(test), work, session=session.real, before=redirect)
                )
                if found[0].failed:
                    raise _WithheldError("Its statements are undone.")
        except _WithheldError:
            pass
        result, names = found[0], (candidate.render(), session.relation.render())
        return replace(
            result,
            relation_name=None,
            compiled_code=result.compiled_code and result.compiled_code.replace(*names),
            run_code=result.run_code and result.run_code.replace(*names),
        )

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
        failed = self._failed()
        self.results = {key: result.with_wap("withheld") for key, result in self.results.items()}
        names = ", ".join(test.name for test in failed[:NAMED_TESTS])
        names += f" and {len(failed) - NAMED_TESTS} more" if len(failed) > NAMED_TESTS else ""
        state = "is unchanged" if self.session.existing else "was not created"
        return Result(
            unique_id=self._node.unique_id,
            status="error",
            message=f"Not published, since {names} did not pass. {self.session.relation} {state}.",
            adapter_response={WAP_KEY: "withheld"},
            retryable=all(self.results[test.unique_id].retryable for test in failed),
        )
