"""The documentation page: one file, which holds its data and fetches nothing."""

from __future__ import annotations

import base64
import hashlib
import html
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache
from importlib.resources import files
from typing import Any

from markdown_it import MarkdownIt

from airflow_dbtlite.execution.artifacts.documents import Document, encode
from airflow_dbtlite.execution.results import Result
from airflow_dbtlite.manifest.impact import Impact, tables_tested
from airflow_dbtlite.manifest.nodes import TESTS, Macro, Node
from airflow_dbtlite.manifest.store import Manifest
from airflow_dbtlite.masking import mask, secrets

_UNLISTED = TESTS | {"operation", "group"}
_MARKS = re.compile(r"[\n*_`\[<&\\|~]|^[\W\d]")


class Page:
    """Everything is text for the page's script but the descriptions, which are Markdown without its HTML."""

    def __init__(
        self, manifest: Manifest, results: Sequence[Result], catalog: Document, hidden: Sequence[str]
    ) -> None:
        self._manifest, self._hidden, self._secrets = manifest, hidden, secrets(hidden)
        self._compiled = {result.unique_id: result.compiled_code for result in results}
        self._tables, self._made = catalog["nodes"] | catalog["sources"], catalog["metadata"]["generated_at"]
        self._impact = Impact(manifest)
        self._markdown = MarkdownIt("js-default")
        self._html = cache(self._html_of)
        self._tests: dict[str, list[Node]] = defaultdict(list)
        for test in (node for node in manifest.nodes.values() if node.resource_type in TESTS):
            for key in tables_tested(test):
                self._tests[key].append(test)

    def render(self) -> bytes:
        manifest, name = self._manifest, self._manifest.settings.name
        nodes = [
            n for n in manifest.nodes.values() if n.resource_type not in _UNLISTED or self._is_singular(n)
        ]
        macros = [m for m in manifest.macros() if m.package_name in manifest.settings.package_roots]
        overview = manifest.docs.get(f"doc.{name}.__overview__", {}).get("block_contents", "")
        data = {
            "project": name,
            "made": self._made,
            "overview": self._html(overview),
            "nodes": [*map(self._node, nodes), *map(self._macro, macros)],
        }
        script, style, frame = (
            files(__package__).joinpath(f"page.{end}").read_text("utf-8") for end in ("js", "css", "html")
        )
        parts = {
            "title": html.escape(name),
            "style": style,
            "script": script,
            "digest": base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
            "data": encode(data, self._hidden).decode().replace("<", "\\u003c"),
        }
        return frame.format(**parts).encode()

    @staticmethod
    def _is_singular(node: Node) -> bool:
        return node.resource_type == "test" and not node.generic_test

    def _html_of(self, text: str) -> str:
        text = mask(text, self._secrets)  # before escaping changes how a secret is spelt
        return str(self._markdown.render(text)) if _MARKS.search(text) else html.escape(text)

    def _node(self, node: Node) -> Document:
        table = self._tables.get(node.unique_id, {})
        stats = {s["label"]: s["value"] for s in table.get("stats", {}).values() if s["include"]}
        facts = {
            "Relation": node.relation_name,
            "Materialized": node.materialized,
            "Owner": self._impact.owner(node) or table.get("metadata", {}).get("owner"),
            "Tags": ", ".join(node.tags),
            "Group": node.group,
            "Access": node.config.get("access"),
            "Contract": (node.config.get("contract") or {}).get("enforced") and "enforced",
            "Returns": (node.details.get("returns") or {}).get("data_type"),
            "Address": node.details.get("url"),
            **{f"meta.{key}": value for key, value in (node.config.get("meta") or {}).items()},
            **stats,
        }
        version = "" if node.version is None else f".v{node.version}"
        return _stated(
            unique_id=node.unique_id,
            resource_type=node.resource_type,
            name=".".join(filter(None, (node.source_name, node.name))) + version,
            package=node.package_name,
            file=node.original_file_path,
            hidden=(node.config.get("docs") or {}).get("show") is False,
            description=self._html(node.description or node.details.get("source_description", "")),
            facts={
                label: str(value) for label, value in facts.items() if str(value) not in ("None", "", "False")
            },
            parents=node.parents,
            columns=self._columns(node, table.get("columns", {})),
            tests=[
                [
                    t.name,
                    t.generic_test and t.generic_test.name,
                    t.generic_test and t.generic_test.column_name,
                ]
                for t in self._tests[node.unique_id]
            ],
            code=node.raw_code,
            compiled=self._compiled.get(node.unique_id),
        )

    def _columns(self, node: Node, stored: Mapping[str, Any]) -> list[list[str]]:
        """Return the warehouse's columns in their order, then those that only the project names."""
        listed = node.details.get("arguments") or node.columns.values()
        described = {column["name"].lower(): column for column in listed}
        rows = []
        for name, column in stored.items():
            text = described.pop(name.lower(), {}).get("description") or column["comment"] or ""
            rows.append([name, column["type"], self._html(text)])
        return rows + [
            [c["name"], c["data_type"] or "", self._html(c["description"] or "")] for c in described.values()
        ]

    def _macro(self, macro: Macro) -> Document:
        arguments = macro.details.get("arguments", ())
        return _stated(
            unique_id=macro.unique_id,
            resource_type="macro",
            name=macro.name,
            package=macro.package_name,
            file=macro.original_file_path,
            hidden=macro.details.get("docs", {}).get("show") is False,
            description=self._html(macro.details.get("description", "")),
            columns=[[a["name"], a["type"] or "", self._html(a["description"])] for a in arguments],
            code=macro.macro_sql,
        )


def _stated(**fields: Any) -> Document:
    return {name: value for name, value in fields.items() if value}
