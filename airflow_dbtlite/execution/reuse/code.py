"""Digests of what the project decides about a node. A DAG and the command line get the same ones."""

from __future__ import annotations

import hashlib
import os
import re
from collections.abc import Iterable

from airflow_dbtlite.manifest.cache import digest
from airflow_dbtlite.manifest.fingerprints import Fingerprints
from airflow_dbtlite.manifest.impact import lineage
from airflow_dbtlite.manifest.nodes import Node
from airflow_dbtlite.templating.context.inputs import input_digest
from airflow_dbtlite.templating.context.running import RunContext

# A build does not read these, unless its hooks do.
_DESCRIPTIVE = frozenset({"meta", "tags", "docs", "group", "access", "state", "freshness", "wap"})
_VARIABLE = re.compile(r"""\b(env_)?var\(\s*["']([^"']+)""")


def has_extras(node: Node) -> bool:
    """Tell whether a build does more than write rows."""
    keys = ("pre-hook", "post-hook", "grants", "indexes", "persist_docs", "sql_header")
    return any(map(node.config.get, keys)) or bool((node.config.get("contract") or {}).get("enforced"))


def static_code(context: RunContext, node: Node, prints: Fingerprints, *, with_ancestors: bool) -> str:
    """Cover the node's files, and the macros that they name."""
    manifest = context.run.manifest

    def code_of(each: Node) -> str:
        config = {key: value for key, value in each.config.items() if key not in _DESCRIPTIVE}
        if each.resource_type != "seed":
            return digest(prints.code(each), config)
        with (manifest.project_dir / manifest.settings.file_of(each)).open("rb") as file:
            return digest(prints.code(each), config, hashlib.file_digest(file, "sha256").hexdigest())

    described = (node.config, node.description, node.columns, node.details.get("constraints"))
    above = lineage(node, manifest, lambda other: with_ancestors or other is node or other.is_ephemeral)
    code = sorted(code_of(n) for n in above if with_ancestors or n is node or n.is_ephemeral)
    stores = context.invocation.store_failures if node.resource_type == "test" else None
    return digest(code, described if has_extras(node) else None, node.pointer, stores)[:16]


def granting_hooks(context: RunContext, prints: Fingerprints) -> str:
    """Cover the project's own on-run-end hooks that grant. Only a build takes back what they gave before."""
    hooks = context.run.manifest.of_type("operation")
    own = (hook for hook in hooks if "on-run-end" in hook.tags and hook.package_name == context.settings.name)
    texts = [text for hook in own if "grant" in (text := prints.text_reached_by(hook)).lower()]
    named = (found for text in texts for found in _VARIABLE.findall(text))
    values = [(os.environ if is_env else context.vars).get(name) for is_env, name in named]
    return digest(texts, values)[:16] if texts else ""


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
        if kind == "selected_resources":
            return sorted(context.invocation.selected())
        if kind == "graph":
            return manifest.edition
        if kind == "target" and name != "*":
            return context.lookup("target").get(name)
        return kind in ("date", "invocation") or input_digest(
            key, context.invocation, manifest.target, manifest.vars
        )

    return digest([(key, value(key)) for key in keys])[:16]
