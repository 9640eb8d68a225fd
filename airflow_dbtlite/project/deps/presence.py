"""Whether the installed packages are those that the lists ask for. Nothing is fetched or rendered."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from airflow_dbtlite.errors import CompileError
from airflow_dbtlite.project.deps.requests import KINDS, LISTS, LOCK_FILE, without_credentials
from airflow_dbtlite.project.deps.versions import allows_our_dbt
from airflow_dbtlite.project.packages import Package, read_package
from airflow_dbtlite.project.yaml.entries import Entry
from airflow_dbtlite.version import DBT_VERSION

ADVICE = "Run `dbtlite deps` in the project, and deploy that folder with it."


@dataclass(frozen=True)
class _Missing:
    item: Entry
    shown: str
    certain: bool  # a URL only hints at the name of the package behind it


def check_installed(packages: Sequence[Package]) -> list[str]:
    """Check that the listed packages are installed, and return warnings.

    It refuses only what dbt refuses: fewer packages than the project lists.
    """
    installed, folder = len(packages) - 1, packages[0].install_path
    lists = [file for package in packages for name in LISTS if (file := package.yaml(name))]
    missing = list(_missing(packages, lists))
    for file in lists:
        if file.path in LISTS and (wanted := len(file.items("packages"))) > installed:
            names = ", ".join(dict.fromkeys(found.shown for found in missing))
            raise file.error(
                f"The project lists {wanted} package(s), but {folder}/ holds {installed}. "
                f"{f'Missing: {names}. ' if names else ''}{ADVICE}",
                "packages",
            )
    return [
        str(found.item.error(f"{found.shown} is not in {folder}/. {ADVICE}"))
        for found in missing
        if found.certain
    ] + [warning for package in packages if (warning := _version_warning(package))]


def _missing(packages: Sequence[Package], lists: Sequence[Entry]) -> Iterator[_Missing]:
    items = [item for file in lists for item in _items(file)]
    if not items:
        return
    project = packages[0]
    # The lock names a tarball by its folder.
    present = {name for package in packages for name in (package.name, posixpath.basename(package.root))}
    locked = {_source(item): item.get("name") for item in _items(_lock(project))}
    for item in items:
        kind, source, subdirectory = key = _source(item)
        name = locked.get(key) or (_local_name(project, source) if kind == "local" else None)
        if name:
            absent = str(name) not in present
        else:
            hint = re.sub(r"\W", "_", f"{item.get('name', '')} {source}/{subdirectory}").lower()
            absent = not any(package.name.lower() in hint for package in packages[1:])
        if absent and source:
            certain = bool(name) or (kind == "package" and "{" not in source)
            yield _Missing(item, without_credentials(source), certain)


def _lock(project: Package) -> Entry | None:
    try:
        return project.yaml(LOCK_FILE)
    except CompileError:  # only `deps` needs a sound lock
        return None


def _items(file: Entry | None) -> list[Entry]:
    try:
        return file.children("packages") if file else []
    except CompileError:  # `deps` reports a list of the wrong shape
        return []


def _source(item: Entry) -> tuple[str, str, str]:
    kind = next((kind for kind in (*KINDS, "private") if kind in item), "")
    return kind, str(item.get(kind, "")), str(item.get("subdirectory", ""))


def _local_name(project: Package, path: str) -> str | None:
    package = read_package(project.tracked, path, lambda text, *_: text)
    name = package.config.text("name") if package else ""
    return name if name.isidentifier() else None


def _version_warning(package: Package) -> str | None:
    key = "require-dbt-version"
    try:
        if allows_our_dbt(requirement := package.config.get(key)):
            return None
        message = (
            f"'{package.name}' requires dbt {requirement}, and dbtlite follows dbt {DBT_VERSION}. "
            "It may not work: use a release of it that accepts this version."
        )
    except CompileError as error:
        message = error.message
    return str(package.config.error(message, key))
