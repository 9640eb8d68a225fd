"""Refusing `wap` where a build cannot be held back."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from airflow_dbtlite.errors import CompileError
from airflow_dbtlite.manifest.nodes import Node
from airflow_dbtlite.project.yaml.entries import Entry
from airflow_dbtlite.templating.context.base import Engine
from airflow_dbtlite.templating.lookup import BUILT_IN

MATERIALIZATIONS = ("table", "view", "incremental", "seed", "snapshot")


def check_wap(engine: Engine, node: Node, own: Sequence[Entry], note: Callable[[CompileError], None]) -> None:
    """`own` has the node's own config, as opposed to its folder's."""
    kind, path = str(node.materialized), engine.settings.file_of(node)
    settings = (node.config.get("wap"), node.config["meta"].get("wap"))
    if odd := [value for value in settings if str(value).lower() not in ("true", "false", "none")]:
        note(CompileError(f"`wap` is {odd[0]!r}, so it is off. Set it to true or false.", path, node.line))
    # An ephemeral model publishes nothing, so its folder's setting can pass it by.
    is_asked = any("wap" in entry.data or "wap" in (entry.data.get("meta") or ()) for entry in own)
    if node.is_ephemeral and is_asked and node.setting("wap") == "true":
        reason = "The materialization 'ephemeral' publishes nothing, so it does not support `wap`."
    elif not node.is_wap:
        return
    elif not engine.warehouse.supports_wap:
        reason = f"`wap` is not supported on {engine.target.type}."
    elif kind not in MATERIALIZATIONS:
        reason = f"The materialization '{kind}' does not support `wap`; {', '.join(MATERIALIZATIONS)} do."
    elif package := _replaced_by(engine, kind):
        reason = f"The materialization '{kind}' of {package} replaces the built-in one, which `wap` needs."
    else:
        return
    raise CompileError(f"{reason} Set `wap: false` for {node.name}.", path, node.line)


def _replaced_by(engine: Engine, kind: str) -> str | None:
    found = [package for package, _ in engine.macros.defined(engine.macros.materialization_order(kind))]
    # A warehouse's own `seed` and `snapshot` may wrap the project's `default` one.
    reached = found if kind in ("seed", "snapshot") else found[:1]
    return next((package for package in reached if package != BUILT_IN), None)
