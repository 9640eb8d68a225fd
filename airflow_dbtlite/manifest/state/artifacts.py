"""Reading another run's artifacts, which dbt may have written. Only what a comparison needs is decoded."""

from __future__ import annotations

import codecs
import re
from collections.abc import Callable
from datetime import datetime
from functools import cached_property
from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from airflow_dbtlite.errors import CompileError

T = TypeVar("T")
Document = dict[str, Any]
OLDEST_MANIFEST = 7  # of dbt 1.3, from which code is `raw_code`


class Entry(Struct, gc=False):
    """A model, seed, snapshot, test, analysis, hook or function. There may be many thousands."""

    resource_type: str
    name: str
    fqn: list[str]
    unrendered_config: Document = {}
    raw_code: str = ""
    database: str | None = None
    schema: str | None = None
    alias: str | None = None
    relation_name: str | None = None
    description: str = ""
    compiled_code: str | None = None
    original_file_path: str = ""
    config: msgspec.Raw = msgspec.Raw(b"{}")
    columns: msgspec.Raw = msgspec.Raw(b"{}")
    checksum: msgspec.Raw = msgspec.Raw(b"{}")
    contract: msgspec.Raw = msgspec.Raw(b"{}")
    tags: list[str] = []
    constraints: list[Document] = []
    access: str | None = None
    version: Any = None
    latest_version: Any = None
    deprecation_date: str | None = None
    arguments: list[Document] = []
    returns: Document | None = None
    overloads: list[Document] = []


class _Macro(Struct, gc=False):
    macro_sql: str
    package_name: str


class _Metadata(Struct):
    dbt_schema_version: str
    dbt_version: str = ""


class _Head(Struct):
    metadata: _Metadata


class StateManifest(_Head):
    nodes: dict[str, Entry]
    macros: dict[str, _Macro]
    functions: dict[str, Entry] = {}
    sources: dict[str, Document] = {}
    exposures: dict[str, Document] = {}
    metrics: dict[str, Document] = {}
    semantic_models: dict[str, Document] = {}
    saved_queries: dict[str, Document] = {}
    unit_tests: dict[str, Document] = {}

    @property
    def dbt_version(self) -> tuple[int, ...]:
        return tuple(map(int, re.findall(r"\d+", self.metadata.dbt_version)[:2]))


class _Outcome(Struct):
    unique_id: str
    status: str
    max_loaded_at: datetime | None = None


class _Outcomes(Struct):
    results: list[_Outcome]


class Artifacts:
    """The artifacts in one folder. `read` gives a file's content, or None if there is no such file."""

    def __init__(self, place: str, read: Callable[[str], bytes | None]) -> None:
        self.place, self._read = place, read

    @cached_property
    def manifest(self) -> StateManifest:
        content = self._content("manifest.json")
        try:
            found: _Head = self._decoded("manifest.json", content, StateManifest)
        except CompileError:
            self._check_version(self._decoded("manifest.json", content, _Head))
            raise
        self._check_version(found)
        assert isinstance(found, StateManifest)
        return found

    def statuses(self) -> dict[str, str]:
        results = self._decoded("run_results.json", self._content("run_results.json"), _Outcomes).results
        return {result.unique_id: result.status for result in results}

    def load_times(self) -> dict[str, datetime]:
        results = self._decoded("sources.json", self._content("sources.json"), _Outcomes).results
        return {result.unique_id: result.max_loaded_at for result in results if result.max_loaded_at}

    def relations(self) -> dict[str, Document]:
        """Return where the run built each node, in the form of dbt's `defer_relation`."""
        same = (
            "database",
            "schema",
            "alias",
            "relation_name",
            "resource_type",
            "name",
            "description",
            "tags",
        )
        found = {}
        for key, entry in (self.manifest.nodes | self.manifest.functions).items():
            if entry.resource_type in ("model", "seed", "snapshot", "function"):
                config = msgspec.json.decode(entry.config)
                if config.get("materialized") != "ephemeral":
                    more = {
                        "compiled_code": entry.compiled_code,
                        "meta": config.get("meta", {}),
                        "config": config,
                    }
                    found[key] = {name: getattr(entry, name) for name in same} | more
        return found

    def _content(self, name: str) -> bytes:
        if (content := self._read(name)) is None:
            raise CompileError(f"There is no {name} in {self.place}.")
        return content.removeprefix(codecs.BOM_UTF8)

    def _decoded(self, name: str, content: bytes, kind: type[T]) -> T:
        try:
            return msgspec.json.decode(content, type=kind)
        except (msgspec.DecodeError, UnicodeError) as error:
            raise CompileError(f"This is not a whole {name}: {error}.", f"{self.place}/{name}") from None

    def _check_version(self, head: _Head) -> None:
        version = re.search(r"/manifest/v(\d+)", head.metadata.dbt_schema_version)
        if not version or int(version[1]) < OLDEST_MANIFEST:
            message = (
                f"Its format is {head.metadata.dbt_schema_version}. Write it again with dbt 1.3 or later."
            )
            raise CompileError(message, f"{self.place}/manifest.json")
