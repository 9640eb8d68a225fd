"""Which relation a node is read from, and which it is written to."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from msgspec import Struct
from msgspec.structs import replace

from airflow_dbtlite.manifest.nodes import Node
from airflow_dbtlite.templating.invocation import Window
from airflow_dbtlite.warehouses.relation import EventTimeFilter, Relation


class RelationResolver(Struct, frozen=True):
    """Gives `this` its relation, and `ref` and `source` theirs. By default both are a node's own."""

    own: Callable[[Node], Relation]
    redirected: Mapping[str, Relation] = {}  # by unique id
    is_empty: bool = False  # for `--empty`: parents show no rows
    window: Window | None = None  # a microbatch: parents with an `event_time` show only its rows
    sample: Window | None = None  # for `--sample`, likewise
    deferred: Callable[[Node], Relation | None] | None = None  # for `--defer`: another run's, to read instead

    def to_write(self, node: Node) -> Relation:
        return self.redirected.get(node.unique_id) or self.own(node)

    def whole(self, node: Node) -> Relation:
        """Return the relation that the node is read from, with all its rows."""
        return (
            self.redirected.get(node.unique_id) or (self.deferred and self.deferred(node)) or self.own(node)
        )

    def to_read(self, node: Node, cte: Relation | None = None) -> Relation:
        """Return the relation that `ref` or `source` gives. For an ephemeral model, that is `cte`."""
        relation = cte or self.whole(node)
        if self.is_empty:
            relation = relation.incorporate(limit=0)
        if (windows := list(filter(None, (self.window, self.sample)))) and (
            column := node.config.get("event_time")
        ):
            starts, ends = zip(*windows, strict=True)
            relation = relation.incorporate(event_time_filter=EventTimeFilter(column, max(starts), min(ends)))
        return relation

    def redirecting(self, node: Node, relation: Relation) -> RelationResolver:
        """Return a resolver by which the node is written to another relation, and read from there."""
        return replace(self, redirected={**self.redirected, node.unique_id: relation})

    def within(self, window: Window | None) -> RelationResolver:
        return replace(self, window=window)
