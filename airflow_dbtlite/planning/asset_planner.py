"""The inlets and outlets of each task of a plan, and the assets that the DAG could be scheduled on."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cache

import networkx as nx

from airflow_dbtlite.manifest.graph import Graph
from airflow_dbtlite.manifest.impact import tables_tested
from airflow_dbtlite.manifest.nodes import REFERABLE, TESTS, Node
from airflow_dbtlite.manifest.store import Manifest
from airflow_dbtlite.planning.asset_uris import table_uri
from airflow_dbtlite.planning.plan import Assets, Table
from airflow_dbtlite.planning.reads import tables_read
from airflow_dbtlite.templating.context.running import Run
from airflow_dbtlite.templating.invocation import Invocation
from airflow_dbtlite.warehouses.plugin import AssetNamespace
from airflow_dbtlite.warehouses.registry import warehouse_class


def plan_assets(
    manifest: Manifest,
    graph: Graph,
    task_of: Mapping[str, str],
    order: nx.DiGraph[str],
    namespaces: Mapping[str, AssetNamespace],
    *,
    lists_nodes: bool,
) -> Assets:
    """Work out a plan's assets.

    `task_of` has each running node. `namespaces` has the project's own, and those of its siblings.
    """
    nodes = manifest.nodes
    engine = Run(manifest, warehouse_class(manifest.target.type), Invocation(which="build")).engine

    @cache
    def uri(key: str) -> str:
        node = nodes[key]
        owner = node.package_name if node.is_foreign else manifest.settings.name
        return table_uri(namespaces[owner], engine.relation_of(node))

    reads = {key: tables_read(nodes[key], nodes.__getitem__) for key in task_of}
    inlets: dict[str, set[str]] = defaultdict(set)
    for key, tables in reads.items():
        for table in tables:
            if nodes[table].source_name or nodes[table].is_foreign:
                inlets[task_of[key]].add(uri(table))

    outlets: dict[str, set[str]] = defaultdict(set)
    at_end: dict[str, tuple[str, ...]] = {}
    position = {task: index for index, task in enumerate(nx.topological_sort(order))}
    required = _required_tasks(nodes, task_of)
    # Past the relay of `on_error: continue`, a task's success says nothing of those before it.
    sure = order.subgraph(task_of.values()) if len(order) > len(set(task_of.values())) else order
    for key, tasks in required.items():
        last = max(tasks, key=position.__getitem__)
        if all(nx.has_path(sure, task, last) for task in tasks):
            outlets[last].add(uri(key))
        else:
            at_end[uri(key)] = tuple(sorted(tasks))
            for task in (task for task in tasks - {task_of[key]} if tasks.isdisjoint(order.succ[task])):
                outlets[task].add(uri(key))

    # A test may read what a later DAG builds, and so may wait for this one.
    readers = [key for key in task_of if nodes[key].resource_type in REFERABLE | {"exposure"}] or task_of
    outside = {table for key in readers for table in reads[key]} - graph.descendants(required)
    built = set(map(uri, required))
    upstream = {
        uri(key): nodes[key].package_name if nodes[key].is_foreign else None
        for key in sorted(outside, key=lambda key: (uri(key), nodes[key].is_foreign))
        if uri(key) not in built
    }
    listed = _required_tasks(nodes, {key: key for key in task_of}) if lists_nodes else {}
    built_by = {
        uri(key): Table(key, tuple(sorted(tasks)), tuple(sorted(listed.get(key, ()))))
        for key, tasks in required.items()
    }
    return Assets(_sorted(inlets), _sorted(outlets), dict(sorted(at_end.items())), upstream, built_by)


def _required_tasks(nodes: Mapping[str, Node], task_of: Mapping[str, str]) -> dict[str, set[str]]:
    """For each table that is built, return the tasks that must succeed before its asset event is emitted."""
    required = {key: {task} for key, task in task_of.items() if nodes[key].resource_type in REFERABLE}
    for key, task in task_of.items():
        if (test := nodes[key]).resource_type in TESTS:
            for subject in tables_tested(test):
                if subject in required:
                    required[subject].add(task)
    return required


def _sorted(uris: Mapping[str, Iterable[str]]) -> dict[str, tuple[str, ...]]:
    return {task: tuple(sorted(uris[task])) for task in sorted(uris)}
