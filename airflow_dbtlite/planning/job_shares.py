"""Dividing a project's nodes among jobs that run one after another."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from airflow_dbtlite.errors import CompileError
from airflow_dbtlite.manifest.graph import Graph
from airflow_dbtlite.manifest.nodes import BUILT


def share_of(job: str, selected: Mapping[str, Sequence[str]], graph: Graph) -> set[str]:
    """Return the nodes that one job runs.

    Each node goes to the first job that selects it, and no test to a job before its last parent's.
    """
    names = list(selected)
    first = {key: place for place in reversed(range(len(names))) for key in selected[names[place]]}
    for place, keys in enumerate(selected.values()):
        # An exposure is often declared in the folder of its models, whose selection then matches it too.
        first |= {key: place for key in keys if graph.nodes[key].resource_type == "exposure"}
    # For each node, the last job that builds it or anything above it, and what that job builds.
    ready: dict[str, tuple[int, str]] = {}
    for key in graph.in_order():
        node = graph.nodes[key]
        place, needed = ready[key] = max((ready[parent] for parent in graph.parents(key)), default=(0, ""))
        if key not in first:
            continue
        if place > first[key] and node.resource_type != "test":
            raise CompileError(
                f"The job '{names[first[key]]}' has '{node.name}', which needs '{needed}' from the later job "
                f"'{names[place]}'. Start its selection with +, or move that job up."
            )
        first[key] = max(first[key], place)
        if node.resource_type in BUILT:
            ready[key] = (first[key], node.name)
    return {key for key, place in first.items() if names[place] == job}
