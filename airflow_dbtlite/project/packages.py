"""A project and its installed packages: their dbt_project.yml and where their files are."""

from __future__ import annotations

import copy
import posixpath
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from msgspec import Struct

from airflow_dbtlite.errors import CompileError
from airflow_dbtlite.project.files import Warn, decode, ignore, parse_yaml
from airflow_dbtlite.project.tracked_files import TrackedFiles
from airflow_dbtlite.project.yaml.entries import Entry

Render = Callable[[str, str, int], Any]
PROJECT_FILE = "dbt_project.yml"
HOOK_KEYS = frozenset({"pre-hook", "post-hook", "pre_hook", "post_hook"})
VARS_FILE = "vars.yml"
SQL, YAML = (".sql",), (".yml", ".yaml")
JINJA = (".j2", ".jinja", ".jinja2")  # may follow .sql or .md, if the project allows it
# For each kind of folder: its keys in dbt_project.yml (today's first), the default, and the files that count.
FOLDERS = {
    "models": (("model-paths", "source-paths"), "models", (*SQL, *YAML, ".md", ".py")),
    "seeds": (("seed-paths", "data-paths"), "seeds", (*YAML, ".md", ".csv")),
    "snapshots": (("snapshot-paths",), "snapshots", (*SQL, *YAML, ".md")),
    "analyses": (("analysis-paths",), "analyses", (*SQL, *YAML, ".md")),
    "macros": (("macro-paths",), "macros", (*SQL, *YAML, ".md")),
    "tests": (("test-paths",), "tests", (*SQL, *YAML, ".md", ".csv")),
    "functions": (("function-paths",), "functions", (*SQL, *YAML, ".md", ".py", ".js")),
    "docs": (("docs-paths",), None, (".md",)),
}


class File(Struct, frozen=True):
    """A file of a package, with its content."""

    path: str  # below its resource folder
    original_path: str  # below its package
    shown_as: str  # below the project
    content: bytes

    @property
    def text(self) -> str:
        return decode(self.content, self.shown_as).replace("\r\n", "\n")

    @property
    def name(self) -> str:
        """Its name, without a Jinja extension."""
        name = posixpath.basename(self.path)
        return posixpath.splitext(name)[0] if name.lower().endswith(JINJA) else name

    @property
    def stem(self) -> str:
        return posixpath.splitext(self.name)[0]

    @property
    def folders(self) -> tuple[str, ...]:
        return tuple(self.path.split("/")[:-1])


@dataclass(frozen=True)
class Package:
    """The root project or an installed package: its dbt_project.yml and its files."""

    root: str  # relative to the project; empty for the project itself
    config: Entry
    tracked: TrackedFiles
    project: Package | None = None  # the one that installed it
    written: Entry | None = None  # `config` with its Jinja

    @cached_property
    def name(self) -> str:
        if not (name := self.config.text("name")):
            raise self.config.error("A project needs a `name`, as in `name: shop`.")
        if not re.fullmatch(r"[^\d\W]\w*", name):
            raise self.config.error(
                f"The name '{name}' may hold only letters, digits and underscores.", "name"
            )
        return name

    @property
    def install_path(self) -> str:
        return posixpath.normpath(self.config.text("packages-install-path", "dbt_packages"))

    def yaml(self, name: str, warn: Warn = ignore) -> Entry | None:
        """Read an optional `.yml` file beside dbt_project.yml, or else its namesake in `.yaml`."""
        path = posixpath.join(self.root, name)
        return _read_entry(self.tracked, path, warn) or _read_entry(self.tracked, f"{path[:-4]}.yaml", warn)

    def files(self, kind: str, suffixes: tuple[str, ...]) -> Iterator[File]:
        return (file for file in self._files[kind] if file.name.lower().endswith(suffixes))

    def files_anywhere(self, suffixes: tuple[str, ...]) -> list[File]:
        """Return the files of every kind of folder, once each even where folders overlap."""
        found: dict[str, File] = {}
        for kind in FOLDERS:
            for file in self.files(kind, suffixes):
                found.setdefault(file.original_path, file)
        return list(found.values())

    @cached_property
    def _files(self) -> dict[str, list[File]]:
        ignored = self._ignore_rule()
        found: dict[str, list[File]] = {}
        allows_jinja = (self.project or self).config.child("flags").get("allow_jinja_file_extensions")
        for kind, (keys, default, usual) in FOLDERS.items():
            templates = (own + more for own in usual if own in (*SQL, ".md") for more in JINJA)
            suffixes = (*usual, *templates) if allows_jinja else usual
            key = next((key for key in keys if key in self.config), None)
            folders = self.config.texts(key) if key else [default] if default else []
            found[kind] = []
            for folder in dict.fromkeys(posixpath.normpath(name.replace("\\", "/")) for name in folders):
                for path, content in self.tracked.tree(posixpath.join(self.root, folder), suffixes).items():
                    original = posixpath.normpath(f"{folder}/{path}")
                    if not ignored(original):
                        found[kind].append(File(path, original, posixpath.join(self.root, original), content))
        return found

    def _ignore_rule(self) -> Callable[[str], bool]:
        path = posixpath.join(self.root, ".dbtignore")
        if not (content := self.tracked.file(path)):
            return lambda _: False
        from pathspec import GitIgnoreSpec

        patterns: list[Any] = []
        for number, line in enumerate(decode(content, path).splitlines(), 1):
            try:
                patterns += GitIgnoreSpec.from_lines([line]).patterns
            except ValueError:
                raise CompileError(
                    f"'{line}' is not a pattern. Correct or remove it.", path, number
                ) from None
        return GitIgnoreSpec(patterns).match_file


def _read_entry(tracked: TrackedFiles, path: str, warn: Warn = ignore) -> Entry | None:
    content = tracked.file(path)
    return None if content is None else Entry.of_file(parse_yaml(decode(content, path), path, warn), path)


def _rendered_later(keys: tuple[str, ...]) -> bool:
    late_section = keys[0] in ("vars", "on-run-start", "on-run-end", "query-comment")
    return late_section or keys[-1].lstrip("+ ") in HOOK_KEYS


def require_project(folder: Path, advice: str = "Point the project folder at a dbt project.") -> None:
    if not (folder / PROJECT_FILE).is_file():
        alike = [path.name for path in folder.glob("*") if path.name.lower().startswith("dbt_project.y")]
        advice = f"Rename {min(alike)}: dbt's tools look for just that name." if alike else advice
        raise CompileError(f"There is no {PROJECT_FILE} in {folder}. {advice}")


def read_package(tracked: TrackedFiles, root: str, render: Render) -> Package | None:
    entry = _read_entry(tracked, posixpath.join(root, PROJECT_FILE))
    return (
        None
        if entry is None
        else Package(root, entry.rendered(render, _rendered_later), tracked, written=entry)
    )


def vars_of_file(tracked: TrackedFiles) -> Entry:
    """Return the `vars` of a project's vars.yml. Unlike those of dbt_project.yml, that file can read them."""
    return (_read_entry(tracked, VARS_FILE) or Entry({}, VARS_FILE)).child("vars")


def with_vars(project: Package, declared: Entry) -> Package:
    """Give the project the vars of its vars.yml, as if dbt_project.yml declared them."""
    if not declared.data:
        return project
    if project.config.get("vars"):
        raise project.config.error(f"{VARS_FILE} declares vars too. Keep them in one file.", "vars")
    config = copy.copy(project.config.data)
    assert isinstance(config, dict)
    config["vars"] = declared.data
    return replace(project, config=Entry(config, project.config.path))


def read_packages(project: Package, render: Render) -> list[Package]:
    """Return the project, then what is installed for it."""
    folder = project.install_path
    packages = {project.name: project}
    for name in project.tracked.folders(folder):
        if name.startswith((".", "__")):
            continue
        package = read_package(project.tracked, f"{folder}/{name}", render)
        if package is None:
            raise CompileError(f"This package has no {PROJECT_FILE}. Run `dbtlite deps`.", f"{folder}/{name}")
        if twin := packages.get(package.name):
            raise package.config.error(f"{twin.config.path} has the name '{package.name}' too.", "name")
        packages[package.name] = replace(package, project=project)
    return list(packages.values())
