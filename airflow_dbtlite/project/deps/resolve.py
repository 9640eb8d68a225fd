"""From requests to one pinned version of each package, with its files at hand."""

from __future__ import annotations

import logging
import os
import re
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from airflow_dbtlite.errors import CompileError, located
from airflow_dbtlite.masking import mask
from airflow_dbtlite.project.deps.archive import unpack
from airflow_dbtlite.project.deps.download import download
from airflow_dbtlite.project.deps.git import check_out
from airflow_dbtlite.project.deps.hub import Hub
from airflow_dbtlite.project.deps.requests import Request, list_of, read_requests
from airflow_dbtlite.project.packages import PROJECT_FILE, Package, Render, read_package
from airflow_dbtlite.project.tracked_files import TrackedFiles
from airflow_dbtlite.project.yaml.entries import Entry

log = logging.getLogger(__name__)
Key = tuple[str, ...]


@dataclass(frozen=True)
class Pin:
    """One package at one version, with functions that give its dependencies and its files."""

    request: Request
    name: str
    locked: dict[str, str]  # its item in package-lock.yml
    needs: Callable[[], list[Request]]
    files: Callable[[], Path]

    @property
    def shown(self) -> str:
        version = self.locked.get("version") or self.locked.get("revision", "")[:10]
        return f"{self.request.shown} {version}".strip()


class Resolver:
    """Chooses one version of each requested package, and of the packages that those need."""

    def __init__(self, project_dir: Path, scratch: Path, hub: Hub, render: Render) -> None:
        self._project_dir = project_dir
        self._scratch = scratch
        self._hub = hub
        self._render = render
        self._check_out = cache(self._check_out_anew)

    def resolve(self, requests: Sequence[Request]) -> list[Pin]:
        """Pin every package, level by level as dbt does. No request is withdrawn, so ranges only narrow."""
        asked: dict[Key, list[Request]] = {}
        pins: dict[Key, Pin] = {}
        while requests:
            level = {}
            for request in requests:
                key = self.key(request)
                level[key] = asked.setdefault(key, [])
                level[key].append(request)
            requests = []
            for key, group in level.items():
                if key in pins and key[0] in ("local", "tarball"):
                    continue
                pin = self.pin(group)
                if key not in pins or pins[key].locked != pin.locked:
                    requests += pin.needs()
                pins[key] = pin
        for group in asked.values():
            _warn_about(group)
        return list(pins.values())

    def key(self, request: Request) -> Key:
        """Return what two requests for the same package have in common."""
        if request.kind == "local":
            return "local", str(self._local_folder(request))
        if request.kind == "git":
            return "git", request.source.removesuffix(".git"), request.subdirectory
        return request.kind, request.source

    def pin(self, requests: Sequence[Request]) -> Pin:
        first = requests[0]
        with located(first.entry.path, first.entry.line if first.asker else None):
            if first.kind == "package":
                return self._from_hub(requests)
            if first.kind == "git":
                return self._from_git(requests)
            if first.kind == "local":
                return self._from_disk(first)
            return self._from_tarball(first)

    def _from_hub(self, requests: Sequence[Request]) -> Pin:
        first = requests[0]
        version, release = self._hub.choose(requests)
        shown = f"{first.source} {version}"
        if not release.name.isidentifier():
            raise CompileError(
                f"The hub gives {shown} the name {release.name!r}, which cannot be a package's."
            )

        def files() -> Path:
            folder = self._unpacked(release.downloads.tarball, shown)
            self._package(folder, shown)
            return folder

        needs = Entry({"packages": release.packages}, shown)
        locked = {"package": first.source, "version": version, "name": release.name}
        # What the hub says is not the user's text, so it is not given the environment's secrets.
        return Pin(
            first, release.name, locked, lambda: read_requests(needs, lambda text, *_: text, None), files
        )

    def _from_git(self, requests: Sequence[Request]) -> Pin:
        first = requests[0]
        revisions = {
            revision: request for request in requests if (revision := request.entry.text("revision"))
        }
        if len(revisions) > 1:
            asked = "; ".join(
                f"{request.place} asks for {revision}" for revision, request in revisions.items()
            )
            raise CompileError(f"{first.shown} can have only one revision: {asked}. Make them agree.")
        files, commit = self._check_out(first.source, next(iter(revisions), "HEAD"), first.shown)
        folder = (files / first.subdirectory).resolve()
        if not folder.is_relative_to(files.resolve()):
            raise CompileError(f"The subdirectory '{first.subdirectory}' is outside the repository.")
        locked = {"git": first.written.text("git"), "revision": commit}
        if first.entry.text("subdirectory"):
            locked["subdirectory"] = first.entry.text("subdirectory")
        shown = first.shown if first.subdirectory == "." else f"{first.shown}/{first.subdirectory}"
        return self._read(first, folder, shown, locked)

    def _from_tarball(self, request: Request) -> Pin:
        """Pin a tarball package.

        As in dbt, the folder and the lock take the item's `name`, which need not be the project's.
        """
        name = request.entry.text("name")
        if not re.fullmatch(r"(?!__)\w[\w .-]*", name):
            raise CompileError(f"The name {name!r} cannot be that of a package's folder.")
        pin = self._read(request, self._unpacked(request.source, request.shown), request.shown, {})
        return replace(pin, name=name, locked={"tarball": request.written.text("tarball"), "name": name})

    def _from_disk(self, request: Request) -> Pin:
        folder = self._local_folder(request)
        path = request.source
        if folder != self._below(self._project_dir, path):
            path = os.path.relpath(folder, self._project_dir)
        locked = {"local": path if mask(path) == path else request.written.text("local")}
        return self._read(request, folder, path, locked)

    def _local_folder(self, request: Request) -> Path:
        """Find a local package's folder.

        dbt starts every path from the project, even a package's. Failing that, try from the package.
        """
        folder = self._below(self._project_dir, request.source)
        if request.asker and not (folder / PROJECT_FILE).is_file():
            beside = self._below(self._project_dir / request.asker.root, request.source)
            if (beside / PROJECT_FILE).is_file():
                return beside
        return folder

    @staticmethod
    def _below(folder: Path, path: str) -> Path:
        return Path(os.path.realpath(folder / os.path.expanduser(path)))  # noqa: PTH111 - Path's raises

    def _read(self, request: Request, folder: Path, shown: str, locked: dict[str, str]) -> Pin:
        package = self._package(folder, shown)

        def needs() -> list[Request]:
            return read_requests(list_of(package), self._render, package)

        return Pin(request, package.name, locked | {"name": package.name}, needs, lambda: folder)

    def _package(self, folder: Path, shown: str) -> Package:
        package = read_package(_Files(folder, shown), shown, lambda text, *_: text)
        if package is None:
            raise CompileError(f"There is no {PROJECT_FILE} in {shown}. Point to the package's own folder.")
        return replace(package, config=package.config.rendered(self._render, lambda keys: keys != ("name",)))

    def _check_out_anew(self, url: str, revision: str, shown: str) -> tuple[Path, str]:
        return check_out(url, revision, self._new_folder(), self._project_dir, shown)

    def _unpacked(self, url: str, shown: str) -> Path:
        return download(url, shown, lambda content: unpack(content, self._new_folder(), shown))

    def _new_folder(self) -> Path:
        # One level down, since a temporary folder is private and a package must be readable by workers.
        folder = Path(tempfile.mkdtemp(dir=self._scratch), "package")
        folder.mkdir()
        return folder


class _Files(TrackedFiles):
    """A package's files, named in messages by where they came from and not by their scratch folder."""

    def __init__(self, folder: Path, shown: str) -> None:
        super().__init__(folder)
        self._shown = shown

    def file(self, path: str) -> bytes | None:
        return super().file(path.removeprefix(self._shown).lstrip("/"))


def _warn_about(requests: Sequence[Request]) -> None:
    first = requests[0]
    written = first.written.text(first.kind)
    if re.match(r"https?://[^/{]*:[^/{]+@", written):
        log.warning(
            "%s: the password in this URL is copied to package-lock.yml. "
            "Read it with env_var('DBT_ENV_SECRET_...') instead.",
            first.place,
        )
    if first.kind != "git" or any(request.entry.get("warn-unpinned") is False for request in requests):
        return
    if {request.entry.text("revision") for request in requests} <= {"", "HEAD", "main", "master"}:
        log.warning(
            "%s: %s is not pinned. Set `revision` to a tag or a commit, or `warn-unpinned: false`.",
            first.place,
            first.shown,
        )
