"""Under `reuse`, skipping the tasks that `run_start` finds unchanged, so that they start no workers.

A task is skipped only if all below it are too. Every task that runs thus keeps its trigger rule, and all the
tasks between it and each gate.
"""

from __future__ import annotations

import logging
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec.structs import replace

from airflow_dbtlite.execution.results import Result
from airflow_dbtlite.planning.plan import RUN_END, RUN_START, Task
from airflow_dbtlite.planning.steps import node_waits
from airflow_dbtlite.planning.task_ids import label
from airflow_dbtlite.provider.compat import internals, sdk, versions
from airflow_dbtlite.provider.project import Project
from airflow_dbtlite.provider.run.outcomes import Report, pull_reports, without_secrets
from airflow_dbtlite.provider.run.record import pull_compressed, push_compressed

if TYPE_CHECKING:
    from airflow_dbtlite.execution.executor import Concurrency
    from airflow_dbtlite.execution.runner import Runner

log = logging.getLogger(__name__)
KNOWN_KEY, SKIPPED_KEY = "unchanged", "skipped"
OUTDATED = "{} was skipped as unchanged, and {} has been built since. Clear {} with the downstream."


class _Found(msgspec.Struct, frozen=True):
    clears: int = 0  # how often the run had been cleared
    results: dict[str, list[Result]] = {}  # by task, without the prefix


def skip_unchanged(
    project: Project, context: sdk.Context, runner: Runner, concurrency: Concurrency
) -> list[str]:
    """Find what is unchanged, and leave its results as XComs. Returns the ids of the tasks to skip."""
    assert project.options is not None
    prefix, built = project.options.prefix, internals.tasks_built(context["dag"])
    tasks = {key: task for key, task in project.plan.tasks.items() if key not in (RUN_START, RUN_END)}
    planned = {prefix + key for key in project.plan.tasks}
    states = versions.task_states(context)
    # A user's task may change what follows it.
    unknown = [
        key
        for key in tasks
        if built[prefix + key].upstream_task_ids - planned
        or states.get(prefix + key) not in (None, "skipped")
    ]
    results = _unchanged(project, tasks, unknown, runner, concurrency)
    known = {
        key: [results[node] for node in task.nodes]
        for key, task in tasks.items()
        if task.kind != "gate" and key not in unknown and all(node in results for node in task.nodes)
    }
    needed: set[str] = set()
    for key, task in reversed(tasks.items()):
        if key in needed or key not in known or built[prefix + key].downstream_task_ids - planned:
            needed.update((key, *task.upstream))
    skipped = {key: found for key, found in known.items() if key not in needed}
    _push(context, SKIPPED_KEY, skipped)
    _push(context, KNOWN_KEY, {key: found for key, found in known.items() if key in needed})
    log.info("%d of %d tasks have nothing to do, and are skipped.", len(skipped), len(tasks))
    return [prefix + key for key in skipped]


def _unchanged(
    project: Project,
    tasks: Mapping[str, Task],
    unknown: Collection[str],
    runner: Runner,
    concurrency: Concurrency,
) -> dict[str, Result]:
    """Return the results of the nodes that are unchanged, as all above them are."""
    from airflow_dbtlite.execution.executor import GraphExecutor

    assert project.options is not None
    manifest, called = project.manifest, project.options.called_exposures
    barred = {node for key in unknown for node in tasks[key].nodes}
    barred |= {
        n.unique_id for n in manifest.of_type("exposure") if label(n, manifest.settings.name) in called
    }

    def work(key: str) -> Result:
        # A gate that would wait may yet see a load. A unit test reads no data, and just runs.
        is_run = key.startswith(("source.", "unit_test.", "exposure."))
        found = None if key in barred else runner.run(key) if is_run else runner.reuse(key)
        return found or Result(unique_id=key, status="error")

    waits = node_waits(tasks, tasks, manifest.node)
    with runner.running(waits):
        results = GraphExecutor(work, finished=lambda _: None, concurrency=concurrency).run(waits)
    return {
        result.unique_id: without_secrets(replace(result, compiled_code=None, run_code=None))
        for result in results
        if not result.failed and result.status != "skipped"
    }


def known_results(project: Project, context: sdk.Context, nodes: Sequence[str]) -> list[Result]:
    """Return what `run_start` found of a task that it could not skip. Tasks below rest on that finding."""
    if not (project.options and project.options.reuse) or versions.was_cleared(context):
        return []
    prefix = project.options.prefix
    found = _pull(context, prefix, KNOWN_KEY)
    results = found.results.get(own := context["ti"].task_id.removeprefix(prefix), [])
    if found.clears != versions.times_cleared(context) or [r.unique_id for r in results] != list(nodes):
        return []
    # Not every Airflow counts a clear while the run goes on.
    before = [prefix + key for key in project.plan.tasks[own].upstream if key != RUN_START]
    statuses = {
        result.status for report in pull_reports(context, before).values() for result in report.results
    }
    return [] if "success" in statuses else results


def skipped_reports(project: Project, context: sdk.Context, states: Mapping[str, Any]) -> dict[str, Report]:
    """Return a report for each task that `run_start` has skipped."""
    if not (project.options and project.options.reuse) or project.options.pack:
        return {}
    prefix = project.options.prefix
    found = {prefix + key: results for key, results in _pull(context, prefix, SKIPPED_KEY).results.items()}
    return {key: Report(key, results) for key, results in found.items() if states.get(key) == "skipped"}


def outdated(
    tasks: Mapping[str, Task], prefix: str, skipped: Collection[str], reports: Mapping[str, Report]
) -> Iterator[str]:
    """Name each skipped task below one that was cleared, and has then built its table."""
    built: dict[str, str | None] = defaultdict(lambda: None)
    for key, task in tasks.items():
        above = next(filter(None, (built[prefix + before] for before in task.upstream)), None)
        if above and key in skipped:
            yield OUTDATED.format(key, above, prefix + RUN_START)
        has_built = (
            task.kind == "nodes"
            and key in reports
            and any(r.status == "success" for r in reports[key].results)
        )
        built[key] = key if has_built else above


def _push(context: sdk.Context, key: str, results: dict[str, list[Result]]) -> None:
    push_compressed(context, key, _Found(versions.times_cleared(context), results))


def _pull(context: sdk.Context, prefix: str, key: str) -> _Found:
    return pull_compressed(context, prefix, key, _Found) or _Found()
