"""`job_dags` and `upstream_assets`: DAGs that are scheduled on the assets of other DAGs."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

from airflow_dbtlite.errors import CompileError
from airflow_dbtlite.planning.asset_uris import job_uri
from airflow_dbtlite.planning.options import Chain
from airflow_dbtlite.provider.assets import as_assets
from airflow_dbtlite.provider.compat import sdk
from airflow_dbtlite.provider.compat.internals import calling_file
from airflow_dbtlite.provider.dags.arguments import Arguments, Targets
from airflow_dbtlite.provider.dags.broken import plan_or_last
from airflow_dbtlite.provider.dags.dag import DbtLiteDag, as_import_error, project_for
from airflow_dbtlite.provider.dags.factories import Dags, unlisted_dag


def upstream_assets(*, project_dir: str | os.PathLike[str], target: Targets, **kwargs: Any) -> list[Any]:
    """Return the assets that a DbtLiteDag with these arguments reads but does not build.

    .. code-block:: python

        marts = dict(project_dir="dbt/shop", target=target, select="marts")
        dag = DbtLiteDag("marts", schedule=upstream_assets(**marts), **marts)
    """
    directory = Path(calling_file()).parent / project_dir
    arguments, kwargs = Arguments.split(project_dir=directory, target=target, **kwargs)
    project = project_for(unlisted_dag(kwargs), arguments)
    with as_import_error(project):
        if not (uris := plan_or_last(project).assets.upstream):
            raise CompileError(
                "This selection reads no source and no table that it does not build, so nothing would start "
                "it. Give the DAG a time as its schedule."
            )
    return as_assets(uris)


def job_dags(
    dag_id: str,
    *,
    jobs: Mapping[str, str | Sequence[str] | Mapping[str, Any]],
    project_dir: str | os.PathLike[str],
    target: Targets,
    schedule: Any = None,
    **kwargs: Any,
) -> dict[str, sdk.DAG]:
    """Split a project into DAGs, each of which starts when the one before it succeeds.

    .. code-block:: python

        job_dags(
            "shop",
            jobs={"freshness": "source:*", "staging": "+staging", "marts": "+marts"},
            schedule="@daily",
            project_dir="dbt/shop",
            target=target,
        )

    :param dag_id: each DAG is `<dag_id>_<job>`.
    :param jobs: in order, each job's `select`, or a dictionary of its own arguments of a DbtLiteDag.
    :param schedule: when the first job runs. Every other argument goes to each job.
    :return: the DAGs by id, which Airflow finds by itself.
    """
    if not isinstance(jobs, Mapping) or not jobs:
        raise CompileError("jobs must map names to selections, as in jobs={'staging': '+staging'}.")
    file = calling_file()
    shared = {"project_dir": Path(file).parent / project_dir, "target": target, **kwargs}
    keywords = {name: shared | _own_arguments(name, job) for name, job in jobs.items()}
    options = tuple((name, Arguments.split(**own)[0].plan_options("")) for name, own in keywords.items())
    names = {f"{dag_id}_{name}": name for name in jobs}
    before = {later: earlier for earlier, later in pairwise(names)}

    def make(own_id: str) -> sdk.DAG:
        name = names[own_id]
        when = as_assets([job_uri(before[own_id])]) if own_id in before else schedule
        chain = Chain(options, name, job_uri(own_id))
        return DbtLiteDag(own_id, schedule=when, _chain=chain, **keywords[name])

    return Dags(names, make, file)


def _own_arguments(name: str, job: str | Sequence[str] | Mapping[str, Any]) -> dict[str, Any]:
    own = dict(job) if isinstance(job, Mapping) else {"select": job}
    if shared := {"dag_id", "project_dir", "schedule"}.intersection(own):
        raise CompileError(f"The job '{name}' cannot have its own {min(shared)}. Give that to job_dags.")
    return own
