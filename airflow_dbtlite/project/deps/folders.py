"""Everything that replaces or removes a user's folders, and the limits on it."""

from __future__ import annotations

import logging
import os
import shutil
import tempfile
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from airflow_dbtlite.project.deps.resolve import Pin
from airflow_dbtlite.project.packages import FOLDERS, PROJECT_FILE, Package

log = logging.getLogger(__name__)

INSTALL_PATH = "packages-install-path"


def _why_unsafe(folder: Path, project: Package, project_dir: Path) -> str | None:
    """Say why removing a folder would remove the project's own files, or return None."""
    if project_dir.is_relative_to(folder):
        return "holds the project itself"
    if folder.is_relative_to(project_dir / ".git"):
        return "belongs to git"
    for keys, default, _ in FOLDERS.values():
        key = next((key for key in keys if key in project.config), None)
        for name in project.config.texts(key) if key else [default] if default else []:
            own = (project_dir / name).resolve()
            if own.is_relative_to(folder) or (own != project_dir and folder.is_relative_to(own)):
                return f"overlaps the project's {name}/"
    return None


def install_folder(project: Package, project_dir: Path) -> Path:
    written = project.config.text(INSTALL_PATH, "dbt_packages")
    folder = (project_dir / written).resolve()
    if risk := _why_unsafe(folder, project, project_dir):
        raise project.config.error(
            f"Cannot install into '{written}', which {risk}. Give `{INSTALL_PATH}` a folder of its own.",
            INSTALL_PATH,
        )
    return folder


@contextmanager
def installed(pins: Sequence[Pin], folder: Path, ours: Collection[str] | None) -> Iterator[None]:
    """Replace the packages in `folder`, and put the old ones back if that or the block fails.

    `ours` limits what is removed, in a folder that others may use too.
    """
    sources = {pin.name: pin.files() for pin in pins}
    for pin in pins:
        if pin.request.kind == "local" and sources[pin.name].is_relative_to(folder):
            raise pin.request.error(
                f"{pin.shown} is inside the folder that packages are installed into. Move it out of there."
            )
    folder.mkdir(parents=True, exist_ok=True)
    old = _replaceable(folder, ours)
    # Both dbt and dbtlite pass over a folder whose name starts with two underscores.
    with tempfile.TemporaryDirectory(prefix="__installing", dir=folder) as scratch, ExitStack() as undo:
        new, aside = Path(scratch, "new"), Path(scratch, "old")
        new.mkdir()
        aside.mkdir()
        for pin in pins:
            source, place = sources[pin.name], folder / pin.name
            if os.path.lexists(place) and place not in old:
                raise pin.request.error(f"{place} is in the way, and is not a package. Move it.")
            if pin.request.kind != "local":
                shutil.copytree(source, new / pin.name, symlinks=True)
            elif Path(pin.locked["local"]).is_absolute():
                (new / pin.name).symlink_to(source)
            else:
                # A relative link still holds when the checkout is mounted somewhere else.
                (new / pin.name).symlink_to(os.path.relpath(source, folder))
        moves = [(path, aside / path.name) for path in old]
        for start, end in [*moves, *((new / name, folder / name) for name in sources)]:
            start.rename(end)
            undo.callback(end.rename, start)
        _hide_from_airflow(folder, [pin.name for pin in pins if pin.request.kind == "local"])
        yield
        undo.pop_all()


def _hide_from_airflow(folder: Path, links: Sequence[str]) -> None:
    """Airflow stops looking for DAGs altogether when a link leads it to the same folder twice."""
    file = folder / ".airflowignore"
    lines = file.read_bytes().splitlines() if file.exists() else []
    # A bare name matches in both of the file's syntaxes, glob and regexp.
    if added := [name.encode() for name in links if name.encode() not in lines]:
        file.write_bytes(b"\n".join([*lines, *added, b""]))


def _replaceable(folder: Path, ours: Collection[str] | None) -> list[Path]:
    found = []
    for path in sorted(folder.iterdir()):
        hollow = not path.exists() or (path.is_dir() and not any(path.iterdir()))
        if (hollow or (path / PROJECT_FILE).is_file()) and (ours is None or path.name in ours):
            found.append(path)
        elif path.is_dir() and not path.name.startswith((".", "__")):
            log.warning("%s is not one of this project's packages, and was left alone. Move it away.", path)
    return found


def clean(project: Package, project_dir: Path, target_path: str | None) -> None:
    """Remove the `clean-targets`, or none of them if one is not safe to remove."""
    config, key = project.config, "clean-targets"
    names = config.texts(key) if key in config else [target_path or config.text("target-path", "target")]
    paths = {}
    for name in names:
        path = Path(os.path.normpath(project_dir / name))
        # A link is removed itself, so only the way to it is followed.
        path = paths[name] = path.parent.resolve() / path.name
        risk = _why_unsafe(path, project, project_dir)
        if risk or not path.is_relative_to(project_dir):
            raise config.error(
                f"Nothing was removed: '{name}' {risk or 'is outside the project'}. Take it out of `{key}`.",
                key,
            )
    for name, path in paths.items():
        if path.is_symlink() or path.is_file():
            path.unlink()
        elif path.is_dir():
            shutil.rmtree(path)
        else:
            continue
        log.info("Removed %s.", name)
