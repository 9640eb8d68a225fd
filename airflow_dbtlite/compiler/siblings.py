"""The projects beside a project, whose public models `ref('other_project', 'model')` can read."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from airflow_dbtlite.errors import CompileError, DbtLiteError
from airflow_dbtlite.manifest.cache import digest
from airflow_dbtlite.manifest.nodes import REFERABLE, Node
from airflow_dbtlite.manifest.store import Manifest, Sibling
from airflow_dbtlite.manifest.target import TargetProfile
from airflow_dbtlite.project.packages import PROJECT_FILE

# What a reader of a model needs of its config. The rest would make it look like one of the reader's own.
SHARED_CONFIG = ("access", "enabled", "event_time", "materialized")


class ProjectSet(Struct, frozen=True):
    """A folder of projects, and where each of them builds."""

    folder: Path
    target_of: Callable[[Path], TargetProfile]


def projects_in(folder: Path) -> list[Path]:
    files = sorted(folder.glob(f"*/{PROJECT_FILE}"))
    return [file.parent for file in files if not file.parent.name.startswith((".", "_"))]


class Siblings:
    """Looks models up in other projects, and notes what it found, so that any later change is noticed.

    It reads outlines: manifests whose refs are not linked. So projects may refer to each other.
    """

    def __init__(self, home: Path, outline: Callable[[Path], Manifest], name_of: Callable[[Path], str]):
        self._home = home
        self._load_outline = outline
        self._name_of = name_of
        self._outlines: dict[str, Manifest] = {}
        self.used: dict[str, Sibling] = {}

    def models(self, project: str, name: str) -> list[Node] | None:
        """Return every version of a model, whatever its access. None means that there is no such project."""
        if project not in self.used:
            self.used[project] = Sibling(self._find(project), {})
        sibling = self.used[project]
        if sibling.folder is None:
            return None
        found = self._named(sibling.folder, project, name)
        sibling.models[name] = digest(found)
        return found

    def public_names(self, project: str) -> list[str]:
        nodes = self._outline(self.used[project].folder or "").of_type("model")
        return [n.name for n in nodes if n.package_name == project and n.config.get("access") == "public"]

    def project_names(self) -> list[str]:
        return [name for name, _ in self._names(projects_in(self._home))]

    def changed(self, manifest: Manifest) -> str | None:
        """Name a project whose models have changed since the manifest read them, or return None."""
        for project, sibling in manifest.header.siblings.items():
            with suppress(DbtLiteError):  # compiling meets the fault again, and names the ref
                if self._is_current(project, sibling):
                    continue
            return f"the project '{project}' has changed"
        return None

    def _is_current(self, project: str, sibling: Sibling) -> bool:
        if sibling.folder is None:
            return self._find(project) is None
        return self._outline(sibling.folder).settings.name == project and all(
            digest(self._named(sibling.folder, project, name)) == seen
            for name, seen in sibling.models.items()
        )

    def _find(self, project: str) -> str | None:
        namesake = self._home / project
        likely = [namesake] if project.isidentifier() and (namesake / PROJECT_FILE).is_file() else []
        if (project, project) in self._names(likely):
            return project
        folders = [folder for name, folder in self._names(projects_in(self._home)) if name == project]
        if len(folders) > 1:
            raise CompileError(
                f"The folders {' and '.join(folders)} each hold a project named '{project}'. Rename one."
            )
        return next(iter(folders), None)

    def _names(self, folders: list[Path]) -> Iterator[tuple[str, str]]:
        for folder in folders:
            try:
                yield self._name_of(folder), folder.name
            except DbtLiteError:  # only a ref to this project should report its fault
                yield folder.name, folder.name

    def _outline(self, folder: str) -> Manifest:
        if folder not in self._outlines:
            try:
                self._outlines[folder] = self._load_outline(self._home / folder)
            except DbtLiteError as error:
                raise CompileError(f"This reads the project in ../{folder}, which fails: {error}") from None
        return self._outlines[folder]

    def _named(self, folder: str, project: str, name: str) -> list[Node]:
        outline = self._outline(folder)
        return [
            _seen_from_outside(node, outline)
            for node in outline.named(name)
            if node.package_name == project and node.resource_type in REFERABLE
        ]


def _seen_from_outside(node: Node, outline: Manifest) -> Node:
    return Node(
        unique_id=node.unique_id,
        resource_type=node.resource_type,
        package_name=node.package_name,
        name=node.name,
        fqn=node.fqn,
        path="",
        original_file_path="",
        config={key: node.config[key] for key in SHARED_CONFIG if key in node.config},
        database=node.database,
        schema=node.schema,
        alias=node.alias,
        relation_name=node.relation_name,
        version=node.version,
        latest_version=node.latest_version,
        details={"deprecation_date": node.details.get("deprecation_date")},
        foreign_quoting=outline.settings.quoting,
    )
