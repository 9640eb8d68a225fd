"""The selector methods `state:`, `result:` and `source_status:`."""

from __future__ import annotations

from collections.abc import Callable, Collection
from functools import cached_property
from typing import get_args

from airflow_dbtlite.errors import CompileError
from airflow_dbtlite.manifest.nodes import Node, Status
from airflow_dbtlite.manifest.state.artifacts import Artifacts
from airflow_dbtlite.manifest.state.changes import Changes, Warn
from airflow_dbtlite.manifest.store import Manifest
from airflow_dbtlite.manifest.warn_error import NOTE

_PARTS = ("body", "configs", "persisted_descriptions", "relation", "macros", "contract")
_STATUSES = get_args(Status)


class StateMethods:
    """`own` has this project's last artifacts, and `unenforced` the constraints that are never checked."""

    def __init__(
        self, manifest: Manifest, state: Artifacts, own: Artifacts, unenforced: Collection[str], warn: Warn
    ) -> None:
        self._manifest, self._state, self._own = manifest, state, own
        self._unenforced, self._warn = unenforced, warn

    def __call__(self, method: str, value: str) -> Callable[[Node], bool]:
        if method == "state":
            return self._by_state(value)
        if method == "result":
            if value not in _STATUSES:
                self._warn(f"No result has the status '{value}'. There are: {', '.join(_STATUSES)}.", NOTE)
            statuses = self._state.statuses()
            return lambda node: statuses.get(node.unique_id) == value
        if value != "fresher":
            self._warn(f"'source_status:{value}' matches nothing. There is only source_status:fresher.", NOTE)
        before, now = self._state.load_times(), self._own.load_times()
        fresher = {key for key in now if key not in before or now[key].timestamp() > before[key].timestamp()}
        return lambda node: value == "fresher" and node.unique_id in fresher

    @cached_property
    def _changes(self) -> Changes:
        return Changes(self._manifest, self._state.manifest, self._unenforced, self._warn)

    def _by_state(self, value: str) -> Callable[[Node], bool]:
        changes = self._changes
        tests: dict[str, Callable[[Node], bool]] = {
            "new": lambda node: changes.earlier(node) is None,
            "old": lambda node: changes.earlier(node) is not None,
            "modified": changes.anything,
            "unmodified": lambda node: not changes.anything(node),
            **{f"modified.{part}": getattr(changes, part) for part in _PARTS},
        }
        if value not in tests:
            raise CompileError(f"'state:{value}' cannot be selected. Use one of: {', '.join(tests)}.")
        if value in ("modified", "unmodified", "modified.contract"):
            changes.check_removals()
        return tests[value]
