"""Which task group shows each task."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import PurePosixPath

import networkx as nx

from airflow_dbtlite.manifest.nodes import Node
from airflow_dbtlite.planning.plan import Folder


def folder_of(node: Node, project: str) -> Folder:
    package = () if node.package_name == project else (node.package_name,)
    if node.resource_type == "model":
        return package + PurePosixPath(node.path).parent.parts
    below = PurePosixPath(node.path).parent.parts if node.resource_type == "seed" else ()
    return (*package, f"{node.resource_type}s", *below)


def untangle(folders: Mapping[str, Folder], order: nx.DiGraph[str]) -> dict[str, Folder]:
    """Move a few tasks out of their groups, until no group both feeds and waits for a sibling.

    Airflow's UI sorts each group's children as if a group were one task, and fails on a cycle among them.
    """
    placed = dict(folders)
    while moves := list(_moves(placed, order)):
        for group, tasks in moves:
            placed |= {task: min(placed[task], group[:-1], key=len) for task in tasks}
    return placed


def _moves(folders: Mapping[str, Folder], order: nx.DiGraph[str]) -> Iterator[tuple[Folder, set[str]]]:
    """For each cycle among siblings, yield the group that can leave it by giving up the fewest tasks."""
    entries: dict[tuple[Folder | str, Folder | str], set[str]] = defaultdict(set)
    for parent, child in order.edges:
        one, other = folders[parent], folders[child]
        depth = 1 + sum(one[:n] == other[:n] for n in range(1, len(one) + 1))
        source = one[:depth] if len(one) >= depth else parent
        entries[source, other[:depth] if len(other) >= depth else child].add(child)
    siblings: nx.DiGraph[Folder | str] = nx.DiGraph(list(entries))
    for cycle in nx.strongly_connected_components(siblings):
        if len(cycle) == 1:
            continue
        late = {}
        for group in (item for item in cycle if isinstance(item, tuple)):
            waiting = {
                task for item in siblings.pred[group] if item in cycle for task in entries[item, group]
            }
            inside = order.subgraph(task for task, folder in folders.items() if folder[: len(group)] == group)
            late[group] = {task for layer in nx.bfs_layers(inside, list(waiting)) for task in layer}
        yield min(late.items(), key=lambda move: (len(move[1]), move[0]))
