"""The build record: a table in the target's schema, where `reuse` and packs keep what they have done.

Writers only insert, so that builds never wait for each other. Of a node's rows, the last one counts.
"""

from __future__ import annotations

import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import TypeVar

import msgspec

from airflow_dbtlite.errors import WarehouseError
from airflow_dbtlite.templating.context.running import RunContext
from airflow_dbtlite.warehouses.base import Session

T = TypeVar("T")
TABLE = "dbtlite_build_record"
FORMAT_VERSION = 1  # rows of another version are left alone
COLUMNS = """format_version integer not null, run_key {text} not null, node_key {text} not null,
  written_ns bigint not null, body {text} not null"""
KEY = ", primary key (run_key, node_key, written_ns)"
SHARED = "-"  # the `run_key` of the rows that belong to no one run
KEEP_DAYS = 60
ROWS_AT_ONCE = 200


class BuildRecord:
    """The rows of one `run_key`. Making the object creates the table, if it is missing."""

    def __init__(self, context: RunContext, run_key: str = SHARED) -> None:
        assert context.session is not None
        target, session = context.lookup("target"), context.session
        self.relation = context.warehouse.relation.create(
            target["database"], target["schema"], TABLE, "table", context.settings.quoting
        )
        self._name, self._quote = self.relation.render(), context.warehouse.dialect.quote_text
        self._run_key, self._opened_ns = self._quote(run_key), time.time_ns()
        self._own = f"format_version = {FORMAT_VERSION} and run_key = {self._run_key}"
        if session.find_relation(self.relation) is None:
            context.adapter.ensure_schema(self.relation)
            session.commit()
            columns = COLUMNS.format(text=context.warehouse.text_type)
            columns += "" if "primary_key" in context.warehouse.unenforced_constraints else KEY
            try:
                session.query(f"create table if not exists {self._name} ({columns})")
            except WarehouseError:  # another run may have just done so
                session.query(f"select 1 from {self._name} where 1 = 0")

    def read(self, session: Session, shape: type[T], nodes: Collection[str] | None = None) -> dict[str, T]:
        few = self._among(nodes) if nodes and len(nodes) <= ROWS_AT_ONCE else ""
        sql = f"select node_key, body from {self._name} where {self._own}{few} order by written_ns"
        found, decode = {}, msgspec.json.Decoder(shape).decode
        for key, body in {row[0]: row[1] for row in session.query(sql)}.items():
            with suppress(msgspec.DecodeError):  # a damaged row is a lost one
                found[key] = decode(body)
        return found

    def write(self, session: Session, entries: Mapping[str, object]) -> None:
        """Add rows, in the session's transaction if it has one."""
        start, now, quote = f"{FORMAT_VERSION}, {self._run_key}", time.time_ns(), self._quote
        rows = [
            f"({start}, {quote(key)}, {now}, {quote(msgspec.json.encode(entry).decode())})"
            for key, entry in entries.items()
        ]
        for some in _in_parts(rows):
            session.query(f"insert into {self._name} values {', '.join(some)}")

    def drop_earlier(self, session: Session, nodes: Sequence[str]) -> None:
        """Delete the rows that these nodes had before this object was made."""
        for some in _in_parts(nodes):
            condition = f"{self._own}{self._among(some)} and written_ns < {self._opened_ns}"
            session.query(f"delete from {self._name} where {condition}")

    def clear(self, session: Session, but: Collection[str] = ()) -> None:
        """Delete this run's rows, and those of runs that nobody has finished for a long time."""
        own = f"run_key = {self._run_key}" + (self._among(but, "not in") if but else "")
        old = f"run_key <> '{SHARED}' and written_ns < {self._opened_ns - KEEP_DAYS * 86_400 * 10**9}"
        condition = f"format_version = {FORMAT_VERSION} and ({own} or {old})"
        session.query(f"delete from {self._name} where {condition}")

    def _among(self, nodes: Collection[str], operator: str = "in") -> str:
        return f" and node_key {operator} ({', '.join(map(self._quote, nodes))})"


def _in_parts(items: Sequence[str]) -> Iterator[Sequence[str]]:
    return (items[start : start + ROWS_AT_ONCE] for start in range(0, len(items), ROWS_AT_ONCE))
