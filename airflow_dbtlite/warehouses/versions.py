"""What `reuse` needs of a warehouse: to tell whether a relation has changed."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Sequence
from typing import Any, ClassVar

from msgspec import Struct

Name = tuple[str, ...]  # its parts as SQL writes them, quotes and all
Rows = Sequence[tuple[Any, ...]]
TryQuery = Callable[[str], Rows | None]


class Described(Struct, frozen=True):
    """What the catalog says of a relation."""

    name: str  # as SQL, and the same however it was asked for
    shape: str  # its kind and columns
    identity: str = ""  # changes when it is made anew
    view_sql: str | None = None
    home: Name = ()  # the database and schema that a view's short names start from
    doubt: str | None = None  # why its rows can change unseen
    is_guarded: bool = False  # a policy decides which of its rows or values a reader gets
    expires: bool = False  # the warehouse will drop it, unless it is built again before then


class VersionSupport(ABC):
    """The steps that differ by warehouse, in one session."""

    parser: ClassVar[str]  # the name of sqlglot's dialect
    reads_times_from_text: ClassVar[bool] = False  # such as 'today'
    volatile_words: ClassVar[frozenset[str]] = frozenset()
    volatile_calls: ClassVar[frozenset[str]] = frozenset()
    unchecked_materializations: ClassVar[frozenset[str]] = frozenset()  # whose rows are in files

    def __init__(self, try_query: TryQuery) -> None:
        self.try_query = try_query

    @abstractmethod
    def describe(self, name: Name) -> Described | None:
        """Return None if there is no such relation."""

    @abstractmethod
    def rows(self, table: Described) -> Rows | None:
        """Return what any change of the table's rows changes, or None if it cannot be had."""

    def count(self, table: Described) -> Rows | None:
        """Return the same, more cheaply, for a table that only gains rows."""
        return self.try_query(f"select count(*) from {table.name}")

    @abstractmethod
    def traits(self, relation: Described) -> list[str]:
        """Return a line for each grant, index, comment and the like. A grant's starts with `grant`."""

    @abstractmethod
    def settings(self) -> Rows | None:
        """Return what of the session can change a query's result, such as its time zone."""

    @abstractmethod
    def unsafe_calls(self, names: Collection[str], unknown: Collection[str]) -> Collection[str]:
        """Return the names of the functions that may depend on more than their arguments.

        Some of the `names` are keywords or aliases. The parser does not know the `unknown` ones.
        """

    def bare_calls(self) -> Collection[str]:
        """Return the texts by which SQL may call such a function with no parenthesis, as an operator does."""
        return ()

    def writing_calls(self, names: Collection[str]) -> Collection[str]:
        """Return the names of the functions by which a query may write."""
        return [name for name in names if name.lower() == "nextval"]

    def can_check_before_commit(self, before: Described | None) -> bool:
        """Tell whether a build's open transaction can take the checks and the record, with no reader waiting.

        `before` is the relation as the build found it.
        """
        return False
