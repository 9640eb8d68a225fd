"""Which tests run before a `wap` node is published, and which only afterwards."""

from __future__ import annotations

from collections.abc import Collection, Iterator

from msgspec import Struct

from airflow_dbtlite.manifest.graph import Graph
from airflow_dbtlite.manifest.nodes import BUILT


class AuditPlan(Struct, frozen=True):
    """The data tests that read one `wap` node."""

    before: tuple[str, ...] = ()  # they run against the candidate
    after: tuple[str, ...] = ()  # they also read what is built later, or beside it


def plan_audits(graph: Graph, running: Collection[str]) -> dict[str, AuditPlan]:
    """Return a plan for each running `wap` node.

    A test runs before the node is published if all else that it reads is built by then: it is above the
    node, or the run leaves it and all above it alone.
    """
    plans, running = {}, set(running)
    for key in sorted(key for key in running if graph.nodes[key].is_wap):
        built = graph.ancestors([key]) | {key}
        tests: dict[bool, list[str]] = {True: [], False: []}
        for test in sorted(running.intersection(_tests_reading(graph, key))):
            others = [graph.nodes[other] for other in graph.ancestors([test]) - built]
            builds = [n.unique_id for n in others if n.resource_type in BUILT and not n.is_ephemeral]
            tests[running.isdisjoint(builds) and key not in graph.ancestors(builds)].append(test)
        plans[key] = AuditPlan(tuple(tests[True]), tuple(tests[False]))
    return plans


def _tests_reading(graph: Graph, key: str) -> Iterator[str]:
    reached = [key]
    for parent in reached:
        for child in graph.children(parent):
            if graph.nodes[child].resource_type == "test":
                yield child
            elif graph.nodes[child].is_ephemeral and child not in reached:
                reached.append(child)


def describe(plan: AuditPlan, graph: Graph) -> str:
    """Say which tests decide whether the node is published."""

    def names(keys: Collection[str]) -> str:
        return ", ".join(graph.nodes[key].name for key in keys)

    parts = [
        f"It is published once these pass: {names(plan.before)}."
        if plan.before
        else "It is published untested."
    ]
    parts += [f"These run afterwards: {names(plan.after)}."] * bool(plan.after)
    return " ".join(parts)
