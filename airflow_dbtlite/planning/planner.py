"""Turns a manifest into a plan: which nodes share a task, and what each task waits for."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

import networkx as nx
from msgspec.structs import replace

from airflow_dbtlite.errors import CompileError
from airflow_dbtlite.manifest.audits import describe, plan_audits
from airflow_dbtlite.manifest.graph import Graph
from airflow_dbtlite.manifest.nodes import BUILT, TESTS, Node
from airflow_dbtlite.manifest.order import waits_for
from airflow_dbtlite.manifest.selection.criteria import Selection
from airflow_dbtlite.manifest.selection.selector import select
from airflow_dbtlite.manifest.store import Manifest
from airflow_dbtlite.manifest.warn_error import WarnErrorOptions
from airflow_dbtlite.planning.asset_planner import plan_assets
from airflow_dbtlite.planning.descriptions import described
from airflow_dbtlite.planning.folders import folder_of, untangle
from airflow_dbtlite.planning.job_shares import share_of
from airflow_dbtlite.planning.options import PlanOptions, TestMode
from airflow_dbtlite.planning.packs import packed
from airflow_dbtlite.planning.plan import RUN_END, RUN_START, Assets, Folder, Plan, Task
from airflow_dbtlite.planning.task_ids import TaskIdCandidate, assign_ids, label
from airflow_dbtlite.planning.task_settings import settings_for
from airflow_dbtlite.warehouses.plugin import AssetNamespace

STAGES = {"unit_test": 0, "test": 2}  # around the model, in a task that runs all three


def make_plan(
    manifest: Manifest, options: PlanOptions, namespaces: Mapping[str, AssetNamespace] | None = None
) -> Plan:
    WarnErrorOptions.of_project(manifest.settings.flags).check(manifest.settings.warnings)
    graph = Graph(manifest.nodes)
    selection = select(manifest, graph, options.selection)
    running = _running(manifest, graph, options, selection.nodes)
    if chain := options.chain:
        selected = {
            name: list(_running(manifest, graph, job, select(manifest, graph, job.selection).nodes))
            for name, job in chain.jobs
        }
        running = {key: manifest.nodes[key] for key in sorted(share_of(chain.own, selected, graph))}
    warnings = (*selection.warnings, *_problems(running.values(), manifest))
    candidates = {key: _candidate(node, manifest, running, options.tests) for key, node in running.items()}
    audits = plan_audits(graph, running)
    candidates |= {test: candidates[key] for key, audit in audits.items() for test in audit.before}
    ids = assign_ids(candidates.values(), options.prefix)
    task_of = {key: ids[candidate] for key, candidate in candidates.items()}
    members: dict[str, list[Node]] = defaultdict(list)
    for node in sorted(
        running.values(), key=lambda node: (STAGES.get(node.resource_type, 1), node.unique_id)
    ):
        members[task_of[node.unique_id]].append(node)
    gates = {task_of[key] for key, node in running.items() if node.resource_type == "source"}

    order: nx.DiGraph[str] = nx.DiGraph()
    order.add_nodes_from(members)
    for key, parents in waits_for(graph, running, tests_block=True).items():
        order.add_edges_from((task_of[p], task_of[key]) for p in parents if task_of[p] != task_of[key])
    if options.block_all:
        first = [task for task in members if task not in gates and gates.issuperset(order.pred[task])]
        order.add_edges_from((gate, task) for gate in gates for task in first)

    relays = _add_relays(order, running.values(), task_of, options.prefix)
    task_ids = list(nx.lexicographical_topological_sort(order))
    folders = untangle(_folders(task_ids, members, order, manifest), order)
    tasks = {RUN_START: Task("start")}
    for task_id in task_ids:
        if task_id in relays:
            tasks[task_id] = Task("on_error", upstream=(relays[task_id],), folder=folders[task_id])
            continue
        tasks[task_id] = Task(
            "gate" if task_id in gates else "nodes",
            tuple(node.unique_id for node in members[task_id]),
            tuple(sorted(order.pred[task_id])) or (RUN_START,),
            folders[task_id],
            settings=settings_for(members[task_id], manifest.settings),
        )
    # A leaf turns upstream_failed while its other parents still run, so the leaves alone are not enough.
    tasks[RUN_END] = Task("end", upstream=tuple(tasks))
    nested = {folder[: depth + 1] for folder in folders.values() for depth in range(len(folder))}
    assets = (
        plan_assets(manifest, graph, task_of, order, namespaces, lists_nodes=options.pack)
        if namespaces
        else Assets()
    )
    if chain:
        assets.at_end[chain.uri] = (RUN_START, *task_ids)
    notes = {task_of[key]: describe(audit, graph) for key, audit in audits.items()}
    plan = Plan(_by_longest_path(described(tasks, manifest, notes)), tuple(sorted(nested)), assets, warnings)
    if not options.pack:
        return plan
    exposures = (node for node in running.values() if node.resource_type == "exposure")
    called = {n.unique_id for n in exposures if label(n, manifest.settings.name) in options.called_exposures}
    plan = packed(plan, options, called)
    return replace(plan, tasks=_by_longest_path(plan.tasks))


def _by_longest_path(tasks: Mapping[str, Task]) -> dict[str, Task]:
    """Give each task a priority, so that a free slot goes to the one that most is still to follow."""
    lengths = dict.fromkeys(tasks, 1)
    for key in reversed(list(tasks)):
        for before in tasks[key].upstream:
            lengths[before] = max(lengths[before], lengths[key] + 1)
    return {key: replace(task, priority=lengths[key]) for key, task in tasks.items()}


def _running(manifest: Manifest, graph: Graph, options: PlanOptions, keys: Iterable[str]) -> dict[str, Node]:
    """Return the nodes that get a task or a share of one. A source stands for its gate."""
    kinds = BUILT | {"exposure"} | (frozenset() if options.tests == "none" else TESTS)
    selected = [manifest.nodes[key] for key in keys]
    running = {n.unique_id: n for n in selected if n.resource_type in kinds and not n.is_ephemeral}
    if options.gates:
        above = graph.ancestors(set(running))
        if all(node.resource_type in TESTS for node in running.values()):  # a job that checks its sources
            above |= {node.unique_id for node in selected}
        ancestors = [manifest.nodes[key] for key in above & _gated(manifest, graph, options)]
        running |= {node.unique_id: node for node in ancestors if node.freshness}
    return running


def _add_relays(
    order: nx.DiGraph[str], nodes: Iterable[Node], task_of: Mapping[str, str], prefix: str
) -> dict[str, str]:
    """Put a task after each model with `on_error: continue`, which its children wait for instead.

    Returns the model's task for each of these.
    """
    continuing = sorted({task_of[node.unique_id] for node in nodes if node.continues_on_error})
    candidates = {
        task: TaskIdCandidate(f"on_error.{task.partition('.')[2]}", task)
        for task in continuing
        if order.succ[task]
    }
    ids = assign_ids(candidates.values(), prefix)
    for task, candidate in candidates.items():
        children = list(order.succ[task])
        order.remove_edges_from([(task, child) for child in children])
        order.add_edges_from([(task, ids[candidate]), *((ids[candidate], child) for child in children)])
    return {ids[candidate]: task for task, candidate in candidates.items()}


def _gated(manifest: Manifest, graph: Graph, options: PlanOptions) -> set[str]:
    if not options.gated:
        return set(manifest.nodes)
    chosen = select(
        manifest, graph, Selection(options.gated, indirect="eager"), warn_error=WarnErrorOptions()
    )
    problems = list(chosen.warnings)  # a typing error must not take a gate away
    if not any(manifest.nodes[key].freshness for key in chosen.nodes):
        problems.append("Nothing that it selects is a source with freshness. Write it as 'source:stripe'.")
    if problems:
        raise CompileError(f"In FreshnessGate's sources: {problems[0]}")
    return set(chosen.nodes)


def _problems(nodes: Iterable[Node], manifest: Manifest) -> Iterator[str]:
    """Warn of each test that is known to fail. Any other such node fails the DAG's import."""
    for node in nodes:
        for problem in node.problems:
            error = CompileError(problem.message, manifest.settings.file_of(node), problem.line)
            if node.resource_type not in TESTS:
                raise error
            yield str(error)


def _subject(test: Node, manifest: Manifest) -> Node | None:
    """Return the one node that a test is about, unless it reads several or none."""
    if test.resource_type == "unit_test" and test.attached_node:
        return manifest.nodes[test.attached_node]
    return manifest.nodes[test.parents[0]] if len(set(test.parents)) == 1 else None


def _candidate(
    node: Node, manifest: Manifest, running: Mapping[str, Node], tests: TestMode
) -> TaskIdCandidate:
    """Name the task that runs a node. Nodes with equal candidates share it."""
    project, kind = manifest.settings.name, node.resource_type
    if kind not in TESTS:
        word = "freshness" if kind == "source" else kind
        return TaskIdCandidate(
            f"{word}.{label(node, project)}", node.unique_id, rank=int(node.package_name != project)
        )
    subject = _subject(node, manifest)
    if subject is None or tests == "each":
        # A unit test's name is unique only within its model.
        name = (
            f"{label(subject, project)}.{node.name}"
            if subject and kind == "unit_test"
            else label(node, project)
        )
        return TaskIdCandidate(f"{kind}.{name}", node.unique_id, rank=2)
    if tests == "inline" and subject.unique_id in running and subject.resource_type != "source":
        return _candidate(subject, manifest, running, tests)
    rank = int(subject.package_name != project)
    return TaskIdCandidate(f"{kind}.{label(subject, project)}", f"{kind} of {subject.unique_id}", rank)


def _folders(
    task_ids: list[str], members: Mapping[str, list[Node]], order: nx.DiGraph[str], manifest: Manifest
) -> dict[str, Folder]:
    position = {task_id: index for index, task_id in enumerate(task_ids)}
    folders: dict[str, Folder] = {}
    for task_id in task_ids:
        node = members[task_id][0] if task_id in members else None
        if subject := _subject(node, manifest) if node and node.resource_type in TESTS else node:
            folders[task_id] = folder_of(subject, manifest.settings.name)
        else:
            # Beside its last parent, a test that spans folders adds no edge back to an earlier one.
            last = max(order.pred[task_id], key=position.__getitem__, default=None)
            folders[task_id] = folders[last] if last else ()
    return folders
