"""Digests of what the project decides about a node. A DAG and the command line get the same ones."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable

from airflow_dbtlite.manifest.cache import digest
from airflow_dbtlite.manifest.fingerprints import Fingerprints
from airflow_dbtlite.manifest.impact import lineage
from airflow_dbtlite.manifest.nodes import Node
from airflow_dbtlite.templating.context.inputs import input_digest
from airflow_dbtlite.templating.context.running import RunContext

# A build does not read these, unless its hooks do.
_DESCRIPTIVE = frozenset({"meta", "tags", "docs", "group", "access", "state", "freshness", "wap"})


def has_extras(node: Node) -> bool:
    """Tell whether a build does more than write rows."""
    keys = ("pre-hook", "post-hook", "grants", "indexes", "persist_docs", "sql_header")
    return any(map(node.config.get, keys)) or bool((node.config.get("contract") or {}).get("enforced"))


def static_code(context: RunContext, node: Node, prints: Fingerprints, *, with_ancestors: bool) -> str:
    """Cover the node's files, and the macros that they name."""
    manifest = context.run.manifest
    config = {key: value for key, value in node.config.items() if key not in _DESCRIPTIVE}
    described = (node.config, node.description, node.columns, node.details.get("constraints"))
    above = lineage(node, manifest, lambda other: with_ancestors or other is node or other.is_ephemeral)
    code = sorted(prints.code(n) for n in above if with_ancestors or n is node or n.is_ephemeral)
    parts: list[object] = [code, config, described if has_extras(node) else None, node.pointer]
    if node.resource_type == "seed":
        with (manifest.project_dir / manifest.settings.file_of(node)).open("rb") as file:
            parts.append(hashlib.file_digest(file, "sha256").hexdigest())
    elif node.resource_type == "test":
        parts.append(context.invocation.store_failures)
    return digest(parts)[:16]


def values_of(context: RunContext, keys: Iterable[str]) -> str:
    """Cover the macros, vars and other values that a build was seen to use."""
    manifest = context.run.manifest

    def value(key: str) -> object:
        kind, _, name = key.partition(":")
        if kind == "macro":
            package, _, macro = name.partition(".")
            is_defined = macro in context.engine.macros.names.get(package, ())
            return is_defined and context.engine.macros.load(package, macro).macro_sql
        if kind == "var":
            return context.vars.get(name)
        if kind == "graph":
            return manifest.edition
        if kind == "target" and name != "*":
            return context.lookup("target").get(name)
        return kind in ("date", "invocation") or input_digest(
            key, context.invocation, manifest.target, manifest.vars
        )

    return digest([(key, value(key)) for key in keys])[:16]
