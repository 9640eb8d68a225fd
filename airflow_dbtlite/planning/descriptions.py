"""Each task's `doc_md` and owner, from its nodes. They are worked out once, with the plan."""

from __future__ import annotations

import re
from collections.abc import Mapping

from msgspec.structs import replace

from airflow_dbtlite.manifest.impact import Impact
from airflow_dbtlite.manifest.nodes import TESTS, Node
from airflow_dbtlite.manifest.store import Manifest
from airflow_dbtlite.masking import mask, secrets
from airflow_dbtlite.planning.plan import Task

# Every task's text is part of the serialized DAG, which the scheduler and the UI load whole.
MAX_DESCRIPTION = 500
MAX_NOTE = 2_000
MAX_DESCRIPTIONS = 500_000
# Airflow joins a DAG's owners into a column of 2,000 characters, and logs each into one of 500.
MAX_OWNER = 100
MAX_OWNERS = 1_000
MARKDOWN = re.compile(r"[\\`*_{}\[\]<>()#+\-!|~&$:@=]|(?<=\d)\.")


def described(tasks: Mapping[str, Task], manifest: Manifest, notes: Mapping[str, str]) -> dict[str, Task]:
    """Give each task the description and the owner of its main node, and its note."""
    impact = Impact(manifest)
    nodes = {key: _main_node(task, manifest) for key, task in tasks.items() if task.nodes}
    hidden = secrets()
    owners = {key: _short(mask(impact.owner(node), hidden), MAX_OWNER) for key, node in nodes.items()}
    owners_fit = len(", ".join(set(owners.values()))) <= MAX_OWNERS
    # One description explains one node, and not a task of several tests.
    texts = {
        key: mask(node.description, hidden)
        for key, node in nodes.items()
        if node.description and (len(tasks[key].nodes) == 1 or node.resource_type not in TESTS)
    }
    limit = min(MAX_DESCRIPTION, MAX_DESCRIPTIONS // max(len(texts), 1))

    def page(key: str) -> Task:
        note = _short(mask(notes.get(key, ""), hidden), min(MAX_NOTE, MAX_DESCRIPTIONS // max(len(notes), 1)))
        lines = [_short(texts.get(key, ""), limit), note, owners[key] and f"Owner: {owners[key]}"]
        doc = "\n\n".join(MARKDOWN.sub(r"\\\g<0>", line) for line in lines if line)
        return replace(tasks[key], doc=doc, owner=owners[key] if owners_fit else "")

    return {key: page(key) if key in nodes else task for key, task in tasks.items()}


def _main_node(task: Task, manifest: Manifest) -> Node:
    nodes = [manifest.nodes[key] for key in task.nodes]
    return next((node for node in nodes if node.resource_type not in TESTS), nodes[0])


def _short(text: str, limit: int) -> str:
    text = " ".join(text.split())
    return text if len(text) <= limit else text[: limit - 1] + "…"
