"""Docs blocks, and the `doc()` function of descriptions."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from airflow_dbtlite.errors import CompileError, did_you_mean
from airflow_dbtlite.project.files import Warn
from airflow_dbtlite.project.packages import Package
from airflow_dbtlite.templating.jinja.blocks import find_blocks, name_in_dbt
from airflow_dbtlite.templating.jinja.sandbox import Templates
from airflow_dbtlite.templating.jinja.scope import Scope

Docs = dict[str, dict[str, Any]]


def read_docs(packages: Sequence[Package], warn: Warn) -> Docs:
    docs: Docs = {}
    scope = Scope(Templates(parsing=False, direct=True))
    for package in packages:
        for file in package.files_anywhere((".md",)):
            if b"docs" not in file.content:
                continue
            for block in find_blocks(file.text, ("docs",), file.shown_as, warn):
                name = block.name(file.shown_as, warn)
                key = f"doc.{package.name}.{name}"
                if key in docs:
                    message = (
                        f"The docs block '{name}' is also in {docs[key]['original_file_path']}. Rename one."
                    )
                    raise CompileError(message, file.shown_as, block.line)
                docs[key] = {
                    "name": name,
                    "resource_type": "doc",
                    "package_name": package.name,
                    "path": file.path,
                    "original_file_path": file.original_path,
                    "unique_id": key,
                    "block_contents": scope.render(block.body, file.shown_as, block.body_line).strip(),
                }
    return docs


def find_doc(docs: Mapping[str, dict[str, Any]], packages: Sequence[str], *names: str) -> str:
    """Implement `doc(name)` and `doc(package, name)`. `packages` is the order in which to look."""
    if len(names) not in (1, 2):
        raise CompileError("doc() takes a name, or a package and a name.")
    for package in names[:-1] or packages:
        if found := docs.get(f"doc.{package}.{names[-1]}"):
            return str(found["block_contents"])
    for package in names[:-1] or packages:
        for found in docs.values():
            if (found["package_name"], name_in_dbt(found["name"])) == (package, names[-1]):
                return str(found["block_contents"])
    advice = did_you_mean(names[-1], (doc["name"] for doc in docs.values()), "Define it in a .md file.")
    raise CompileError(f"doc('{names[-1]}') matches no docs block.{advice}")
