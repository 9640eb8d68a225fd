"""What became of each task and node of a run, from Airflow's states and the tasks' own results."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from airflow_dbtlite.execution.results import Result, Status
from airflow_dbtlite.planning.plan import RUN_START, Task
from airflow_dbtlite.provider.run.outcomes import Report, describe

DIED = "The task {} failed without a result of its own. See its log."


def instances(task_ids: Sequence[str], states: Mapping[str, str | None]) -> dict[str, str | None]:
    """Return the states of these tasks, among which a user's may be mapped to several instances."""
    mapped = {key for key in task_ids if key not in states}
    return {key: states[key] for key in task_ids if key in states} | {
        key: state
        for key, state in sorted(states.items())
        if (parts := key.rpartition("_"))[0] in mapped and parts[2].isdigit()
    }


def since_their_upstream(
    reports: Mapping[str, Report], tasks: Mapping[str, Task], prefix: str
) -> dict[str, Report]:
    """Leave out each report that is older than one above it: its task may have been cleared since."""
    latest: dict[str, float] = {}
    for key, task in tasks.items():
        own = reports[key].pushed_at if key in reports else 0
        latest[key] = max([own, *(latest.get(prefix + upstream, 0) for upstream in task.upstream)])
    return {key: report for key, report in reports.items() if report.pushed_at >= latest.get(key, 0)}


def for_report(
    tasks: Mapping[str, Task],
    prefix: str,
    results: Mapping[str, list[Result]],
    red: Mapping[str, str | None],
    ends: Sequence[Result],
    errors: Mapping[str, str],
    steps: Mapping[str, Task],
) -> tuple[list[Result], dict[str, list[str]]]:
    """Return every result, and what each waited for. A failed task that has no node stands for itself."""
    packs = {
        key
        for key, task in tasks.items()
        if task.steps and any(r.failed or r.status == "skipped" for r in results[key])
    }
    tasks, by_task = _by_step(tasks, results, steps, prefix)
    for key, state in red.items():
        if state == "failed" and not by_task.get(key) and key not in packs:
            by_task[key] = [Result(unique_id=key, status="error", message=errors.get(key, DIED.format(key)))]
    waits = {}
    # A task that the run left out has no results, and passes on what it waited for.
    stands_for: dict[str, list[str]] = {}
    for key, task in tasks.items():
        before = sorted(
            {node for upstream in task.upstream for node in stands_for.get(prefix + upstream, ())}
        )
        stands_for[key] = [result.unique_id for result in by_task[key]] or before
        for result in by_task[key]:
            waits[result.unique_id], before = before, [*before, result.unique_id]
    return [*(result for found in by_task.values() for result in found), *ends], waits


def results_of(
    task_id: str, task: Task, state: str | None, reported: list[Result], errors: Mapping[str, str]
) -> list[Result]:
    """Return a task's results. Where they disagree with its state, the state wins: it is the later."""
    # A pack also fails if another task has blocked some of its nodes.
    is_red = any(result.failed or (task.steps and result.status == "skipped") for result in reported)
    if reported and ((state == "failed") == is_red or (state == "failed" and task.steps)):
        return reported
    status: Status = "skipped"
    message = None
    if state == "failed":
        status = "error"
        message = errors.get(task_id, DIED.format(task_id))
    elif state == "removed":
        status, message = "error", "It never ran."
    elif state == "success":
        message = f"The task {task_id} was marked as success in Airflow."
    kept = {result.unique_id: result for result in reported if state == "success" and not result.failed}
    kept = {key: result for key, result in kept.items() if not task.steps or result.status != "skipped"}
    # For a source, `error` would mean that it is stale.
    unchecked: Status = "runtime error" if status == "error" else status
    return [
        kept.get(key)
        or Result(unique_id=key, status=unchecked if key.startswith("source.") else status, message=message)
        for key in task.nodes
    ]


def _by_step(
    tasks: Mapping[str, Task], results: Mapping[str, list[Result]], steps: Mapping[str, Task], prefix: str
) -> tuple[dict[str, Task], dict[str, list[Result]]]:
    """Return a packed run's tasks and results as they would be without packs."""
    if not steps:
        return dict(tasks), dict(results)
    left = {result.unique_id: result for key, task in tasks.items() if task.nodes for result in results[key]}
    own = {
        prefix + key: [left.pop(node) for node in step.nodes if node in left] for key, step in steps.items()
    }
    start = prefix + RUN_START
    unpacked = {start: tasks[start], **{prefix + key: step for key, step in steps.items()}}
    others = {key: [result for result in found if result.unique_id in left] for key, found in results.items()}
    return unpacked, others | own | {start: results[start]}


def causes_of(red: Mapping[str, str | None], results: Mapping[str, list[Result]]) -> Iterator[str]:
    failed = [key for key, state in red.items() if state == "failed"]
    yield f"Tasks failed: {len(failed)}. Tasks blocked by a failure: {len(red) - len(failed)}."
    for key in failed:
        yield from [describe(result) for result in results.get(key, ()) if result.failed] or [f"FAILED {key}"]


def built_on_earlier(reports: Mapping[str, Report]) -> Iterator[str]:
    """Name each task of a packed run that has read a node which a cleared task has built again since."""
    tokens = {key: token for report in reports.values() for key, token in report.tokens.items() if token}
    for task_id, report in reports.items():
        if rebuilt := [key for key, token in report.built_on.items() if tokens.get(key, token) != token]:
            yield f"{rebuilt[0]} has been built again since {task_id} ran. Clear that with the downstream."
