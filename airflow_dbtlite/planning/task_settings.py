"""The Airflow arguments that a project gives its own tasks, under `meta: {dbtlite: ...}`."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import timedelta
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from airflow_dbtlite.errors import CompileError, did_you_mean
from airflow_dbtlite.manifest.nodes import TESTS, Node, Settings

META_KEY = "dbtlite"
Name = Annotated[str, Meta(min_length=1, max_length=256)]
INT32 = 2**31 - 1  # the width of Airflow's columns
WANTED = {
    "pool": "a pool's name",
    "queue": "a queue's name",
    "retries": "a whole number of zero or more",
    "execution_timeout": "a number of seconds above zero",
    "priority_weight": "a whole number",
}


class TaskSettings(Struct, frozen=True, omit_defaults=True):
    """The operator arguments that a node's `meta` may set."""

    pool: Name | None = None
    queue: Name | None = None
    retries: Annotated[int, Meta(ge=0, le=INT32)] | None = None
    execution_timeout: Annotated[float, Meta(gt=0, le=INT32)] | None = None
    priority_weight: Annotated[int, Meta(ge=-INT32, le=INT32)] | None = None

    def arguments(self) -> dict[str, Any]:
        given: dict[str, Any] = msgspec.to_builtins(self)
        if self.execution_timeout:
            given["execution_timeout"] = timedelta(seconds=self.execution_timeout)
        return given


def settings_for(nodes: Sequence[Node], settings: Settings) -> TaskSettings:
    """Merge the settings of a task's nodes.

    A model's beat those of its tests. Among tests, the greatest number and the first name win.
    """
    merged: dict[str, Any] = {}
    for node in nodes:
        for key, value in _own(node, settings).items():
            old = merged.get(key, value)
            merged[key] = old if isinstance(value, str) else max(old, value)
    for node in nodes:
        if node.resource_type not in TESTS:
            merged |= _own(node, settings)
    return TaskSettings(**merged)


def _own(node: Node, settings: Settings) -> dict[str, Any]:
    def error(problem: str) -> CompileError:
        places = [node.patch_path.partition("://")[2]] if node.patch_path else []
        elsewhere = " or ".join([*places, "dbt_project.yml"])
        message = f"In the meta of '{node.name}' (set here, or in {elsewhere}), {problem}"
        return CompileError(message, settings.file_of(node), node.line)

    written = (node.config.get("meta") or {}).get(META_KEY)
    if written is None:
        return {}
    if not isinstance(written, dict):
        raise error(f"`{META_KEY}` is {written!r}. Give a mapping, such as {{pool: heavy}}.")
    given: dict[str, Any] = {}
    for key, value in written.items():
        if key not in WANTED:
            hint = did_you_mean(str(key), WANTED, f"Use one of: {', '.join(WANTED)}.")
            raise error(f"`{META_KEY}` has no setting '{key}'.{hint}")
        try:
            # Not strict, because a number from env_var() is text.
            given |= msgspec.to_builtins(msgspec.convert({key: value}, TaskSettings, strict=False))
        except msgspec.ValidationError:
            raise error(f"`{META_KEY}.{key}` is {value!r}. Give {WANTED[key]}.") from None
    return given
