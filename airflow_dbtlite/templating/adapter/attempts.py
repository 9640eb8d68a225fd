"""The steps by which the built-in macros have a build recorded, and go on from an earlier attempt's write."""

from __future__ import annotations

from airflow_dbtlite.templating.adapter.host import Host
from airflow_dbtlite.warehouses.outcome import Response


class AttemptMethods:
    _host: Host

    def earlier_write(self) -> Response | None:
        """Return the response to an earlier attempt's write, where that may outlive the attempt."""
        return Response("written by an earlier attempt") if self._host.is_resumed else None

    def note_written(self) -> None:
        """Say that the rows are written, whatever becomes of the steps that follow."""
        if (note := self._host.on_written) and self._reaches_target_database():
            self._host.on_written = None
            note()

    def note_built(self) -> None:
        """Say that nothing is left of the materialization but its commit."""
        node, notes = self._host.node, self._host.on_built
        while notes and node and not node.pointer and self._reaches_target_database():
            self._host.on_written = None
            notes.popitem()[1]()

    def _reaches_target_database(self) -> bool:
        """One transaction of DuckDB's writes to one database."""
        node, session = self._host.node, self._host.session
        is_inside = node is None or node.database in (None, self._host.target.database)
        return is_inside or not (session and session.in_transaction)
