"""The `indexes` config, and how it differs from the indexes that a relation has."""

from __future__ import annotations

import hashlib
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from airflow_dbtlite.errors import CompileError, did_you_mean

_KEYS = ("columns", "unique", "type")
_EXAMPLE = "Write each as {columns: [a, b], unique: true, type: btree}."


@dataclass(frozen=True)
class Index:
    """One entry of the `indexes` config."""

    columns: Sequence[str]
    unique: bool = False
    type: str | None = None

    @classmethod
    def parse(cls, raw: Any) -> Self:
        if not isinstance(raw, Mapping):
            raise CompileError(f"`indexes` must be a list of mappings, but it holds {raw!r}. {_EXAMPLE}")
        for key in raw:
            if key not in _KEYS:
                raise CompileError(f"An index has no key '{key}'.{did_you_mean(str(key), _KEYS, _EXAMPLE)}")
        columns, unique, method = raw.get("columns"), raw.get("unique", False), raw.get("type")
        if not columns or not isinstance(columns, list) or not all(isinstance(c, str) for c in columns):
            raise CompileError(f"An index needs a list of `columns`, not {columns!r}. {_EXAMPLE}")
        if not isinstance(unique, bool):
            raise CompileError(f"An index's `unique` must be true or false, not {unique!r}.")
        if method is not None and not str(method).isidentifier():
            raise CompileError(f"An index's `type` must be a method such as btree or hash, not {method!r}.")
        return cls(columns, unique, method)

    def render(self, relation: object) -> str:
        """Return a new index name each time: the relation that is being replaced still has its indexes."""
        return f"{self._prefix}{uuid.uuid4().hex[:16]}"

    def is_built_as(self, row: Mapping[str, Any]) -> bool:
        """Compare with a row of `get_show_indexes_sql`. It rewords expressions, so ours go by name."""
        built = Index(row["column_names"].split(","), bool(row["unique"]), row["method"])
        return row["name"].startswith(self._prefix) or built._prefix == self._prefix

    @property
    def _prefix(self) -> str:
        names = [name.strip() for name in ",".join(self.columns).split(",")]
        stored = [name.strip('"') if name.startswith('"') else name.lower() for name in names]
        definition = repr((stored, self.unique, (self.type or "btree").lower()))
        return f"dbtlite_{hashlib.sha256(definition.encode()).hexdigest()[:8]}_"
