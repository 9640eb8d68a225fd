"""The tables that a node reads."""

from __future__ import annotations

from collections.abc import Callable

from airflow_dbtlite.manifest.nodes import Node


def tables_read(node: Node, find: Callable[[str], Node]) -> list[str]:
    """Return the nearest relations above a node. A gate reads its source, and a unit test only fixtures."""
    if node.resource_type in ("source", "unit_test"):
        return [node.unique_id] if node.source_name else []
    seen: dict[str, Node] = {}
    waiting = list(node.parents)
    while waiting:
        if (key := waiting.pop()) not in seen:
            parent = seen[key] = find(key)
            waiting += () if parent.has_rows else parent.parents
    return sorted(key for key, parent in seen.items() if parent.has_rows)
