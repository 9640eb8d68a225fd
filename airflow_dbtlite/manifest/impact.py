"""Who is concerned when a node fails: its owner, and the exposures that read it."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from typing import Any

from msgspec import Struct

from airflow_dbtlite.manifest.nodes import TESTS, Node
from airflow_dbtlite.manifest.store import Manifest


class Reader(Struct, frozen=True):
    """An exposure below a node."""

    name: str
    owner: str
    email: str | None
    url: str | None
    is_direct: bool  # it reads the node's relation, at most through views, and so sees its rows at once


class Impact:
    """Reads no more of the manifest than it is asked about."""

    def __init__(self, manifest: Manifest) -> None:
        self._manifest = manifest

    def owner(self, node: Node) -> str:
        """Return `meta.owner`, an exposure's owner or the group's. A test has its model's."""
        holders = (*metas_of(node), node.details, self._groups.get(node.group or ""))
        if owner := next((holder["owner"] for holder in holders if holder and holder.get("owner")), None):
            return _name(owner)
        tested = tables_tested(node) if node.resource_type in TESTS else set()
        if len(tested) == 1 and self._manifest.has(key := tested.pop()):
            return self.owner(self._manifest.node(key))
        return ""

    def subjects(self, node: Node) -> list[Node]:
        """Return what a failure of this node is about: the tables that it tests, or else itself."""
        keys = sorted(tables_tested(node)) if node.resource_type in TESTS else [node.unique_id]
        return [self._manifest.node(key) for key in keys if self._manifest.has(key)]

    def owners(self, node: Node) -> list[str]:
        return list(dict.fromkeys(filter(None, map(self.owner, (node, *self.subjects(node))))))

    def readers(self, node: Node) -> list[Reader]:
        """Return the exposures below a node's subjects, the direct ones first."""
        keys = {subject.unique_id for subject in self.subjects(node)}
        found = [
            Reader(
                exposure.name,
                self.owner(exposure),
                exposure.details["owner"]["email"],
                exposure.details.get("url"),
                is_direct=not keys.isdisjoint(direct),
            )
            for exposure, above, direct in self._exposures
            if not keys.isdisjoint(above)
        ]
        return sorted(found, key=lambda reader: (not reader.is_direct, reader.name))

    @cached_property
    def _groups(self) -> dict[str, Mapping[str, Any]]:
        return {group.name: group.details for group in self._manifest.of_type("group")}

    @cached_property
    def _exposures(self) -> list[tuple[Node, set[str], set[str]]]:
        def above(exposure: Node, passes: Callable[[Node], bool]) -> set[str]:
            return {node.unique_id for node in lineage(exposure, self._manifest, passes)}

        return [
            (exposure, above(exposure, bool), above(exposure, stores_no_rows))
            for exposure in self._manifest.of_type("exposure")
        ]


def tables_tested(test: Node) -> set[str]:
    """Return the nodes that a test checks.

    A generic test is about what it is declared on, and a singular test about all that it reads.
    """
    return {test.attached_node} if test.attached_node else set(test.parents)


def lineage(node: Node, manifest: Manifest, passes: Callable[[Node], bool] = bool) -> Iterator[Node]:
    """Yield a node and its ancestors, going above only those that `passes` accepts."""
    seen, waiting = {node.unique_id}, [node]
    while waiting:
        yield (current := waiting.pop())
        if passes(current):
            new = [key for key in dict.fromkeys(current.parents) if key not in seen and manifest.has(key)]
            seen.update(new)
            waiting += map(manifest.node, new)


def metas_of(node: Node) -> list[Mapping[str, Any]]:
    found = (node.config.get("meta"), node.details.get("meta"), node.details.get("source_meta"))
    return [meta for meta in found if meta]


def stores_no_rows(node: Node) -> bool:
    return not node.has_rows or node.materialized == "view"


def _name(owner: object) -> str:
    if isinstance(owner, Mapping):
        return _name(owner.get("name") or owner.get("email") or "")
    return ", ".join(map(_name, owner)) if isinstance(owner, (list, tuple)) else str(owner)
