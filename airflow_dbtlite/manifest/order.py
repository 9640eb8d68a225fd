"""What must finish before each node of a run may start."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from graphlib import TopologicalSorter
from itertools import groupby
from typing import TYPE_CHECKING

from airflow_dbtlite.manifest.nodes import TESTS, Node

if TYPE_CHECKING:
    from airflow_dbtlite.manifest.graph import Graph


def waits_for(graph: Graph, running: Collection[str], *, tests_block: bool) -> dict[str, set[str]]:
    """Map each running node to the running nodes that it directly waits for. The keys are in a valid order.

    Order is kept through nodes that do not run. With `tests_block`, a test precedes what descends from
    all of its parents, and a unit test precedes its model.
    """
    running = set(running)
    before = {key: graph.parents(key) for key in graph.nodes}
    if tests_block:
        for test, blocked in _blocked_by_tests(graph, running):
            before[blocked].append(test)
        _put_unit_tests_first(graph, running, before)

    waits: dict[str, set[str]] = {}
    stands_for: dict[str, set[str]] = {}
    for key in TopologicalSorter(before).static_order():
        nearest: set[str] = set().union(*(stands_for[earlier] for earlier in before[key]))
        if key in running:
            waits[key], stands_for[key] = nearest, {key}
        else:
            stands_for[key] = nearest
    return waits


def _blocked_by_tests(graph: Graph, running: set[str]) -> Iterator[tuple[str, str]]:
    """Pair each running test with the first nodes that descend from all of its parents."""
    order = [key for key in graph.in_order() if graph.nodes[key].resource_type not in TESTS]
    position = {key: index for index, key in enumerate(order)}
    # Descendants as bits, by position: a walk for each test would be quadratic.
    below: dict[str, int] = dict.fromkeys(graph.nodes, 0)
    for key in reversed(order):
        with_descendants = below[key] | 1 << position[key]
        for parent in graph.parents(key):
            below[parent] |= with_descendants

    for key, node in graph.nodes.items():
        if node.resource_type != "test" or key not in running or not (parents := graph.parents(key)):
            continue
        common = below[parents[0]]
        for parent in parents[1:]:
            common &= below[parent]
        while common:
            lowest = common & -common
            first = order[lowest.bit_length() - 1]
            yield key, first
            common &= ~(lowest | below[first])


def _put_unit_tests_first(graph: Graph, running: set[str], before: dict[str, list[str]]) -> None:
    models = {
        key: node.attached_node or node.parents[0]
        for key, node in graph.nodes.items()
        if node.resource_type == "unit_test" and key in running
    }
    for key, model in models.items():
        before[key] = list(before[model])
    for key, model in models.items():
        before[model].append(key)


def in_sequence(nodes: Sequence[Node]) -> dict[str, list[str]]:
    """Let each node wait for those before it, but a test for none of the tests right beside it."""
    waits: dict[str, list[str]] = {}
    before: list[str] = []
    unique = {node.unique_id: node for node in nodes}.values()
    for _, group in groupby(unique, lambda n: n.resource_type if n.resource_type in TESTS else n.unique_id):
        keys = [node.unique_id for node in group]
        waits |= dict.fromkeys(keys, before)
        before = keys
    return waits
