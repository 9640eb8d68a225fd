"""Warnings for what dbt refuses and dbtlite can run."""

from __future__ import annotations

import re
from collections.abc import Iterator

from airflow_dbtlite.compiler.builder import Builder
from airflow_dbtlite.compiler.validation.colours import is_colour
from airflow_dbtlite.errors import CompileError
from airflow_dbtlite.manifest.nodes import REFERABLE, Node
from airflow_dbtlite.project.yaml.entries import Entry

_VERSION = re.compile(r"\d+(\.\d+)?|\d+\.\d+\.\d+\S*")
_SAID = "dbt refuses this: {}."


def project_faults(config: Entry) -> Iterator[CompileError]:
    if "version" in config and not _VERSION.fullmatch(str(config.get("version", 0))):
        yield config.error(_SAID.format("`version` must be a number, such as '1.0.0'"), "version")
    if not isinstance(config.get("dbt-cloud", {}), dict):
        yield config.error(_SAID.format("`dbt-cloud` must be a mapping"), "dbt-cloud")


def refused_by_dbt(builder: Builder, node: Node) -> Iterator[CompileError]:
    for fault in _faults(builder, node):
        yield CompileError(_SAID.format(fault), builder.settings.file_of(node), node.line)


def _faults(builder: Builder, node: Node) -> Iterator[str]:
    kind, config, flags = node.resource_type, node.config, builder.settings.flags
    if kind in ("seed", "test") and node.materialized != kind:
        yield f"a {kind} cannot be materialized as '{node.materialized}'"
    if (
        kind == "source"
        and " " in (node.source_name or "")
        and flags.get("require_source_and_semantic_model_names_without_spaces")
    ):
        yield "a source's name cannot hold a space"
    if kind not in REFERABLE:
        return
    if " " in node.name and flags.get("require_resource_names_without_spaces", True):
        yield f"a {kind}'s name cannot hold a space"
    if (colour := config["docs"].get("node_color")) and not is_colour(str(colour)):
        yield f"the `node_color` {colour!r} is neither a colour's name nor its hex code"
    if kind == "seed" and node.parents:
        yield "a seed's hooks cannot read other nodes"
    if kind == "seed" and config["delimiter"] == "":
        yield "`delimiter` is empty. A comma is used"
    if kind == "model":
        yield from _model_faults(builder, node)


def _model_faults(builder: Builder, node: Node) -> Iterator[str]:
    config = node.config
    if node.is_ephemeral and config["access"] == "public":
        yield "an ephemeral model cannot be public"
    if config["contract"]["enforced"] and not node.columns:
        yield "an enforced contract needs the model's columns in a property file"
    after = config["freshness"].get("build_after") if isinstance(config["freshness"], dict) else None
    if isinstance(after, dict) and (after.get("count") is None) != (after.get("period") is None):
        yield "`freshness.build_after` needs both `count` and `period`"
    if not node.is_ephemeral and not node.problems:
        macro = builder.engine.macros.materialization(config["materialized"])
        if node.language not in macro.details["supported_languages"]:
            yield f"the materialization '{node.materialized}' does not list sql among its languages"
