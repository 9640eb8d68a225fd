"""Nodes and macros as dbt shows them in manifest.json, `graph` and `model`."""

from __future__ import annotations

from typing import Any

from msgspec import to_builtins

from airflow_dbtlite.manifest.nodes import Macro, Node, Settings

SECTIONS = {
    **dict.fromkeys(("model", "seed", "snapshot", "test", "analysis", "operation"), "nodes"),
    "function": "functions",
    "source": "sources",
    "exposure": "exposures",
    "group": "groups",
    "metric": "metrics",
    "semantic_model": "semantic_models",
    "saved_query": "saved_queries",
    "unit_test": "unit_tests",
}
CODE_SECTIONS = ("nodes", "functions")


def node_document(node: Node, settings: Settings, *, copy: bool = True) -> dict[str, Any]:
    """Return a mapping that a template may change. Without `copy`, it shares values with the node."""
    document: dict[str, Any] = {
        "name": node.name,
        "resource_type": node.resource_type,
        "package_name": node.package_name,
        "path": node.path,
        "original_file_path": node.original_file_path,
        "unique_id": node.unique_id,
        "description": node.description,
        "config": node.config,
    }
    if node.resource_type != "group":
        document |= {"fqn": list(node.fqn), "created_at": 0.0}
    if node.resource_type == "source":
        document |= _relation_fields(node) | _source_fields(node)
    elif SECTIONS[node.resource_type] in CODE_SECTIONS:
        document |= _relation_fields(node) | _code_fields(node, settings)
    elif node.resource_type == "unit_test":
        document |= {"depends_on": _depends_on(node), "checksum": node.checksum, "schema": node.schema}
    elif node.resource_type != "group":
        document |= _consumer_fields(node)
    document.update(node.details)
    document.pop("contract_checksum", None)
    fresh: dict[str, Any] = to_builtins(document) if copy else document
    return fresh


def macro_document(macro: Macro) -> dict[str, Any]:
    meta = dict(macro.details.get("meta", {}))
    if macro.is_materialization:
        meta["is_materialization"] = True
    return {
        "name": macro.name,
        "resource_type": "macro",
        "package_name": macro.package_name,
        "path": macro.original_file_path,
        "original_file_path": macro.original_file_path,
        "unique_id": macro.unique_id,
        "macro_sql": macro.macro_sql,
        "depends_on": {"macros": []},
        "description": "",
        "docs": _shown(),
        "config": {"meta": dict(meta), "docs": _shown()},
        "patch_path": None,
        "arguments": [],
        "created_at": 0.0,
        "supported_languages": None,
        **to_builtins(macro.details),
        "meta": meta,
    }


def _shown() -> dict[str, Any]:
    return {"show": True, "node_color": None}


def _depends_on(node: Node) -> dict[str, list[str]]:
    return {"macros": list(node.macros), "nodes": list(node.parents)}


def _refs(node: Node) -> list[dict[str, Any]]:
    return [{"name": ref.name, "package": ref.package, "version": ref.version} for ref in node.refs]


def _relation_fields(node: Node) -> dict[str, Any]:
    return {
        "database": node.database,
        "schema": node.schema,
        "relation_name": node.relation_name,
        "tags": list(node.tags),
        "columns": node.columns,
        "meta": node.config.get("meta", {}),
        "patch_path": node.patch_path,
        "unrendered_config": {},
        "doc_blocks": [],
    }


def _source_fields(node: Node) -> dict[str, Any]:
    checked = {key: node.config.get(key) for key in ("freshness", "loaded_at_field", "loaded_at_query")}
    return {"source_name": node.source_name, "identifier": node.alias, **checked}


def _code_fields(node: Node, settings: Settings) -> dict[str, Any]:
    fields: dict[str, Any] = {
        "alias": node.alias,
        "checksum": {"name": "sha256" if node.checksum else "none", "checksum": node.checksum},
        "group": node.config.get("group"),
        "docs": _shown() | node.config.get("docs", {}),
        "build_path": None,
        "raw_code": node.raw_code,
    }
    if node.resource_type == "seed":
        root = settings.package_roots.get(node.package_name) or "."
        return fields | {"root_path": root, "depends_on": {"macros": list(node.macros)}}
    fields |= {
        "language": "sql",
        "refs": _refs(node),
        "sources": [list(source) for source in node.sources],
        "metrics": [],
        "functions": [list(names) for names in node.functions],
        "depends_on": _depends_on(node),
        "compiled_path": None,
        "contract": {"enforced": False, "alias_types": True, "checksum": None}
        | node.config.get("contract", {}),
    }
    if node.resource_type == "model":
        fields["contract"]["checksum"] = node.details.get("contract_checksum")
        fields |= {
            "access": node.config.get("access", "protected"),
            "constraints": [],
            "version": node.version,
            "latest_version": node.latest_version,
            "deprecation_date": None,
            "primary_key": [],
            "time_spine": None,
        }
    if test := node.generic_test:
        on_source = test.file_key_name.startswith("sources.")
        fields |= {
            "column_name": test.column_name,
            "file_key_name": test.file_key_name,
            "attached_node": None if on_source else node.attached_node,
            "test_metadata": {
                "name": test.name,
                "kwargs": test.kwargs,
                "namespace": test.namespace,
            },
        }
    return fields


def _consumer_fields(node: Node) -> dict[str, Any]:
    """Return what exposures and the semantic layer's resources have."""
    fields: dict[str, Any] = {"depends_on": _depends_on(node), "refs": _refs(node), "unrendered_config": {}}
    if node.resource_type in ("exposure", "metric"):
        fields |= {
            "sources": [list(source) for source in node.sources],
            "metrics": [],
            "meta": node.config.get("meta", {}),
        }
    if node.resource_type != "semantic_model":
        fields["tags"] = list(node.tags)
    if node.resource_type != "exposure":
        fields["group"] = node.config.get("group")
    return fields
