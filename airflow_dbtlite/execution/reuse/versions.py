"""The version of a relation: a value that changes whenever a query could get something else from it."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Mapping

from msgspec import Struct

from airflow_dbtlite.execution.reuse.reads import Reads, reads_of
from airflow_dbtlite.manifest.cache import digest
from airflow_dbtlite.warehouses.dialect import Dialect
from airflow_dbtlite.warehouses.relation import Relation
from airflow_dbtlite.warehouses.versions import Described, Name, VersionSupport

DEEPEST_VIEW = 200


class Version(Struct, frozen=True, array_like=True):
    shape: str  # of its columns and, for a view, of its text
    rows: str
    doubt: str | None = None  # why it may change with no change of these


def of_unknown_rows(inputs: Mapping[str, Version]) -> dict[str, Version]:
    """Return versions that no relation will be found to have."""
    return {key: Version(version.shape, "", version.doubt) for key, version in inputs.items()}


class Versions:
    """Finds versions, and remembers them until the run builds something. Safe to share among threads."""

    def __init__(self, dialect: Dialect, growing: Collection[str] = ()) -> None:
        self._dialect = dialect
        self.growing = set(growing)  # the tables that only gain rows
        self._described: dict[Name, Described | None] = {}
        self._as_input: dict[Name, Version] = {}
        self._rows: dict[tuple[str, bool], str | None] = {}
        self._changes: Counter[str] = Counter()
        self._is_unsafe: dict[str, bool] = {}
        self._bare_calls: Collection[str] | None = None

    def fresh(self) -> Versions:
        """Return a finder that remembers no relation yet, and keeps what it finds to itself."""
        other = Versions(self._dialect, self.growing)
        other._is_unsafe, other._bare_calls = self._is_unsafe, self._bare_calls
        return other

    def take_rows(self, other: Versions, name: Name) -> None:
        """Keep what another finder saw of a table just before its build committed, which saves a scan."""
        if (table := other._described.get(name)) and (key := (table.name, False)) in other._rows:
            self._rows[key] = other._rows[key]

    def name_of(self, relation: Relation) -> Name:
        return tuple(token[0] for token in self._dialect.tokens(relation.render()) if token[0] != ".")

    def forget(self, table: str | None = None) -> None:
        """Note that a table has been written, or that anything may have been."""
        # New objects, since a thread that began before this must not leave its findings in them.
        self._described, self._as_input = {}, {}
        if table is None:
            self._rows = {}
        else:
            self._changes[table] += 1
            for is_counted in (True, False):
                self._rows.pop((table, is_counted), None)

    def describe(self, support: VersionSupport, name: Name) -> Described | None:
        if name not in (known := self._described):
            known[name] = support.describe(name)
        return known[name]

    def own(self, support: VersionSupport, relation: Described) -> Version:
        """Return the version of the relation alone, without what it reads."""
        rows = "" if relation.view_sql else self._rows_of(support, relation, is_counted=False)
        doubt = relation.doubt or ("cannot be checked for changes" if rows is None else None)
        shape = digest(relation.name, relation.shape, relation.view_sql)[:16]
        return Version(shape, digest(relation.identity, rows)[:16], doubt and f"{relation.name} {doubt}")

    def as_input(self, support: VersionSupport, name: Name, depth: int = 0) -> Version:
        if name not in (known := self._as_input):
            known[name] = self._find(support, name, depth)
        return known[name]

    def unsafe_call(self, support: VersionSupport, reads: Reads, sql: str) -> str | None:
        if new := [name for name in {*reads.calls, *reads.unknown_calls} if name not in self._is_unsafe]:
            unsafe = {name.lower() for name in support.unsafe_calls(new, set(new) & set(reads.unknown_calls))}
            self._is_unsafe.update({name: name.lower() in unsafe for name in new})
        if self._bare_calls is None:
            self._bare_calls = support.bare_calls()
        found = [f"{name}()" for name in (*reads.calls, *reads.unknown_calls) if self._is_unsafe[name]]
        found += (
            name
            for name in self._bare_calls
            if re.search(re.escape(name) + r"\b" * name.startswith("."), sql, re.I)
        )
        return next((f"calls {name}, which may depend on more than its arguments" for name in found), None)

    def _find(self, support: VersionSupport, name: Name, depth: int) -> Version:
        if (relation := self.describe(support, name)) is None or depth > DEEPEST_VIEW:
            return Version("", "", f"{'.'.join(name)} is no table or view that can be checked")
        if relation.is_guarded:
            return Version("", "", f"{relation.name} has a policy, so what it shows can change unseen")
        if not (text := relation.view_sql):
            if relation.name not in self.growing or relation.doubt:
                return self.own(support, relation)
            rows = self._rows_of(support, relation, is_counted=True)
            doubt = f"{relation.name} cannot be checked for changes" if rows is None else None
            return Version(
                digest(relation.name, relation.shape)[:16], digest(relation.identity, rows)[:16], doubt
            )
        reads = reads_of(text, self._dialect, type(support))
        names = [(*relation.home[: max(3 - len(table), 0)], *table) for table in reads.tables]
        below = [self.as_input(support, name, depth=depth + 1) for name in sorted(set(names))]
        doubt = reads.doubt or self.unsafe_call(support, reads, text)
        return Version(
            digest(relation.name, relation.shape, text, [version.shape for version in below])[:16],
            digest([version.rows for version in below])[:16],
            f"the view {relation.name} {doubt}" if doubt else next((v.doubt for v in below if v.doubt), None),
        )

    def _rows_of(self, support: VersionSupport, table: Described, *, is_counted: bool) -> str | None:
        known, key, changes = self._rows, (table.name, is_counted), self._changes[table.name]
        if (rows := known.get(key)) is None:
            found = (support.count if is_counted else support.rows)(table)
            rows = None if found is None else digest([tuple(map(str, row)) for row in found])
            if changes == self._changes[table.name]:
                known[key] = rows
        return rows
