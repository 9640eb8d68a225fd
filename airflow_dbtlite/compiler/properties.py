"""The entries of every property file, with their Jinja rendered."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from airflow_dbtlite.compiler.builder import Builder
from airflow_dbtlite.compiler.resources.docs import Docs, find_doc
from airflow_dbtlite.compiler.validation.spelling import misspelt_properties, misspelt_sections
from airflow_dbtlite.errors import CompileError
from airflow_dbtlite.project.files import Warn, parse_yaml
from airflow_dbtlite.project.packages import HOOK_KEYS, YAML, File, Package
from airflow_dbtlite.project.yaml.entries import IN_LIST, Entry, Keys, plain
from airflow_dbtlite.templating.context.values import RenderEnvironment, ValueScope
from airflow_dbtlite.templating.jinja.sandbox import has_jinja

SEMANTIC_SECTIONS = ("semantic_models", "metrics", "saved_queries")
SECTIONS = (
    *("models", "seeds", "snapshots", "analyses", "data_tests", "functions"),
    *("sources", "macros", "exposures", "groups", "unit_tests", *SEMANTIC_SECTIONS),
)
RENDERED_LATER = frozenset({"description", "tests", "data_tests"})
# The keys on the way to something that has a description of its own.
DESCRIBED_PARTS = frozenset(
    {IN_LIST, "tables", "columns", "versions", "arguments", "metrics", "derived_semantics"}
    | {"returns", "overloads"}
    | {"dimensions", "measures", "entities"}
)
_LINE_END = re.compile(
    r"""[|>][+\d]*[ \t]*(?:#.*)?$|\\n|\n\s*\n\s*["']""", re.MULTILINE
)  # a value may end with one
_DOC_CALL = re.compile(r"""\{\{-?\s*doc\(\s*(?:['"](\w+)['"]\s*,\s*)?['"]([^'"]+)['"]\s*\)\s*-?\}\}""")
COLUMN_KEYS = frozenset({"tests", "data_tests", "config"})


@dataclass(frozen=True, slots=True)
class Item:
    """One entry of a section, such as one model under `models:`."""

    package: Package
    file: File
    entry: Entry
    written: Entry | None = None  # the entry with its Jinja

    @property
    def patch_path(self) -> str:
        return _patch_path(self.package, self.file)


def _patch_path(package: Package, file: File) -> str:
    return f"{package.name}://{file.original_path}"


def _rendered_later(section: str, keys: Keys) -> bool:
    """Tell whether the value waits for another context. A user's own key may have any of these names."""
    *above, key = keys
    if key in ("filter", "where"):  # the semantic layer's filters are Jinja for another engine
        return "meta" not in above and (section in SEMANTIC_SECTIONS or above[:1] == ["metrics"])
    if key in (*HOOK_KEYS, "loaded_at_query"):
        return DESCRIBED_PARTS.issuperset(above[:-1] if above[-1:] == ["config"] else above)
    # dbt also leaves a description alone at these depths, whatever holds it.
    depth = len(keys) - 2 * (section == "sources" and keys[0] == "tables")
    return key in RENDERED_LATER and (
        DESCRIBED_PARTS.issuperset(above) or depth == 2 or (depth == 5 and key == "description")
    )


def _entries(file: Entry, section: str, note: Warn) -> list[Entry]:
    """Return a section's entries. Projects keep anchors under `data_tests`, where dbt lets anything pass."""
    try:
        entries = file.children(section)
        return [entry for entry in entries if section != "data_tests" or entry.name]
    except CompileError as error:
        if section != "data_tests":
            raise
        error.message += " This file's `data_tests` describe no singular test."
        note(error)
        return []


class Properties:
    """The property files (schema.yml and the like) of a project and its packages, by section."""

    def __init__(
        self,
        packages: Sequence[Package],
        builder: Builder,
        environment: RenderEnvironment,
        docs: Docs,
        only: Collection[str | None] | None = None,
    ) -> None:
        """`only` holds the patch paths of the files to read, where that is not all of them."""
        self._sections: dict[str, list[Item]] = defaultdict(list)
        self.scopes: dict[str, ValueScope] = {}
        names = [package.name for package in packages]
        self._docs, self._names = docs, names
        for package in packages:
            scope = self.scopes[package.name] = ValueScope(environment, builder.engine.vars_of(package.name))
            scope.values["doc"] = partial(find_doc, docs, [names[0], package.name, *names])
            scope.values["project_name"] = names[0]
            for file in package.files_anywhere(YAML):
                if only is None or _patch_path(package, file) in only:
                    self._read(package, file, builder)

    def _read(self, package: Package, file: File, builder: Builder) -> None:
        text, evaluate = file.text, self.scopes[package.name].evaluate
        content = Entry.of_file(parse_yaml(text, file.shown_as, builder.warn), file.shown_as)
        is_own, is_templated = not package.root, has_jinja(text) or _LINE_END.search(text)
        for warning in misspelt_sections(content, SECTIONS) if is_own else ():
            builder.warn(warning)
        for section in SECTIONS:
            for written in _entries(content, section, builder.note):
                entry = (
                    written.rendered(evaluate, partial(_rendered_later, section)) if is_templated else written
                )
                for warning in misspelt_properties(entry, section) if is_own else ():
                    builder.warn(warning)
                self._sections[section].append(Item(package, file, entry, written))

    def section(self, name: str) -> list[Item]:
        return self._sections[name]

    def description(self, package: Package, entry: Entry) -> str:
        text = entry.text("description")
        if not has_jinja(text):
            return text
        return self.scopes[package.name].render(text, entry.path, entry.line_at("description"))

    def doc_blocks(self, package: Package, entry: Entry) -> list[str]:
        """Return the ids of the docs blocks that a description names."""
        order = [self._names[0], package.name, *self._names]
        calls = _DOC_CALL.findall(entry.text("description"))
        keys = ([f"doc.{owner}.{name}" for owner in ([given] if given else order)] for given, name in calls)
        return [key for tried in keys if (key := next(filter(self._docs.__contains__, tried), None))]

    def columns(self, package: Package, columns: Iterable[Entry]) -> dict[str, dict[str, Any]]:
        """Return columns in dbt's form. Keys that dbt does not know are kept, as it keeps them."""
        described = {}
        for column in columns:
            meta, tags = meta_of(column), tags_of(column)
            described[column.name] = {
                **{key: plain(value) for key, value in column.data.items() if key not in COLUMN_KEYS},
                "name": column.name,
                "description": self.description(package, column),
                "meta": meta,
                "data_type": column.text("data_type") or None,
                "constraints": constraints_of(column),
                "quote": column.get("quote"),
                "config": {"meta": meta, "tags": tags},
                "tags": tags,
                "granularity": column.get("granularity"),
                "doc_blocks": self.doc_blocks(package, column),
            }
        return described


def meta_of(entry: Entry) -> dict[str, Any]:
    """Read `meta`, which dbt takes both beside and inside `config`."""
    if "meta" not in entry.data and "config" not in entry.data:
        return {}
    return dict(plain({**entry.child("meta").data, **entry.child("config").child("meta").data}))


def tags_of(entry: Entry) -> list[str]:
    if "tags" not in entry.data and "config" not in entry.data:
        return []
    return list(dict.fromkeys([*entry.texts("tags"), *entry.child("config").texts("tags")]))


def constraints_of(entry: Entry) -> list[dict[str, Any]]:
    defaults: dict[str, Any] = {
        "type": None,
        "name": None,
        "expression": None,
        "warn_unenforced": True,
        "warn_unsupported": True,
    }
    return [
        {**defaults, "to": None, "to_columns": [], **plain(constraint.data)}
        for constraint in entry.children("constraints")
    ]
