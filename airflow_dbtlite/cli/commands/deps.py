"""`dbtlite deps`."""

from __future__ import annotations

from functools import partial

from airflow_dbtlite.cli.options import Options
from airflow_dbtlite.cli.project_file import opened_project, render_value
from airflow_dbtlite.project.deps.hub import Hub
from airflow_dbtlite.project.deps.install import install


def deps(options: Options, *, upgrade: bool, lock: bool, version_check: bool | None) -> None:
    with opened_project(options) as (project, project_dir):
        if version_check is None:
            version_check = bool(project.config.child("flags").get("version_check", True))
        render = partial(render_value, options, project, True)
        install(
            project, project_dir, render, Hub(version_check=version_check), upgrade=upgrade, lock_only=lock
        )
