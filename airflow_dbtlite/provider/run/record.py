"""What `run_start` records of its run: the version of the project, and the nodes that the run is to build."""

from __future__ import annotations

import base64
import logging
import time
import zlib
from collections.abc import Mapping
from typing import TypeVar

import msgspec
from msgspec import Struct

from airflow_dbtlite.manifest.cache import cached
from airflow_dbtlite.planning.plan import RUN_END, RUN_START, Task
from airflow_dbtlite.project.tracked_files import LARGEST_SEED_READ
from airflow_dbtlite.provider.compat import sdk, versions
from airflow_dbtlite.provider.project import Project
from airflow_dbtlite.provider.run.kept_versions import keep, version_of
from airflow_dbtlite.provider.run.task_run import TaskRun

log = logging.getLogger(__name__)
T = TypeVar("T")
STARTED_KEY, PLANNED_KEY = "version", "plan"
WAIT_SECONDS = 60


class Started(Struct, frozen=True):
    """What every task reads."""

    files: str  # their digest
    clears: int  # how often the run had been cleared
    is_partly_built: bool  # by tasks that an earlier attempt at run_start let run
    other_tasks: list[str]  # those of the run that the plan lacks
    large_seeds: dict[str, int]  # their sizes, since the digest leaves their rows out


class Planned(Struct, frozen=True):
    """What `run_end` reads, and a task that finds other files."""

    tasks: dict[str, Task]  # with the nodes that the run selects
    fingerprints: dict[str, str | None]


def record(project: Project, context: sdk.Context) -> None:
    assert project.options is not None
    prefix, manifest = project.options.prefix, project.manifest
    tasks = {
        key: Task(task.kind, task.nodes, task.upstream, steps=task.steps)
        for key, task in project.plan.tasks.items()
    }
    del tasks[RUN_END]
    tasks = TaskRun(project, context).narrowed(tasks)
    keep(project, publishes=True)
    states = _states_once_scheduled(context, {prefix + key for key in tasks}, prefix + RUN_END)
    nodes = [key for task in tasks.values() for key in task.nodes]
    started = Started(
        manifest.header.files_digest,
        versions.times_cleared(context),
        any(states.get(prefix + key) == "success" for key in tasks if key != RUN_START),
        sorted(set(states) - {prefix + key for key in project.plan.tasks}),
        {key: size for key in nodes if (size := seed_size(project, key)) > LARGEST_SEED_READ},
    )
    prints = _fingerprints(project)
    push_compressed(context, PLANNED_KEY, Planned(tasks, {key: prints[key] for key in nodes}))
    context["ti"].xcom_push(key=STARTED_KEY, value=msgspec.to_builtins(started))
    log.info("This run builds version %s of the project.", version_of(started.files))


def pull_started(context: sdk.Context, prefix: str) -> Started | None:
    """Return None for a run whose `run_start` has recorded nothing."""
    found = context["ti"].xcom_pull(task_ids=prefix + RUN_START, key=STARTED_KEY)
    return msgspec.convert(found, Started) if isinstance(found, dict) else None


def pull_planned(context: sdk.Context, prefix: str) -> Planned:
    if (planned := pull_compressed(context, prefix, PLANNED_KEY, Planned)) is None:
        raise sdk.AirflowFailException(f"The run's plan is lost. Clear {prefix}{RUN_START}.")
    return planned


def push_compressed(context: sdk.Context, key: str, value: Struct) -> None:
    """Push an XCom of `run_start` whose size grows with the project."""
    context["ti"].xcom_push(
        key=key, value=base64.b64encode(zlib.compress(msgspec.msgpack.encode(value))).decode()
    )


def pull_compressed(context: sdk.Context, prefix: str, key: str, shape: type[T]) -> T | None:
    """Return None if it is missing or damaged."""
    found = context["ti"].xcom_pull(task_ids=prefix + RUN_START, key=key)
    try:
        return msgspec.msgpack.decode(zlib.decompress(base64.b64decode(found)), type=shape)
    except (TypeError, ValueError, zlib.error):
        return None


def seed_size(project: Project, key: str) -> int:
    """Return the size of a seed's present file, or 0 for another node."""
    if not key.startswith("seed."):
        return 0
    file = project.directory / project.manifest.settings.file_of(project.manifest.node(key))
    return file.stat().st_size if file.exists() else 0


def _fingerprints(project: Project) -> Mapping[str, str | None]:
    manifest = project.manifest

    def work_out() -> dict[str, str | None]:
        from airflow_dbtlite.manifest.fingerprints import Fingerprints

        prints = Fingerprints(manifest)
        return {key: prints.of(key) for key in manifest.nodes}

    return cached("fingerprints", manifest.cache_key, dict[str, str | None], work_out, manifest.edition)


def _states_once_scheduled(context: sdk.Context, planned: set[str], end: str) -> dict[str, str | None]:
    """Return the tasks' states. Just after a deployment, the scheduler may not have the new tasks yet."""
    deadline = time.monotonic() + WAIT_SECONDS
    while end in (states := versions.task_states(context)) and (missing := planned - set(states)):
        if time.monotonic() > deadline:
            log.warning("Airflow's DAG still lacks %s. The run fails unless that comes.", min(missing))
            break
        time.sleep(2)
    return states
