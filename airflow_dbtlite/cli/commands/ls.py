"""`dbtlite ls`."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec

from airflow_dbtlite.cli.options import Options
from airflow_dbtlite.cli.session import CommandSession
from airflow_dbtlite.execution.artifacts.documents import encode
from airflow_dbtlite.manifest.documents import node_document
from airflow_dbtlite.manifest.nodes import Node, Settings
from airflow_dbtlite.manifest.selection.methods import BY_NAME

DEFAULT_KEYS = (
    *("name", "resource_type", "package_name", "original_file_path", "unique_id"),
    *("alias", "source_name", "tags", "config", "depends_on"),
)


def execute(session: CommandSession) -> bool:
    chosen = session.choose()
    session.write_manifest()
    for key in sorted(chosen):
        session.display.write(describe(session.graph.nodes[key], session.manifest.settings, session.options))
    return True


def describe(node: Node, settings: Settings, options: Options) -> str:
    if options.output == "path":
        return node.original_file_path
    if options.output == "json":
        keys = [key for given in options.output_keys for key in given.split()] or DEFAULT_KEYS
        return json.dumps(msgspec.json.decode(encode(dict(_pick(node_document(node, settings), keys)))))
    if options.output == "name":
        return search_name(node)
    if node.resource_type in BY_NAME:
        return f"{node.resource_type}:{node.package_name}.{search_name(node)}"
    return ".".join(node.fqn)


def search_name(node: Node) -> str:
    if node.source_name:
        return f"{node.source_name}.{node.name}"
    if node.version is None:
        return node.name
    return f"{node.name}{'.' if node.resource_type == 'model' else '_'}v{node.version}"


def _pick(document: dict[str, Any], keys: Sequence[str]) -> Iterator[tuple[str, Any]]:
    for key in keys:
        value: Any = document
        for part in key.split("."):
            if not isinstance(value, dict) or part not in value:
                break
            value = value[part]
        else:
            yield key, value
