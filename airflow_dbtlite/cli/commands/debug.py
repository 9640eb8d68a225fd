"""`dbtlite debug`: checks the project's file, the profile and the connection, each on its own."""

from __future__ import annotations

import platform
import shutil
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from airflow_dbtlite.cli.destination import Destination, find_destination
from airflow_dbtlite.cli.options import Options
from airflow_dbtlite.cli.output.display import Display
from airflow_dbtlite.cli.session import nearest_project
from airflow_dbtlite.compiler.load import project_basics
from airflow_dbtlite.compiler.validation.lint import check_project_keys
from airflow_dbtlite.errors import DbtLiteError
from airflow_dbtlite.project.packages import PROJECT_FILE, read_package, require_project
from airflow_dbtlite.project.profiles import FILE_NAME, profile_files
from airflow_dbtlite.project.tracked_files import TrackedFiles
from airflow_dbtlite.version import DBT_VERSION, __version__

T = TypeVar("T")


class Checks:
    def __init__(self, options: Options) -> None:
        self._options, self._display = options, Display(options.with_project_flags({}))
        self._faults: list[str] = []
        self._project_dir = options.project_dir or Path.cwd()
        with suppress(DbtLiteError):
            self._project_dir = options.project_dir or nearest_project()
        places = profile_files(options.profiles_dir, self._project_dir)
        self._profiles = next(
            (path for path in places if path.is_file()), places[0 if options.profiles_dir else 1]
        )

    def show_config_dir(self) -> None:
        self._display.write(f"profiles.yml belongs in {self._profiles.parent}")

    def run(self, *, only_connection: bool) -> bool:
        with self._display.showing_logs():
            self._say(f"dbtlite version: {__version__}, following dbt-core {DBT_VERSION}")
            self._say(f"python version: {platform.python_version()}\npython path: {sys.executable}")
            self._say(f"os info: {platform.platform()}")
            self._say(f"Using {FILE_NAME} file at {self._profiles}")
            self._say(f"Using {PROJECT_FILE} file at {self._project_dir / PROJECT_FILE}")
            project = self._attempt("Project", self._check_project)
            destination = self._attempt("Profile", self._destination)
            if only_connection:
                self._say("Skipping steps before connection verification")
            else:
                self._say_configuration(project is not None, destination is not None)
            if destination:
                self._check_connection(destination)
            count = len(self._faults)
            verdict = f"{count} check{'s' * (count > 1)} failed:" if count else "All checks passed!"
            self._display.write("\n".join([verdict, *self._faults]), "DebugCmdOut")
        return not self._faults

    def _say_configuration(self, has_project: bool, has_profile: bool) -> None:
        def verdict(is_valid: bool, file: Path) -> str:
            return (
                "OK found and valid" if is_valid else "ERROR invalid" if file.is_file() else "ERROR not found"
            )

        self._say("Configuration:")
        if conn_id := self._options.conn_id:
            self._say(f"  Airflow connection {conn_id} [{'OK found' if has_profile else 'ERROR'}]")
        else:
            self._say(f"  {FILE_NAME} file [{verdict(has_profile, self._profiles)}]")
        self._say(f"  {PROJECT_FILE} file [{verdict(has_project, self._project_dir / PROJECT_FILE)}]")
        self._say(f"  git [{'OK found' if shutil.which('git') else 'not found; only git packages need it'}]")

    def _check_project(self) -> str:
        require_project(self._project_dir)
        project = read_package(TrackedFiles(self._project_dir), "", lambda text, *_: text)
        assert project is not None
        check_project_keys(project.config)
        return project_basics(self._project_dir, self._options.vars).name

    def _destination(self) -> Destination:
        profile = None
        with suppress(DbtLiteError):
            profile = project_basics(self._project_dir, self._options.vars).profile
        return find_destination(self._options, self._project_dir, profile)

    def _check_connection(self, destination: Destination) -> None:
        def connect() -> bool:
            with destination.new_warehouse() as warehouse, warehouse.session() as session:
                session.execute("select 1")
            return True

        self._say(f"adapter type: {destination.target.type}\nConnection:")
        for key, value in destination.target.members.items():
            if value is not None:
                self._say(f"  {key}: {value}")
        self._say(
            f"  Connection test: [{'OK connection ok' if self._attempt('Connection', connect) else 'ERROR'}]"
        )

    def _attempt(self, subject: str, check: Callable[[], T]) -> T | None:
        try:
            return check()
        except DbtLiteError as error:
            self._faults.append(f"{subject}: {error}")
            return None

    def _say(self, text: str) -> None:
        for line in text.splitlines():
            self._display.say(line, event="DebugCmdOut")
