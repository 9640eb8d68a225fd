"""The stored form of a manifest: one SQLite file, from which a task reads only what it needs."""

from __future__ import annotations

import copy
import os
import sqlite3
import threading
import weakref
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec

from airflow_dbtlite.errors import CompileError, did_you_mean
from airflow_dbtlite.manifest.nodes import BUILT, Macro, Node, Settings
from airflow_dbtlite.manifest.target import TargetProfile

SCHEMA = """
pragma page_size = 16384;
create table header (body blob);
create table nodes (id text primary key, kind text, name text, body blob);
create table disabled (orphan integer, body blob);
create table macros (package text, name text, body blob, primary key (package, name));
create table docs (id text primary key, body blob);
create table templates (text text primary key, code blob);
create table files (path blob primary key, digest blob);
create index nodes_by_kind on nodes (kind);
create index nodes_by_name on nodes (name) where name is not null;
"""
_encode = msgspec.msgpack.Encoder().encode
_decode_node = msgspec.msgpack.Decoder(Node).decode
_decode_macro = msgspec.msgpack.Decoder(Macro).decode


class Sibling(msgspec.Struct, frozen=True):
    """What compiling took from another project."""

    folder: str | None  # beside this project's; None if there was no such project
    models: dict[str, str]  # a digest of each, by name


class Header(msgspec.Struct, frozen=True):
    """A manifest's settings, and what it was compiled from, which tells whether it is still current."""

    settings: Settings
    macro_names: dict[str, list[str]]
    reads: list[tuple[str, str, tuple[str, ...]]]  # the files and folders that compiling looked at
    files_digest: str
    inputs: dict[str, str]  # a digest of each environment variable or flag that compiling read
    setting_inputs: list[str]  # those read by YAML or by a macro that makes names, and not by a node's code
    compile_id: str  # names the full compile that this manifest comes from
    reparsed: list[str] = []  # the models that have been compiled again since
    siblings: dict[str, Sibling] = {}  # by project name


class Contents(msgspec.Struct, frozen=True):
    """All that the compiler produces."""

    header: Header
    nodes: Sequence[Node]
    disabled: Sequence[Node]
    orphans: Sequence[Node]
    macros: Sequence[Macro]
    docs: Mapping[str, dict[str, Any]]
    templates: Mapping[str, bytes]
    files: Mapping[str, bytes]  # a digest of each


def serialize(contents: Contents) -> bytes:
    rows: dict[str, list[tuple[Any, ...]]] = {
        "header values (?)": [(_encode(contents.header),)],
        "nodes values (?, ?, ?, ?)": [
            (node.unique_id, node.resource_type, _lookup_name(node), _encode(node)) for node in contents.nodes
        ],
        "disabled values (?, ?)": [
            *((False, _encode(node)) for node in contents.disabled),
            *((True, _encode(node)) for node in contents.orphans),
        ],
        "macros values (?, ?, ?)": [(m.package_name, m.name, _encode(m)) for m in contents.macros],
        "docs values (?, ?)": [(key, _encode(doc)) for key, doc in contents.docs.items()],
        "templates values (?, ?)": list(contents.templates.items()),
        "files values (?, ?)": [(os.fsencode(path), digest) for path, digest in contents.files.items()],
    }
    with closing(sqlite3.connect(":memory:")) as database:
        database.executescript(SCHEMA)
        for table, values in rows.items():
            database.executemany(f"insert into {table}", values)
        database.commit()
        return database.serialize()


def _lookup_name(node: Node) -> str | None:
    return node.name if node.resource_type in BUILT or node.resource_type == "source" else None


def cache_key(project_dir: Path, target: TargetProfile, vars: Mapping[str, Any]) -> object:
    return str(project_dir), target, vars


class Manifest:
    """A compiled project, with the target and vars that it was compiled for. Safe to share among threads."""

    def __init__(
        self, stored: Path | bytes, project_dir: Path, target: TargetProfile, vars: Mapping[str, Any]
    ) -> None:
        self.project_dir = project_dir
        self.target = target
        self.vars = vars
        self._lock = threading.Lock()
        # A stored file is only ever replaced whole, so readers need no locks.
        address = (
            f"{stored.absolute().as_uri()}?immutable=1&mode=ro" if isinstance(stored, Path) else ":memory:"
        )
        self._database = sqlite3.connect(address, uri=True, check_same_thread=False)
        # Copies share the lock, so the database stays open while any of them lives.
        weakref.finalize(self._lock, self._database.close)
        if isinstance(stored, bytes):
            self._database.deserialize(stored)
        self._loaded: dict[str, Node] = {}
        self.header = msgspec.msgpack.decode(self._column("select body from header")[0], type=Header)
        self.settings = self.header.settings

    @property
    def cache_key(self) -> object:
        """With `edition`, a key for `cache.cached` that changes whenever this manifest could."""
        return cache_key(self.project_dir, self.target, self.vars)

    @property
    def edition(self) -> object:
        return self.header.files_digest, self.header.inputs, self.header.siblings

    def serialized(self) -> bytes:
        with self._lock:
            return self._database.serialize()

    def with_changes(
        self, vars: Mapping[str, Any], settings: Settings | None = None, nodes: Sequence[Node] = ()
    ) -> Manifest:
        """Return this project under other vars, given the settings and nodes that they change."""
        changed = self.updated(nodes=nodes) if nodes else copy.copy(self)
        changed.vars, changed.settings = vars, settings or self.settings
        return changed

    def updated(
        self,
        *,
        header: Header | None = None,
        nodes: Iterable[Node] = (),
        macros: Iterable[Macro] = (),
        files: Mapping[str, bytes] | None = None,
    ) -> Manifest:
        """Return a copy in which these replace the entries of the same names."""
        other = Manifest(self.serialized(), self.project_dir, self.target, self.vars)
        by_id = {node.unique_id: node for node in nodes}
        header = header or self.header
        other.header = msgspec.structs.replace(header, reparsed=sorted({*header.reparsed, *by_id}))
        updates: dict[str, list[tuple[Any, ...]]] = {
            "header set body = ?": [(_encode(other.header),)],
            "nodes set body = ? where id = ?": [(_encode(node), key) for key, node in by_id.items()],
            "macros set body = ? where package = ? and name = ?": [
                (_encode(macro), macro.package_name, macro.name) for macro in macros
            ],
            "files set digest = ? where path = ?": [
                (digest, os.fsencode(path)) for path, digest in (files or {}).items()
            ],
        }
        for statement, rows in updates.items():
            other._database.executemany(f"update {statement}", rows)
        other._database.commit()
        return other

    def file_digests(self) -> dict[str, bytes]:
        with self._lock:
            rows = self._database.execute("select path, digest from files")
            return {os.fsdecode(path): digest for path, digest in rows}

    def _column(self, query: str, *parameters: str) -> list[Any]:
        with self._lock:
            return [row[0] for row in self._database.execute(query, parameters)]

    def size(self) -> int:
        return int(self._column("select count(*) from nodes")[0])

    def node(self, unique_id: str) -> Node:
        if unique_id not in self._loaded:
            found = self._column("select body from nodes where id = ?", unique_id)
            if not found:
                raise CompileError(f"The project has no '{unique_id}'.{did_you_mean(unique_id, self.nodes)}")
            self._loaded[unique_id] = _decode_node(found[0])
        return self._loaded[unique_id]

    def has(self, unique_id: str) -> bool:
        return unique_id in self._loaded or bool(self._column("select 1 from nodes where id = ?", unique_id))

    def named(self, name: str) -> list[Node]:
        """Return the models, seeds, snapshots, functions and source tables with this name."""
        return [self.node(key) for key in self._column("select id from nodes where name = ?", name)]

    def of_type(self, resource_type: str) -> list[Node]:
        rows = self._column("select body from nodes where kind = ? order by rowid", resource_type)
        return list(map(_decode_node, rows))

    @cached_property
    def nodes(self) -> dict[str, Node]:
        """Every enabled node. This reads the whole project, so a task should not touch it."""
        rows = self._column("select body from nodes order by rowid")
        nodes = {node.unique_id: node for node in map(_decode_node, rows)}
        self._loaded.update(nodes)
        return nodes

    def disabled(self) -> list[Node]:
        return list(map(_decode_node, self._column("select body from disabled where not orphan")))

    def orphans(self) -> list[Node]:
        """Return the tests of missing or disabled nodes. They never run, yet dbt lists them under `nodes`."""
        return list(map(_decode_node, self._column("select body from disabled where orphan")))

    def macro(self, package: str, name: str) -> Macro:
        query = "select body from macros where package = ? and name = ?"
        return _decode_macro(self._column(query, package, name)[0])

    def macros(self) -> list[Macro]:
        return list(map(_decode_macro, self._column("select body from macros order by rowid")))

    @cached_property
    def docs(self) -> dict[str, dict[str, Any]]:
        """Docs blocks in dbt's form, by unique id."""
        blocks = map(msgspec.msgpack.decode, self._column("select body from docs order by rowid"))
        return {block["unique_id"]: block for block in blocks}

    def template(self, text: str) -> bytes | None:
        """Return the compiled form of a template that the compiler met."""
        return next(iter(self._column("select code from templates where text = ?", text)), None)
