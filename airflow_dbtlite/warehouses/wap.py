"""What write-audit-publish needs of a warehouse."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import ClassVar

from airflow_dbtlite.errors import CompileError
from airflow_dbtlite.warehouses.relation import Relation


class WapSupport(ABC):
    """The steps that differ by warehouse, in one session."""

    transactional_ddl: ClassVar[bool] = True  # an open transaction hides a whole build, and can undo it
    ddl_blocks_readers: ClassVar[bool] = False

    @abstractmethod
    def save_rows(self, sql: str, helper: Relation, file: Path) -> Callable[[], object]:
        """Keep a query's rows where a rollback does not reach them.

        Returns what puts them in the temporary table `helper`, once the transaction has ended.
        """

    def begin_build(self, relation: Relation) -> None:  # noqa: B027
        """Note the relation and the session as they are before any hook has run."""

    def old_reads(self, *, has_candidate: bool) -> object:
        """Return a value that changes when this session reads what the build is to replace."""
        return None

    def settle(self) -> None:  # noqa: B027
        """Do now what the session has left for its commit."""

    @contextmanager
    def usual_settings(self) -> Iterator[None]:
        """Undo for the block what the build has set in the session, where that can be done."""
        yield

    def can_copy(self, table: Relation) -> bool:
        """Tell whether a change would do the same to a copy as to the table."""
        return True

    def copy_table(self, table: Relation, copy: Relation) -> None:
        """Make a copy that no other session sees. It is needed only where DDL commits or blocks readers."""
        raise CompileError(f"This warehouse cannot copy {table} for its tests.")

    @contextmanager
    def contained(self, *, undo: bool = False) -> Iterator[None]:
        """Keep a failure in the block from ending the transaction, where that can be done."""
        yield

    def row_changes(self, table: Relation) -> object:
        """Return a value that changes when this transaction changes the table's rows, or None if unknown."""
        return None

    def blocks_readers(self, relation: Relation) -> bool:
        """Tell whether this session holds a lock that the relation's readers wait for."""
        return False
