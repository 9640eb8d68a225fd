"""Running the post-hooks that change rows before the tests, and leaving the others for after them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from airflow_dbtlite.errors import CompileError, WarehouseError
from airflow_dbtlite.execution.wap.candidate import CHANGES, CandidateSession
from airflow_dbtlite.execution.wap.statements import Effect
from airflow_dbtlite.templating.context.running import RunContext
from airflow_dbtlite.templating.jinja.sandbox import Verbatim

Hook = Mapping[str, Any]


def run_early_hooks(context: RunContext, session: CandidateSession, hooks: Sequence[Hook]) -> list[Hook]:
    """Run the hooks up to the last that changes rows. Returns the rest, with what those have put off."""
    hooks = sorted(hooks, key=lambda hook: not hook.get("transaction", True))
    effects = [_trial(context, session, hook) for hook in hooks]
    # A procedure finds the new rows only if they are in place.
    changes = {*CHANGES} if session.candidate else {*CHANGES, Effect.UNKNOWN}
    last = max((index for index, found in enumerate(effects) if found & changes), default=-1)
    rest: list[Hook] = []
    for index, hook in enumerate(hooks):
        if index > last or not effects[index] & {*changes, Effect.OTHER}:
            rest.append(hook)
            continue
        before = len(session.postponed)
        with session.during("hooks"):
            context.call("run_hooks", [{**hook, "transaction": True}], True)
        rest += ({**hook, "sql": Verbatim(text)} for text in session.postponed[before:])
        del session.postponed[before:]
    return rest


def _trial(context: RunContext, session: CandidateSession, hook: Hook) -> set[Effect]:
    """Return what a hook would do. Only its queries are sent."""
    session.seen.clear()
    try:
        with session.during("trial"), session.support.contained(undo=True), _silenced(context):
            context.call("run_hooks", [{**hook, "transaction": True}], True)
    except (CompileError, WarehouseError):  # it may read what it writes
        return {Effect.ROWS}
    return {statement.effect for statement in session.seen}


@contextmanager
def _silenced(context: RunContext) -> Iterator[None]:
    usual = {name: context.lookup(name) for name in ("log", "print")}
    context.values.update(dict.fromkeys(usual, lambda *_, **__: ""))
    try:
        yield
    finally:
        context.values.update(usual)
