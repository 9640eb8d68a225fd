"""Partial parsing: updating a manifest after edits to models' SQL, without compiling the rest.

Nothing else in a manifest is made from a model's text, as long as the model keeps its name, relation, group
and access. Any other change, and any error or warning, is left to a full compile.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from airflow_dbtlite.compiler.builder import Builder, Draft
from airflow_dbtlite.compiler.linking import Linker
from airflow_dbtlite.compiler.patches import Patches
from airflow_dbtlite.compiler.properties import Properties
from airflow_dbtlite.compiler.resources.code_nodes import finished, node_of_text
from airflow_dbtlite.compiler.session import ParseSession
from airflow_dbtlite.compiler.validation.portability import refused_by_dbt
from airflow_dbtlite.errors import CompileError
from airflow_dbtlite.manifest.nodes import REFERABLE, Node
from airflow_dbtlite.manifest.store import Manifest
from airflow_dbtlite.project.packages import FOLDERS, SQL, File, Package
from airflow_dbtlite.project.tracked_files import TrackedFiles
from airflow_dbtlite.templating.invocation import Invocation
from airflow_dbtlite.templating.lookup import MacroIndex

MOST_EDITS = 200  # beyond this, a full compile is about as quick


class _FullParseNeededError(Exception):
    """The edits may affect other nodes, so the whole project must be compiled."""


def parse_partially(old: Manifest, now: TrackedFiles, invocation: Invocation) -> bytes | None:
    """Return the updated manifest, serialized, or None if a full compile is needed.

    Only files may have changed since `old`.
    """
    before = old.file_digests()
    edited = {path for path, digest in now.digests.items() if before.get(path) != digest}
    if before.keys() != now.digests.keys() or len(edited) > MOST_EDITS:
        return None
    if not all(path.lower().endswith(SQL) for path in edited):
        return None
    try:
        return _reparsed(old, now, edited, invocation)
    except (_FullParseNeededError, CompileError):
        return None


def _require(condition: object) -> None:
    if not condition:
        raise _FullParseNeededError


def _reparsed(old: Manifest, now: TrackedFiles, edited: set[str], invocation: Invocation) -> bytes:
    session = ParseSession(now, old.target, old.vars, invocation, stored=old.template)
    files = _model_files(session.packages, edited)
    previous = [_previous(old, package, file) for package, file in files]
    index = MacroIndex(old.header.macro_names, old.macro, old.settings, old.target.type)
    builder = session.builder(old.settings, index)
    described_in = {node.patch_path for node in previous}
    patches = Patches(Properties(session.packages, builder, session.in_yaml, old.docs, described_in))
    nodes = [
        _linked(old, builder, _draft(builder, patches, package, file, was), was)
        for (package, file), was in zip(files, previous, strict=True)
    ]
    _require(not builder.warnings and not any(any(refused_by_dbt(builder, node)) for node in nodes))
    _require_no_cycle(old, nodes)
    header = replace(
        old.header,
        files_digest=now.digest,
        inputs=dict(sorted((old.header.inputs | session.inputs()).items())),
        setting_inputs=sorted({*old.header.setting_inputs, *session.in_yaml.seen}),
    )
    digests = {path: now.digests[path] for path in edited}
    return old.updated(header=header, nodes=nodes, files=digests).serialized()


def _model_files(packages: Sequence[Package], edited: set[str]) -> list[tuple[Package, File]]:
    found = [
        (kind, package, file)
        for package in packages
        for kind in FOLDERS
        for file in package.files(kind, SQL)
        if file.shown_as in edited
    ]
    # Folders may overlap, so that one file is a model and more.
    _require(sorted(file.shown_as for _, _, file in found) == sorted(edited))
    _require(all(kind == "models" for kind, _, _ in found))
    return [(package, file) for _, package, file in found]


def _previous(old: Manifest, package: Package, file: File) -> Node:
    # Among namesakes, versions too, a file's text can decide which of them a property file describes.
    named = [node for node in (*old.named(file.stem), *old.disabled()) if node.name == file.stem]
    named = [node for node in named if node.resource_type in REFERABLE]
    _require(len(named) == 1)
    (node,) = named
    _require((node.package_name, node.original_file_path) == (package.name, file.original_path))
    _require(node.version is None and node.config["enabled"])
    _require(not any(problem.is_clash for problem in node.problems))
    # A warning that the old text caused would have to go.
    places = (file.shown_as, (node.patch_path or "").partition("://")[2] or file.shown_as)
    _require(not any(place in warning for warning in old.settings.warnings for place in places))
    return node


def _draft(builder: Builder, patches: Patches, package: Package, file: File, was: Node) -> Draft:
    own = [p for p in patches.of_kind("model") if (p.stem, p.item.patch_path) == (file.stem, was.patch_path)]
    rendered = builder.render(node_of_text("model", package, file))
    _require(len(own) == bool(was.patch_path) and builder.is_enabled(rendered))
    draft = finished(builder, patches, rendered, own[0] if own else None)
    _require(_seen_by_other_nodes(draft.node) == _seen_by_other_nodes(was))
    return draft


def _seen_by_other_nodes(node: Node) -> object:
    """Return all that other nodes take from a model."""
    shared = [node.config.get(key) for key in ("enabled", "group", "access")]
    return node.unique_id, node.database, node.schema, node.alias, node.relation_name, node.pointer, shared


def _linked(old: Manifest, builder: Builder, draft: Draft, was: Node) -> Node:
    # The header says which models of other projects are read.
    packages = {ref.package for ref in (*was.refs, *draft.refs) if ref.package}
    _require(packages <= old.settings.package_roots.keys())
    names = {*(ref.name for ref in draft.refs), *(table for _, table in draft.sources)}
    names |= {call[-1] for call in draft.functions}
    nearby = [*(node for name in names for node in old.named(name)), *old.of_type("group")]
    node = Linker(nearby, (), builder).link(draft)
    _require(not any(old.node(key).details.get("deprecation_date") for key in (*node.parents, *was.parents)))
    _require(not node.details.get("deprecation_date"))
    return replace(node, details=node.details | {"primary_key": was.details["primary_key"]})


def _require_no_cycle(old: Manifest, nodes: Sequence[Node]) -> None:
    parents = {node.unique_id: node.parents for node in nodes}

    def parents_of(key: str) -> Iterable[str]:
        return parents[key] if key in parents else old.node(key).parents

    for node in nodes:
        above = set(node.parents) - set(old.node(node.unique_id).parents)
        waiting = list(above)
        while waiting:
            further = set(parents_of(waiting.pop())) - above
            above |= further
            waiting += further
        _require(node.unique_id not in above)
