"""Putting the tasks of a plan into a few packs. Within a pack they are its steps."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

from msgspec.structs import replace

from airflow_dbtlite.planning.options import PlanOptions
from airflow_dbtlite.planning.plan import RUN_END, RUN_START, Assets, Plan, Table, Task
from airflow_dbtlite.planning.task_ids import TaskIdCandidate, assign_ids
from airflow_dbtlite.planning.task_settings import TaskSettings

PACK, EVENTS = "pack", "asset_events"


def packed(plan: Plan, options: PlanOptions, called: Collection[str]) -> Plan:
    """Return the plan with packs. `called` has the exposures whose tasks call a function.

    Steps share a pack if they come after the same tasks of their own, so those hold back nothing else.
    """
    steps = {key: task for key, task in plan.tasks.items() if task.kind not in ("start", "end")}
    owners = _owners(
        steps, {key for key, step in steps.items() if _stays_apart(step, options, called)}, options
    )
    members: dict[str, list[str]] = defaultdict(list)
    for key in sorted(steps, key=lambda key: owners[key][0]):
        members[owners[key][1]].append(key)
    owner = {key: task_id for key, (_, task_id) in owners.items()} | {RUN_START: RUN_START}

    tasks = {RUN_START: plan.tasks[RUN_START]}
    for task_id, own in members.items():
        upstream = tuple(sorted({owner[before] for key in own for before in steps[key].upstream} - {task_id}))
        if own == [task_id]:
            apart = replace(steps[task_id], upstream=upstream, folder=())
            tasks[task_id] = apart if apart.kind == "gate" else replace(apart, steps=(task_id,))
        else:
            nodes = tuple(node for key in own for node in steps[key].nodes)
            settings = _greatest([steps[key].settings for key in own])
            tasks[task_id] = Task("nodes", nodes, upstream, settings=settings, steps=tuple(own))
    assets = _assets(plan.assets, owner, tasks, options)
    tasks[RUN_END] = Task("end", upstream=tuple(tasks))
    bare = {key: Task(step.kind, step.nodes, step.upstream) for key, step in steps.items()}
    return Plan(tasks, (), assets, plan.warnings, bare)


def _stays_apart(step: Task, options: PlanOptions, called: Collection[str]) -> bool:
    own = step.settings or TaskSettings()
    is_placed = bool(own.pool or own.queue or own.execution_timeout)
    return (
        is_placed
        or (step.kind == "gate" and options.gates_wait)
        or any(node in called for node in step.nodes)
    )


def _owners(
    steps: Mapping[str, Task], apart: Collection[str], options: PlanOptions
) -> dict[str, tuple[int, str]]:
    """Return each step's task, after a number that puts the tasks in order."""
    after: dict[str, frozenset[str]] = {RUN_START: frozenset()}
    for key, step in steps.items():
        above = (after[before] | {before} if before in apart else after[before] for before in step.upstream)
        after[key] = frozenset[str]().union(*above)
    position = {key: index for index, key in enumerate(steps)}

    def candidate(awaited: frozenset[str]) -> TaskIdCandidate:
        wanted = f"{PACK}.after.{max(awaited, key=position.__getitem__)}" if awaited else PACK
        return TaskIdCandidate(wanted, " ".join(sorted(awaited)), len(awaited))

    candidates = {
        awaited: candidate(awaited) for awaited in {after[key] for key in steps if key not in apart}
    }
    ids = assign_ids(candidates.values(), options.prefix)
    return {
        key: (2 * len(after[key]) + 1, key)
        if key in apart
        else (2 * len(after[key]), ids[candidates[after[key]]])
        for key in steps
    }


def _greatest(settings: Iterable[TaskSettings | None]) -> TaskSettings:
    given = [each for each in settings if each]
    return TaskSettings(
        retries=max((each.retries for each in given if each.retries is not None), default=None),
        priority_weight=max(
            (each.priority_weight for each in given if each.priority_weight is not None), default=None
        ),
    )


def _assets(assets: Assets, owner: Mapping[str, str], tasks: dict[str, Task], options: PlanOptions) -> Assets:
    """Move the assets to the packs, and add the tasks that emit events.

    Airflow emits no event of a task that fails. So another follows it, for the tables that passed even so,
    and one follows each set of tasks among which a table's tests are spread.
    """
    inlets: dict[str, set[str]] = defaultdict(set)
    for key, uris in assets.inlets.items():
        inlets[owner[key]].update(uris)
    tables = {
        uri: Table(table.node, tuple(sorted({owner[key] for key in table.tasks})), table.nodes)
        for uri, table in assets.tables.items()
    }
    by_tasks: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for uri, table in sorted(tables.items()):
        by_tasks[table.tasks].append(uri)
    at_end = {options.chain.uri: tuple(tasks)} if options.chain else {}
    # A clear of the failed tasks leaves out the one for events, which has succeeded.
    at_end |= {uri: table.tasks for uri, table in tables.items() if len(table.tasks) > 1}
    outlets = {needed[0]: tuple(uris) for needed, uris in by_tasks.items() if len(needed) == 1}
    candidates = {
        needed: TaskIdCandidate(f"{EVENTS}.{needed[0]}", " ".join(needed), len(needed))
        for needed, uris in by_tasks.items()
        if len(needed) > 1 or set(tasks[needed[0]].nodes) != set(tables[uris[0]].nodes)
    }
    ids = assign_ids(candidates.values(), options.prefix)
    for needed, candidate in candidates.items():
        tasks[ids[candidate]], outlets[ids[candidate]] = (
            Task("events", upstream=needed),
            tuple(by_tasks[needed]),
        )
    return Assets(
        {key: tuple(sorted(uris)) for key, uris in inlets.items()}, outlets, at_end, assets.upstream, tables
    )
