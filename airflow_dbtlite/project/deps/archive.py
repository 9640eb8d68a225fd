"""Unpacking an archive that cannot be trusted."""

from __future__ import annotations

import gzip
import io
import logging
import os
import shutil
import tarfile
import zlib
from pathlib import Path, PurePosixPath

from airflow_dbtlite.errors import CompileError
from airflow_dbtlite.project.deps.download import DamagedError

log = logging.getLogger(__name__)


def unpack(content: bytes, folder: Path, shown: str) -> Path:
    """Return the folder of the package: the archive's single top folder, or else `folder`."""
    try:
        with tarfile.open(fileobj=io.BytesIO(content)) as archive:
            _extract(archive, folder.resolve(), shown)
            _require_end(archive)
    except (tarfile.TarError, EOFError, KeyError, RecursionError, zlib.error, gzip.BadGzipFile):
        raise DamagedError(f"{shown} is not a complete tar archive. Check the address.") from None
    except (FileExistsError, NotADirectoryError, IsADirectoryError):
        raise CompileError(f"{shown} holds a path that goes through a link or a file.") from None
    # macOS adds a `._` file beside each entry.
    tops = [path for path in folder.iterdir() if not path.name.startswith("._")]
    return tops[0] if len(tops) == 1 and tops[0].is_dir() else folder


def _require_end(archive: tarfile.TarFile) -> None:
    """Refuse an archive that is cut short.

    tarfile takes a missing or broken header for the end, and stops short of gzip's checksum.
    """
    archive.fileobj.seek(archive.offset)
    if archive.fileobj.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
        raise EOFError
    while archive.fileobj.read(io.DEFAULT_BUFFER_SIZE):
        pass


def _extract(archive: tarfile.TarFile, folder: Path, shown: str) -> None:
    # Links are made last, so no file is ever written through one.
    links = {}
    for member in archive:
        name = PurePosixPath(member.name)
        if name.is_absolute() or ".." in name.parts:
            raise CompileError(f"{shown} holds {member.name!r}, which is outside its own folder.")
        if ".git" in name.parts:
            continue
        path = folder / name
        (path if member.isdir() else path.parent).mkdir(parents=True, exist_ok=True)
        if member.issym():
            links[path] = member.linkname
        elif (member.isfile() or member.islnk()) and (source := archive.extractfile(member)):
            with path.open("wb") as file:
                shutil.copyfileobj(source, file)
    # Every parent is a real folder by now, so a link that would replace one fails here.
    for path, target in links.items():
        path.symlink_to(target)
    for path in links:
        top = folder / path.relative_to(folder).parts[0]
        if not Path(os.path.realpath(path)).is_relative_to(top):
            log.warning("%s: left out the link %s, which leads outside it.", shown, path.relative_to(folder))
            path.unlink()
