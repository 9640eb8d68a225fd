"""A folder of projects, as a DAG for each."""

from __future__ import annotations

import gc
import logging
import os
import textwrap
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from airflow_dbtlite.collector import collector_paused
from airflow_dbtlite.compiler.siblings import projects_in
from airflow_dbtlite.errors import CompileError, DbtLiteError
from airflow_dbtlite.execution.results import Result
from airflow_dbtlite.masking import mask
from airflow_dbtlite.planning.plan import RUN_END
from airflow_dbtlite.planning.task_ids import TaskIdCandidate, assign_ids
from airflow_dbtlite.provider.assets import as_assets
from airflow_dbtlite.provider.compat import sdk, shortcuts, versions
from airflow_dbtlite.provider.compat.internals import calling_file
from airflow_dbtlite.provider.dags.arguments import Arguments, Targets
from airflow_dbtlite.provider.dags.dag import DbtLiteDag, project_for
from airflow_dbtlite.provider.dags.factories import Dags, unlisted_dag
from airflow_dbtlite.provider.operators.alerts import described, lead_failure_callbacks
from airflow_dbtlite.provider.project import Project

log = logging.getLogger(__name__)
BROKEN_TAG = "broken"


def project_dags(
    folder: str | os.PathLike[str], *, target: Targets, prefix: str = "", schedule: Any = None, **kwargs: Any
) -> dict[str, sdk.DAG]:
    """Make a DbtLiteDag of each dbt project in a folder. A broken one becomes a DAG that fails, saying why.

    .. code-block:: python

        project_dags(
            "dbt",
            schedule="@daily",
            target=lambda project: Target(type="postgres", conn_id="warehouse", schema=project.name),
        )

    :param folder: holds a folder for each project; a relative path starts beside the DAG file.
    :param target: one for all, or a function that is given a project's folder, as a Path.
    :param prefix: comes before the name of the project's folder, to make the DAG's id.
    :param schedule: for the projects that read no other. The others start when what they read is built.
    :return: the DAGs by id, which Airflow finds by itself.
    """
    file = calling_file()
    home = Path(file).parent / folder
    arguments, dag_kwargs = Arguments.split(project_dir=home, target=target, **kwargs)
    arguments.plan_options("")  # a wrong argument is the fault of the file, and not of every project
    directories = _by_dag_id(home, prefix)
    # A task has no use for its DAG's schedule, which takes every project to work out.
    loaded = {} if shortcuts.only_dag() else _loaded(directories, arguments, unlisted_dag(dag_kwargs))
    waits = _waits(directories, loaded)

    def make(dag_id: str) -> sdk.DAG:
        own: dict[str, Any] = {"project_dir": directories[dag_id], "_project": loaded.get(dag_id)}
        own["_outlasts_faults"] = False
        when = as_assets(waits[dag_id]) if waits.get(dag_id) else schedule
        try:
            return DbtLiteDag(dag_id, target=target, schedule=when, **own, **kwargs)
        except Exception as error:  # the user's function for the target may raise anything
            return _broken(dag_id, error, {**dag_kwargs, "schedule": when})

    return Dags(directories, make, file)


def _by_dag_id(home: Path, prefix: str) -> dict[str, Path]:
    candidates = {
        TaskIdCandidate(directory.name, directory.name): directory for directory in projects_in(home)
    }
    if not candidates:
        raise CompileError(f"No folder in {home} has a dbt_project.yml. Name the folder above the projects.")
    ids = assign_ids(candidates, prefix)
    return {prefix + ids[candidate]: directory for candidate, directory in candidates.items()}


@collector_paused()
def _loaded(directories: Mapping[str, Path], arguments: Arguments, dag: sdk.DAG) -> dict[str, Project]:
    """Return the projects that can be planned, by the id of their DAG."""
    loaded = {}
    for dag_id, directory in directories.items():
        with suppress(Exception):  # making its DAG meets the fault again, and reports it
            project = project_for(dag, replace(arguments, project_dir=directory))
            if project.plan:
                loaded[dag_id] = project
        gc.collect(0)  # each compile leaves megabytes in cycles, and this searches only what is new
    return loaded


def _waits(directories: Mapping[str, Path], loaded: Mapping[str, Project]) -> dict[str, list[str]]:
    """Return the URIs that each DAG is scheduled on."""
    dag_ids = {directory.name: dag_id for dag_id, directory in directories.items()}
    planned = {dag_id: project.plan.assets for dag_id, project in loaded.items()}
    # For each DAG, the DAG that builds each model that it reads.
    builders = {
        dag_id: {
            uri: dag_ids[folder]
            for uri, name in project.plan.assets.upstream.items()
            if name and (folder := project.manifest.header.siblings[name].folder) in dag_ids
        }
        for dag_id, project in loaded.items()
    }
    emitted = {dag_id: assets.emitted() for dag_id, assets in planned.items()}
    # A model that the selection leaves out gets no asset event. A broken project emits again once fixed.
    awaited = {
        dag_id: {uri: other for uri, other in read.items() if other not in planned or uri in emitted[other]}
        for dag_id, read in builders.items()
    }
    return {dag_id: list(read) for dag_id, read in awaited.items() if not _waits_for_itself(dag_id, awaited)}


def _waits_for_itself(dag_id: str, awaited: Mapping[str, Mapping[str, str]]) -> bool:
    """Tell whether a DAG is in a cycle of schedules. Such DAGs would never start, or else never stop."""
    above: set[str] = set()
    layer = {dag_id}
    while layer := {other for key in layer for other in awaited.get(key, {}).values()} - above:
        above |= layer
    return dag_id in above


class BrokenProjectOperator(sdk.BaseOperator):
    """The task of a project that cannot be loaded. It fails with the reason."""

    ui_color = "#f8d7da"

    def __init__(self, *, message: str, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.message = message
        lead_failure_callbacks(self)

    def _described_failures(self, context: sdk.Context) -> list[dict[str, Any]]:
        return described(None, [Result(unique_id=self.task_id, status="error", message=self.message)])

    def execute(self, context: sdk.Context) -> None:
        raise sdk.AirflowFailException(self.message)


def _broken(dag_id: str, error: Exception, kwargs: Mapping[str, Any]) -> sdk.DAG:
    message = mask(str(error) if isinstance(error, DbtLiteError) else f"{type(error).__name__}: {error}")
    log.error("The DAG %s cannot load its project. %s", dag_id, message)
    shown = {
        "description": message.partition("\n")[0],
        "doc_md": f"The project cannot be loaded.\n\n{textwrap.indent(message, '    ')}",
        "tags": [*(kwargs.get("tags") or ()), BROKEN_TAG],
    }
    dag = sdk.DAG(dag_id=dag_id, **versions.with_dag_defaults({**kwargs, **shown}))
    # Every run has a run_end still to come, so one that is under way fails too, and does not end green.
    for task_id in dict.fromkeys((RUN_END, versions.task_being_run(dag_id) or RUN_END)):
        BrokenProjectOperator(task_id=task_id, message=message, dag=dag)
    return dag
