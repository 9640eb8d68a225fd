"""Nodes with code or data of their own: models, snapshots, analyses, singular tests, seeds, hooks."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator
from functools import partial

from msgspec.structs import replace

from airflow_dbtlite.compiler import checksums
from airflow_dbtlite.compiler.builder import Builder, Draft, Rendered, render_code
from airflow_dbtlite.compiler.config import hooks
from airflow_dbtlite.compiler.patches import Patch, Patches
from airflow_dbtlite.compiler.resources.functions import with_signatures
from airflow_dbtlite.compiler.resources.python_models import read_python
from airflow_dbtlite.compiler.validation.contracts import with_contract
from airflow_dbtlite.compiler.validation.wap import check_wap
from airflow_dbtlite.errors import CompileError
from airflow_dbtlite.manifest.nodes import REFERABLE, Node, Problem, ResourceType
from airflow_dbtlite.project.packages import SQL, File, Package
from airflow_dbtlite.project.yaml.entries import Entry
from airflow_dbtlite.templating.jinja.blocks import find_blocks
from airflow_dbtlite.templating.languages import check_language

LANGUAGES = {".py": "python", ".js": "javascript"}


def code_nodes(builder: Builder, patches: Patches) -> Iterator[Draft]:
    found = [
        builder.render(
            node, read_python if (node.resource_type, node.language) == ("model", "python") else render_code
        )
        for package in builder.packages.values()
        for node in _nodes(builder, package, patches)
    ]
    matched = patches.match(
        [(item.node, builder.is_enabled(item)) for item in found],
        partial(builder.warn, name="NoNodeForYamlKey"),
        builder.note,
    )
    drafts = [finished(builder, patches, rendered, matched.get(n)) for n, rendered in enumerate(found)]
    yield from with_signatures(drafts, matched, patches.properties)


def finished(builder: Builder, patches: Patches, rendered: Rendered, patch: Patch | None) -> Draft:
    below, node = list(patch.config) if patch else [], rendered.node
    written = patch.unrendered_config(keeps_jinja=builder.keeps_jinja) if patch else {}
    if patch:
        rendered = replace(rendered, node=patches.apply(node, patch))
    if (node.resource_type, node.language) == ("model", "python"):  # whatever dbt_project.yml says
        below.insert(0, Entry({"materialized": "table"}, node.original_file_path))
        written = {"materialized": "table", **written}
    draft = with_contract(builder, builder.finish(rendered, below, written_below=written), patch)
    if (node := draft.node).resource_type == "model" and node.config["contract"]["enforced"] is True:
        details = node.details | {"contract_checksum": checksums.of_contract(node)}
        draft = replace(draft, node=replace(node, details=details))
    if node.resource_type in REFERABLE and node.config["enabled"]:
        check_wap(builder.engine, node, (*below, *rendered.calls), builder.note)
    return _checked(builder, draft)


def _nodes(builder: Builder, package: Package, patches: Patches) -> Iterator[Node]:
    for file in package.files("models", SQL):
        yield node_of_text("model", package, file)
    for file in package.files("models", (".py",)):
        node = node_of_text("model", package, file)
        yield replace(node, details={"language": "python"})
    for file in package.files("functions", (*SQL, *LANGUAGES)):
        node, language = node_of_text("function", package, file), LANGUAGES.get(file.name[-3:].lower())
        yield replace(node, details={"language": language}) if language else node
    yield from _snapshots(builder, package, patches)
    for file in package.files("analyses", SQL):
        node = node_of_text("analysis", package, file)
        if not builder.settings.flags.get("require_corrected_analysis_fqns"):
            node = replace(node, path=f"analysis/{file.path}", fqn=(package.name, "analysis", *node.fqn[1:]))
        yield node
    for file in package.files("tests", SQL):
        if file.folders[:1] not in (("generic",), ("fixtures",)):
            yield node_of_text("test", package, file)
    for file in package.files("seeds", (".csv",)):
        node = _node("seed", package, file, file.stem)
        if file.content:
            yield replace(node, checksum=hashlib.sha256(file.content.strip()).hexdigest())
        else:  # too large to have been read
            yield replace(node, details={"checksum": {"name": "path", "checksum": file.original_path}})


def _node(kind: ResourceType, package: Package, file: File, name: str) -> Node:
    return Node(
        unique_id=f"{kind}.{package.name}.{name}",
        resource_type=kind,
        package_name=package.name,
        name=name,
        fqn=(package.name, *file.folders, name),
        path=file.path,
        original_file_path=file.original_path,
    )


def _with_code(node: Node, code: str, line: int) -> Node:
    """Give a node its code and checksum. dbt strips the text, so the line that it starts on moves."""
    line += code[: len(code) - len(code.lstrip())].count("\n")
    code = code.strip()
    return replace(node, raw_code=code, line=line, checksum=_checksum(code))


def _checksum(text: str) -> str:
    """As in dbt, a change of white space alone is no change."""
    return hashlib.sha256(" ".join(text.split()).encode()).hexdigest()


def node_of_text(kind: ResourceType, package: Package, file: File) -> Node:
    return _with_code(_node(kind, package, file, file.stem), file.text, 1)


def _snapshots(builder: Builder, package: Package, patches: Patches) -> Iterator[Node]:
    for file in package.files("snapshots", SQL):
        for block in find_blocks(file.text, ("snapshot",), file.shown_as, builder.note):
            name = block.name(file.shown_as, builder.note)
            node = _with_code(_node("snapshot", package, file, name), block.body, block.body_line)
            yield replace(
                node, fqn=(package.name, *file.folders, file.stem, name), checksum=_checksum(file.text)
            )
    for patch in patches.of_kind("snapshot"):
        entry = patch.item.entry
        if patch.item.package is package and "relation" in entry:
            node = _node("snapshot", package, patch.item.file, patch.name)
            yield _with_code(
                node, f"select * from {{{{ {entry.text('relation')} }}}}", entry.line_at("relation")
            )


def _checked(builder: Builder, draft: Draft) -> Draft:
    """Note a materialization that does not exist, or fit. As in dbt, that stops only this node."""
    node = draft.node
    if node.resource_type == "analysis" or not node.config["enabled"]:
        return draft
    try:
        if not node.is_ephemeral or node.language != "sql":
            check_language(builder.engine.macros, node)
    except CompileError as error:
        problem = Problem(error.message, node.line)
        return replace(draft, node=replace(node, problems=(*node.problems, problem)))
    return draft


def hook_nodes(builder: Builder) -> Iterator[Draft]:
    """Yield hooks in the order in which they run: packages by name, then the project."""
    root = builder.settings.name
    for name in sorted(builder.packages, key=lambda name: (name == root, name)):
        config = builder.packages[name].config
        for key in ("on-run-start", "on-run-end"):
            for index, hook in enumerate(hooks(config, key)):
                title = f"{name}-{key}-{index}"
                node = Node(
                    unique_id=f"operation.{name}.{title}",
                    resource_type="operation",
                    package_name=name,
                    name=title,
                    fqn=(name, "hooks", title),
                    path=f"hooks/{title}.sql",
                    original_file_path="dbt_project.yml",
                    tags=(key,),
                    details={"index": index},
                )
                yield builder.finish(builder.render(_with_code(node, hook["sql"], config.line_at(key))))
