"""What packages.yml, dependencies.yml and package-lock.yml ask for."""

from __future__ import annotations

import posixpath
import re
from dataclasses import dataclass

from airflow_dbtlite.errors import CompileError, did_you_mean
from airflow_dbtlite.masking import MASK, mask
from airflow_dbtlite.project.packages import Package, Render
from airflow_dbtlite.project.yaml.entries import Entry

LISTS = ("packages.yml", "dependencies.yml")
LOCK_FILE = "package-lock.yml"
# The key that gives each kind of package, and the other keys that it may have besides `name`.
KINDS = {
    "package": ("version", "install_prerelease", "install-prerelease"),
    "git": ("revision", "subdirectory", "warn-unpinned"),
    "tarball": (),
    "local": (),
}
_CREDENTIALS = re.compile(r"(https?://|(?<=://)(?=[^/\s@]*:))[^\s/]*@", re.IGNORECASE)


def without_credentials(text: str) -> str:
    return _CREDENTIALS.sub(rf"\1{MASK}@", mask(text))


@dataclass(frozen=True, repr=False)
class Request:
    """One item of a list of packages. `entry` is rendered and may hold a token; `written` is not rendered."""

    kind: str
    entry: Entry
    written: Entry
    asker: Package | None = None  # None for a list that the hub gave

    @property
    def source(self) -> str:
        return self.entry.text(self.kind).strip()

    @property
    def subdirectory(self) -> str:
        return posixpath.normpath(self.entry.text("subdirectory").strip("/"))

    @property
    def shown(self) -> str:
        is_url = self.kind in ("git", "tarball")
        return without_credentials(self.written.text(self.kind) if is_url else self.source)

    @property
    def place(self) -> str:
        return f"{self.entry.path}:{self.entry.line}" if self.asker else self.entry.path

    def error(self, message: str) -> CompileError:
        return CompileError(message, self.entry.path, self.entry.line if self.asker else None)


def list_of(package: Package) -> Entry | None:
    """Return the file in which a project lists its packages."""
    files = [file for name in LISTS if (file := package.yaml(name))]
    for file in files:
        # Nothing is installed for a project: it is read where it lies, beside this one.
        for project in file.children("projects"):
            if not project.text("name"):
                raise project.error("Each item of `projects` needs a `name`.")
        if file.data and not file.data.keys() & {"packages", "projects"}:
            raise file.error("This file needs a `packages:` key above its list.")
    listing = [file for file in files if file.get("packages")]
    if len(listing) > 1:
        raise listing[1].error(f"{listing[0].path} lists packages too. Keep one list.", "packages")
    return listing[0] if listing else None


def read_requests(file: Entry | None, render: Render, asker: Package | None) -> list[Request]:
    found = []
    for written in file.children("packages") if file else ():
        kind = _kind(written)
        request = Request(kind, written.rendered(render, lambda _: False), written, asker)
        if not request.source or not request.source.isprintable():
            raise request.error(f"`{kind}` is empty or holds a control character.")
        needed = {"package": "version", "tarball": "name"}.get(kind)
        if needed and request.entry.get(needed) in (None, "", []):
            raise request.error(f"{request.shown} needs a `{needed}`.")
        found.append(request)
    return found


def _kind(entry: Entry) -> str:
    if "private" in entry:
        raise entry.error(
            "`private` packages need dbt Cloud and are not supported. Use `git`, with SSH or a token."
        )
    kinds = [kind for kind in KINDS if kind in entry]
    if len(kinds) != 1:
        raise entry.error(f"Each package needs exactly one of: {', '.join(KINDS)}.")
    known = (kinds[0], "name", *KINDS[kinds[0]])
    for key in entry.data:
        if key not in known:
            advice = did_you_mean(str(key), known, f"It takes: {', '.join(known)}.")
            raise entry.error(f"`{key}` does not go with `{kinds[0]}`.{advice}", key)
    return kinds[0]
