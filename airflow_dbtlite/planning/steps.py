"""What each node waits for when one process runs the nodes of many tasks."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping

from airflow_dbtlite.manifest.nodes import Node
from airflow_dbtlite.manifest.order import in_sequence
from airflow_dbtlite.planning.plan import RUN_START, Task


def node_waits(
    steps: Mapping[str, Task], own: Iterable[str], find: Callable[[str], Node]
) -> dict[str, list[str]]:
    """Let the nodes of the `own` steps wait just as their tasks would, also for other steps' nodes."""

    def nodes_of(key: str) -> Iterable[str]:
        step = steps[key]
        return nodes_of(step.upstream[0]) if step.kind == "on_error" else step.nodes

    waits: dict[str, list[str]] = {}
    for step in (steps[key] for key in own):
        before = [node for key in step.upstream if key != RUN_START for node in nodes_of(key)]
        waits |= {key: inner or before for key, inner in in_sequence(list(map(find, step.nodes))).items()}
    return waits


def audits_in(
    steps: Iterable[Task], running: Callable[[Iterable[str]], list[str]], find: Callable[[str], Node]
) -> dict[str, list[str]]:
    """Return the tests that each `wap` node must pass: those of its step that the run selects."""
    return {
        key: [test for test in running(step.nodes) if test.startswith("test.")]
        for step in steps
        for key in step.nodes
        if find(key).is_wap
    }
