"""manifest.json in dbt's format. Its entries are kept encoded, so that writing it again is mostly copying."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Mapping
from typing import Any

import msgspec

from airflow_dbtlite.collector import collector_paused
from airflow_dbtlite.execution.artifacts.documents import Document, compiled_path, metadata
from airflow_dbtlite.execution.results import Result
from airflow_dbtlite.manifest.cache import cached
from airflow_dbtlite.manifest.documents import CODE_SECTIONS, SECTIONS, macro_document, node_document
from airflow_dbtlite.manifest.nodes import Node, Settings
from airflow_dbtlite.manifest.store import Manifest
from airflow_dbtlite.templating.invocation import Invocation

_encode = msgspec.json.Encoder(enc_hook=str).encode


class _Entry(msgspec.Struct, frozen=True, array_like=True):
    section: str
    json: memoryview
    parents: list[str]
    group: str | None


class _Encoded(msgspec.Struct, frozen=True):
    nodes: dict[str, _Entry]
    orphans: dict[str, _Entry]
    sections: dict[str, memoryview]
    groups: list[str]
    reparsed: list[str]


@collector_paused()
def manifest_document(
    manifest: Manifest, invocation: Invocation, results: Iterable[Result] = (), target_path: str = "target"
) -> Document:
    settings, header = manifest.settings, manifest.header
    if manifest.target.is_secret:
        kept = _encoded(manifest)
    else:
        project = settings.name, manifest.target, manifest.vars  # in any checkout
        kept = cached("json", project, _Encoded, lambda: _encoded(manifest), header.compile_id)
    entries = kept.nodes | {
        key: _entry(manifest.node(key), settings) for key in (*kept.reparsed, *header.reparsed)
    }
    for result in results:
        key, code = result.unique_id, result.compiled_code
        if code is not None and key in entries and entries[key].section in CODE_SECTIONS:
            node = manifest.node(key)
            path = f"{target_path}/{compiled_path(node)}"
            fields = {"compiled": True, "compiled_code": code, "compiled_path": path}
            fields |= _with_foreign_keys(node, result.foreign_keys) if result.foreign_keys else {}
            entries[key] = _entry(node, settings, None if node.resource_type == "seed" else fields)
    sections: dict[str, Document] = {section: {} for section in SECTIONS.values()}
    for key, entry in (entries | kept.orphans).items():
        sections[entry.section][key] = msgspec.Raw(entry.json)
    about = {
        "project_name": settings.name,
        "project_id": hashlib.md5(settings.name.encode(), usedforsecurity=False).hexdigest(),
        "user_id": None,
        "send_anonymous_usage_stats": False,
        "adapter_type": manifest.target.type,
        "quoting": {"column": None, **settings.quoting},
        "run_started_at": invocation.started_at,
    }
    return {
        "metadata": metadata("manifest/v12", invocation) | about,
        **sections,
        **{name: msgspec.Raw(json) for name, json in kept.sections.items()},
        "selectors": settings.selectors,
        **_maps(entries, kept.groups),
    }


def with_database(document: Document, database: str) -> Document:
    """Name the database of each node and source that has none. Catalogs match tables by it."""

    def named(raw: msgspec.Raw) -> Document:
        entry: Document = msgspec.json.decode(raw)
        return entry | {"database": entry.get("database") or database}

    return document | {
        section: {key: named(raw) for key, raw in document[section].items()}
        for section in (*CODE_SECTIONS, "sources")
    }


def _with_foreign_keys(node: Node, relations: Mapping[str, str]) -> Document:
    def resolved(owner: Mapping[str, Any]) -> Document:
        listed = owner.get("constraints", ())
        return {"constraints": [c | {"to": relations.get(c["to"], c["to"])} for c in listed]}

    return resolved(node.details) | {"columns": {name: c | resolved(c) for name, c in node.columns.items()}}


def _encoded(manifest: Manifest) -> _Encoded:
    settings = manifest.settings
    disabled: dict[str, list[Document]] = {}
    for node in manifest.disabled():
        disabled.setdefault(node.unique_id, []).append(node_document(node, settings))
    macros = {macro.unique_id: macro_document(macro) for macro in manifest.macros()}
    sections = {"macros": macros, "docs": manifest.docs, "disabled": disabled}
    return _Encoded(
        {key: _entry(node, settings) for key, node in manifest.nodes.items()},
        {node.unique_id: _entry(node, settings) for node in manifest.orphans()},
        {name: memoryview(_encode(section)) for name, section in sections.items()},
        [node.name for node in manifest.of_type("group")],
        manifest.header.reparsed,
    )


def _entry(node: Node, settings: Settings, fields: Document | None = None) -> _Entry:
    document = node_document(node, settings, copy=False)
    document.update(fields or ())
    json = memoryview(_encode(document))
    return _Entry(SECTIONS[node.resource_type], json, sorted(set(node.parents)), node.group)


def _maps(entries: Mapping[str, _Entry], group_names: Iterable[str]) -> Document:
    parents = {key: entry.parents for key, entry in entries.items() if entry.section != "groups"}
    children: dict[str, list[str]] = {key: [] for key in parents}
    groups: dict[str, list[str]] = {name: [] for name in group_names}
    for key in sorted(parents):
        for parent in parents[key]:
            children.setdefault(parent, []).append(key)
        if (group := entries[key].group) in groups:
            groups[group].append(key)
    return {"parent_map": parents, "child_map": children, "group_map": groups}
