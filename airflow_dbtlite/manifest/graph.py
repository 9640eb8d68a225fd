"""The dependencies between nodes."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from graphlib import CycleError, TopologicalSorter

from airflow_dbtlite.manifest.nodes import Node


class Graph:
    """The DAG of a project's nodes. An edge runs from a parent to each node that depends on it."""

    def __init__(self, nodes: Mapping[str, Node]) -> None:
        # Importing it takes as long as a warm `parse`, which needs no graph.
        import networkx as nx

        self.nodes = nodes
        self._edges: nx.DiGraph[str] = nx.DiGraph()
        self._edges.add_nodes_from(nodes)
        self._edges.add_edges_from(
            (parent, key) for key, node in nodes.items() for parent in node.parents if parent in nodes
        )

    def parents(self, unique_id: str) -> list[str]:
        return list(self._edges.predecessors(unique_id))

    def children(self, unique_id: str) -> list[str]:
        return list(self._edges.successors(unique_id))

    def ancestors(self, ids: Iterable[str], depth: int | None = None) -> set[str]:
        """Return what lies at most `depth` edges above any of `ids`."""
        return _reach(ids, self._edges.predecessors, depth)

    def descendants(self, ids: Iterable[str], depth: int | None = None) -> set[str]:
        """Return what lies at most `depth` edges below any of `ids`."""
        return _reach(ids, self._edges.successors, depth)

    def in_order(self) -> list[str]:
        """Return every id, parents first."""
        import networkx as nx

        return list(nx.topological_sort(self._edges))


def find_cycle(nodes: Mapping[str, Node]) -> list[str] | None:
    """Return the members of one cycle, each depending on the next and the last on the first."""
    try:
        TopologicalSorter({key: node.parents for key, node in nodes.items()}).prepare()
    except CycleError as error:
        cycle: list[str] = error.args[1][:0:-1]
        first = cycle.index(min(cycle))
        return cycle[first:] + cycle[:first]
    return None


def _reach(ids: Iterable[str], neighbours: Callable[[str], Iterable[str]], depth: int | None) -> set[str]:
    found: set[str] = set()
    layer, steps = set(ids), 0
    while layer and (depth is None or steps < depth):
        layer = {neighbour for key in layer for neighbour in neighbours(key)} - found
        found |= layer
        steps += 1
    return found
