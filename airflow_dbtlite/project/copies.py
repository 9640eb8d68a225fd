"""A copy of the files that compiling read, from which the same version can be compiled again."""

from __future__ import annotations

import os
import posixpath
import zlib
from collections.abc import Iterable
from pathlib import Path

import msgspec

from airflow_dbtlite.project.tracked_files import Read, TrackedFiles


class _Copy(msgspec.Struct):
    files: dict[bytes, bytes | None] = {}  # None for a large seed, which is not read
    folders: list[bytes] = []


class _CopyingFiles(TrackedFiles):
    def __init__(self, project_dir: Path) -> None:
        super().__init__(project_dir)
        self.copy = _Copy()

    def folders(self, path: str) -> list[str]:
        names = super().folders(path)
        self.copy.folders += [os.fsencode(f"{path}/{name}") for name in names]
        return names

    def _read(self, path: str, shown_as: str) -> bytes | None:
        if (content := super()._read(path, shown_as)) is not None:
            self.copy.files[os.fsencode(shown_as)] = None if path == os.devnull else content
        return content


def packed(project_dir: Path, reads: Iterable[Read], files_digest: str) -> bytes | None:
    """Return the copy, unless the files have changed or lie at absolute paths."""
    tracked = _CopyingFiles(project_dir)
    tracked.replay(reads)
    if tracked.digest != files_digest or any(path.startswith("/") for path in tracked.digests):
        return None
    return zlib.compress(msgspec.msgpack.encode(tracked.copy), 1)


def unpack(content: bytes, folder: Path, project_dir: Path) -> None:
    """Write a copy, to which `folder / "project"` then leads. Large seeds are links to the present ones."""
    copy = msgspec.msgpack.decode(zlib.decompress(content), type=_Copy)
    names = {raw: posixpath.normpath(os.fsdecode(raw)) for raw in (*copy.files, *copy.folders)}
    # A project may read folders beside and above it.
    depth = max((name.split("/").count("..") for name in names.values()), default=0)
    root = folder.joinpath("files", *project_dir.resolve().parts[1:][-depth - 1 :])
    root.mkdir(parents=True)
    (folder / "project").symlink_to(root.relative_to(folder))
    for raw, name in names.items():
        path = Path(os.path.normpath(root / name))
        (path.parent if raw in copy.files else path).mkdir(parents=True, exist_ok=True)
        if (data := copy.files.get(raw)) is not None:
            path.write_bytes(data)
        elif raw in copy.files and not path.is_symlink():
            path.symlink_to(project_dir.absolute() / name)
