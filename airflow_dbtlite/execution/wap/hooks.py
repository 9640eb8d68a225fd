"""Running the post-hooks that change rows before the tests, and leaving the others for after them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from airflow_dbtlite.errors import CompileError, WarehouseError
from airflow_dbtlite.execution.wap.candidate import CHANGES, CandidateSession
from airflow_dbtlite.execution.wap.statements import Effect, Statement
from airflow_dbtlite.templating.context.running import RunContext
from airflow_dbtlite.templating.jinja.sandbox import Verbatim

Hook = Mapping[str, Any]


def run_early_hooks(context: RunContext, session: CandidateSession, hooks: Sequence[Hook]) -> list[Hook]:
    """Run the hooks up to the last that changes rows. Returns the rest, with what those have put off."""
    waiting: list[Hook] = []
    owners: list[tuple[Statement, Hook]] = []
    for hook in sorted(hooks, key=lambda hook: not hook.get("transaction", True)):
        waiting.append(hook)
        if not _must_run_early(context, session, hook):
            continue
        for early in waiting:
            known = list(session.postponed)
            with session.during("hooks"):
                context.call("run_hooks", [{**early, "transaction": True}], True)
            owners += ((statement, early) for statement in session.postponed if statement not in known)
        waiting.clear()
    left = [(statement, hook) for statement, hook in owners if statement in session.postponed]
    for statement, _ in left:
        session.postponed.remove(statement)
    return [*({**hook, "sql": Verbatim(statement.text)} for statement, hook in left), *waiting]


def may_change_rows(context: RunContext, session: CandidateSession, hooks: Sequence[Hook]) -> bool:
    """Tell whether a procedure is among the hooks that share the build's transaction."""
    inside = (_trial(context, session, hook) or () for hook in hooks if hook.get("transaction", True))
    return any(statement.effect is Effect.UNKNOWN for statements in inside for statement in statements)


def _must_run_early(context: RunContext, session: CandidateSession, hook: Hook) -> bool:
    if (statements := _trial(context, session, hook)) is None:  # it may read what it writes
        return True
    # A procedure finds the new rows only if they are in place.
    changes = CHANGES if session.candidate else (*CHANGES, Effect.UNKNOWN)
    # A later hook's query may need a scratch table.
    return any(
        statement.effect in changes
        or (statement.verb == "create" and {"temp", "temporary"} & statement.names)
        for statement in statements
    )


def _trial(context: RunContext, session: CandidateSession, hook: Hook) -> list[Statement] | None:
    """Return what a hook would send, or None if that fails. Only its queries are sent."""
    session.seen.clear()
    try:
        with session.during("trial"), session.support.contained(undo=True), _silenced(context):
            context.call("run_hooks", [{**hook, "transaction": True}], True)
    except (CompileError, WarehouseError):
        if not session.is_usable():
            raise
        return None
    return list(session.seen)


@contextmanager
def _silenced(context: RunContext) -> Iterator[None]:
    usual = {name: context.lookup(name) for name in ("log", "print")}
    context.values.update(dict.fromkeys(usual, lambda *_, **__: ""))
    try:
        yield
    finally:
        context.values.update(usual)
