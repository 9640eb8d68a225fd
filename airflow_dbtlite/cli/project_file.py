"""dbt_project.yml for the commands that need neither a profile nor the packages."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from airflow_dbtlite.cli.options import Options
from airflow_dbtlite.cli.output.display import Display
from airflow_dbtlite.cli.session import nearest_project
from airflow_dbtlite.errors import CompileError
from airflow_dbtlite.project.deps import folders
from airflow_dbtlite.project.packages import FOLDERS, PROJECT_FILE, Package, read_package, vars_of_file
from airflow_dbtlite.project.tracked_files import TrackedFiles
from airflow_dbtlite.templating.context.values import render_settings

# The rest of dbt_project.yml may need a target.
RENDERED = {"name", "flags", "target-path", "clean-targets", folders.INSTALL_PATH} | {
    key for keys, _, _ in FOLDERS.values() for key in keys
}


def render_value(options: Options, project: Package, secrets: bool, text: str, path: str, line: int) -> Any:
    vars = {**vars_of_file(project.tracked).data, **options.vars}
    return render_settings(text, vars, secrets=secrets, path=path, line=line)


@contextmanager
def opened_project(options: Options) -> Iterator[tuple[Package, Path]]:
    project_dir = (options.project_dir or nearest_project()).resolve()
    written = read_package(TrackedFiles(project_dir), "", lambda text, *_: text)
    if written is None:
        raise CompileError(f"There is no {PROJECT_FILE} in {project_dir}. Check --project-dir.")
    config = written.config.rendered(
        partial(render_value, options, written, False), lambda keys: keys[0] not in RENDERED
    )
    with Display(options.with_project_flags(config.child("flags").data)).showing_logs():
        try:
            yield Package("", config, written.tracked), project_dir
        except OSError as error:
            raise CompileError(f"Cannot change the project's files: {error}.") from None
