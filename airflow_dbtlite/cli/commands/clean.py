"""`dbtlite clean`."""

from __future__ import annotations

from airflow_dbtlite.cli.options import Options
from airflow_dbtlite.cli.project_file import opened_project
from airflow_dbtlite.project.deps import folders


def clean(options: Options) -> None:
    with opened_project(options) as (project, project_dir):
        folders.clean(project, project_dir, options.target_path)
