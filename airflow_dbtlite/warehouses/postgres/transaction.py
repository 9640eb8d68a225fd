"""What `wap` and `reuse` ask of a build's open transaction."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from airflow_dbtlite.errors import CompileError, WarehouseError

BLOCKS_READERS = """
select from pg_locks
where pid = pg_backend_pid() and mode = 'AccessExclusiveLock' and relation = to_regclass({})
"""


@contextmanager
def savepoint(query: Callable[[str], object], *, undo: bool = False) -> Iterator[None]:
    """Undo the block if it fails, or with `undo` in any case, and leave the transaction usable."""
    rollback, release = "rollback to savepoint dbtlite_step;", "release savepoint dbtlite_step"
    query("savepoint dbtlite_step")
    try:
        yield
    except (CompileError, WarehouseError):
        query(rollback + release)
        raise
    query(rollback * undo + release)
