"""A project as a whole DAG, or as a group within one."""

from __future__ import annotations

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from airflow_dbtlite.collector import collector_paused
from airflow_dbtlite.errors import CompileError, DbtLiteError
from airflow_dbtlite.masking import mask
from airflow_dbtlite.provider.compat import internals, sdk, versions
from airflow_dbtlite.provider.dags.arguments import Arguments, Targets
from airflow_dbtlite.provider.dags.broken import plan_or_last
from airflow_dbtlite.provider.dags.builder import Builder
from airflow_dbtlite.provider.project import Project
from airflow_dbtlite.provider.run.var_templates import Templating

log = logging.getLogger(__name__)


class DbtLiteDag(sdk.DAG):
    """A DAG with a task for each node of a dbt project. It takes any other argument of a DAG too.

    .. code-block:: python

        dag = DbtLiteDag(
            dag_id="shop",
            schedule="@daily",
            project_dir="/opt/airflow/dbt/shop",
            target=Target(type="postgres", conn_id="warehouse", database="analytics", schema="app"),
        )

    :param project_dir: the folder of dbt_project.yml; a relative path starts beside the DAG file.
    :param target: where to build, or a function that says so for a project's folder.
    :param freshness: how to treat stale sources. None or False leaves the gates out.
    :param select: what to run, in dbt's selection syntax.
    :param exclude: what to leave out, in the same syntax.
    :param selector: the name of an entry of selectors.yml.
    :param vars: values for `var()`, above the target's and the project's. They may hold Airflow's templates.
    :param on_warning_callback: a function or notifier for tests and sources that warn, or a list of them.
    :param failure_alerts: who alerts of a failure: the failed "task", the "run" at its end, or "all" of them.
    :param tests: "grouped" in a task for each model, "each" alone, "inline" with the model, or "none".
    :param reuse: leave alone each node whose code and inputs are unchanged since its last good build.
    :param pack: run the nodes in a few tasks, and not in one each.
    :param threads: how many nodes a pack runs at once.
    :param exposures: by an exposure's name, a function that its task calls with Airflow's context.
    :param operator_args: arguments for every task, such as `retries` or `pool`.
    :param artifacts_path: where each run's artifacts and report go, such as "s3://conn_id@bucket/dbt".
    :param publish_docs: whether the project's docs and catalog.json go there too.
    """

    def __init__(
        self, dag_id: str, *, project_dir: str | os.PathLike[str], target: Targets, **kwargs: Any
    ) -> None:
        arguments, kwargs = Arguments.split(project_dir=project_dir, target=target, **kwargs)
        super().__init__(dag_id=dag_id, **versions.with_dag_defaults(kwargs))
        internals.set_dag_file(self, internals.file_that_made(self))
        _populate(self.task_group, arguments)


class DbtLiteTaskGroup(sdk.TaskGroup):
    """The tasks of a DbtLiteDag, with the same arguments, as a group in a DAG of your own.

    .. code-block:: python

        with DAG("nightly"):
            load >> DbtLiteTaskGroup(group_id="shop", project_dir="dbt/shop", target=target) >> export

    As in any group, ids start with the group's (`shop.model.orders`) unless `prefix_group_id` is False.
    """

    def __init__(
        self, group_id: str = "dbt", *, project_dir: str | os.PathLike[str], target: Targets, **kwargs: Any
    ) -> None:
        arguments, kwargs = Arguments.split(project_dir=project_dir, target=target, **kwargs)
        super().__init__(group_id=group_id, **kwargs)
        _populate(self, arguments)


@collector_paused()
def _populate(group: sdk.TaskGroup, arguments: Arguments) -> None:
    project = arguments._project or project_for(group.dag, arguments, group.child_id(""))
    with as_import_error(project):
        plan = plan_or_last(project, group.dag.dag_id) if arguments._outlasts_faults else project.plan
        Builder(group, project, plan, arguments).build()
        # Within a run, `run_start` logs these.
        for warning in () if versions.imported_for() else plan.warnings:
            log.warning("In the DAG %s: %s", group.dag.dag_id, mask(warning))


def project_for(dag: sdk.DAG, arguments: Arguments, prefix: str = "") -> Project:
    directory = Path(dag.folder, arguments.project_dir)
    if directory.name == "..":  # the folder's own name and parent are needed
        directory = directory.resolve()
    given = arguments.target
    target, target_of = (given(directory), given) if callable(given) else (given, None)
    options = arguments.plan_options(prefix)
    return Project(
        directory,
        target,
        arguments.vars or {},
        options,
        Templating.of(dag),
        target_of,
        arguments.artifacts_path,
    )


@contextmanager
def as_import_error(project: Project) -> Iterator[None]:
    try:
        yield
    except DbtLiteError as error:
        # Airflow shows the end of the traceback as the import error, and the compiler's frames help nobody.
        raise CompileError(mask(f"{error}\nIn the dbt project at {project.directory}")) from None
