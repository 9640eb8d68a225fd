"""Task and group ids that Airflow accepts, and that stay the same from one import to the next."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable

from msgspec import Struct

from airflow_dbtlite.manifest.cache import digest
from airflow_dbtlite.manifest.nodes import Node

# Airflow allows 250 characters, but also names a log folder `task_id=<id>`, which must fit in 255 bytes.
MAX_TASK_ID_BYTES = 247
MAX_GROUP_ID_BYTES = 200
DIGEST_LENGTH = 8
REFUSED_IN_TASK_ID = re.compile(r"[^\w.-]|\.(?=\.)")
REFUSED_IN_GROUP_ID = re.compile(r"[^\w-]")


class TaskIdCandidate(Struct, frozen=True):
    """The id that a task asks for. If several ask for one, a sole lowest `rank` gets it unchanged."""

    wanted: str
    identity: str
    rank: int = 0


def label(node: Node, project: str) -> str:
    """Return the part of a task id that names a node."""
    package = None if node.package_name == project else node.package_name
    version = None if node.version is None else f"v{node.version}"
    return ".".join(part for part in (package, node.source_name, node.name, version) if part)


def assign_ids(candidates: Iterable[TaskIdCandidate], prefix: str) -> dict[TaskIdCandidate, str]:
    room = MAX_TASK_ID_BYTES - len(prefix.encode())
    rivals: dict[str, list[TaskIdCandidate]] = defaultdict(list)
    for candidate in set(candidates):
        rivals[candidate.wanted].append(candidate)
    ids = {}
    for wanted, group in rivals.items():
        safe = REFUSED_IN_TASK_ID.sub("_", wanted)
        usable = safe == wanted and len(wanted.encode()) <= room
        for candidate in group:
            wins = all(candidate.rank < other.rank for other in group if other is not candidate)
            ids[candidate] = wanted if usable and wins else _with_digest(safe, candidate.identity, room)
    return ids


def group_id(parts: tuple[str, ...], *, distinct: bool) -> str:
    """Return a task group's id. Group ids share one namespace in a DAG, so it spells the whole path."""
    name = REFUSED_IN_GROUP_ID.sub("_", "__".join(parts))
    if distinct or len(name.encode()) > MAX_GROUP_ID_BYTES:
        return _with_digest(name, parts, MAX_GROUP_ID_BYTES)
    return name


def _with_digest(name: str, identity: object, room: int) -> str:
    kept = name.encode()[: max(room - DIGEST_LENGTH - 1, 0)].decode(errors="ignore")
    return f"{kept}-{digest(identity)[:DIGEST_LENGTH]}"
