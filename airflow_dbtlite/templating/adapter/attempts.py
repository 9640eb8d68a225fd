"""The steps by which the built-in macros have a build recorded, and go on from an earlier attempt's write."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TypeVar

from airflow_dbtlite.errors import CompileError
from airflow_dbtlite.manifest.cache import digest
from airflow_dbtlite.templating.adapter.host import Host
from airflow_dbtlite.warehouses.outcome import Response

T = TypeVar("T")
SPLIT = "+"  # marks a step that is yet to be done, and is only a part of a hook


class AttemptMethods:
    _host: Host

    def earlier_write(self) -> Response | None:
        """Return the response to an earlier attempt's write, where that may outlive the attempt."""
        return Response("written by an earlier attempt") if self._host.is_resumed else None

    def steps_left(self, steps: Iterable[T]) -> list[T]:
        """Return those of the steps after the write, such as post-hooks, that no earlier attempt finished."""
        done, left = list(self._host.steps), []
        if not self._host.is_written and any(key[0] == SPLIT and key[1:] not in done for key in done):
            raise CompileError(
                "An earlier attempt has appended this model's rows, and failed within a post-hook that `wap` "
                "runs in parts. Run the rest of that hook by hand, and trigger a new run."
            )
        for step in steps:
            if done and (key := _key(step)) in done:
                done.remove(key)
            else:
                left.append(step)
        return left

    def note_written(self, hooks: Sequence[object], left: Sequence[object]) -> None:
        """Say that the rows are written, and which of the post-hooks are `left`. `wap` may have run others.

        It may also leave single statements of those, which no later attempt could tell apart.
        """
        self._host.is_written = True
        self._host.steps += (SPLIT + _key(part) for part in left if part not in hooks)
        self.note_steps(hook for hook in hooks if hook not in left)

    def note_steps(self, steps: Iterable[object], is_commit_next: bool = False) -> None:
        """Say that these steps are done. That is recorded once it lasts, or with the commit that makes it."""
        host = self._host
        if host.on_progress and host.is_written and host.session:
            host.steps += map(_key, steps)
            if not host.session.in_transaction or (is_commit_next and self._is_in_target_database()):
                host.on_progress()

    def note_built(self) -> None:
        """Say that nothing is left of the materialization but its commit."""
        host = self._host
        while host.on_built and host.node and not host.node.pointer and self._is_in_target_database():
            host.on_progress = None
            host.on_built.popitem()[1]()

    def _is_in_target_database(self) -> bool:
        """One transaction of DuckDB's writes to one database."""
        return self._host.node is None or self._host.node.database in (None, self._host.target.database)


def _key(step: object) -> str:
    return digest(step)[:8]
