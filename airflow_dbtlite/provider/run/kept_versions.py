"""Keeping a version of a project's files by its content: in the cache, and below `artifacts_path`.

A copy holds seeds and settings that no artifact has, so it is encrypted. Its key is the digest of the files,
which only the run's XComs have.
"""

from __future__ import annotations

import base64
import logging
import tempfile
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from airflow_dbtlite.errors import DbtLiteError
from airflow_dbtlite.manifest import cache
from airflow_dbtlite.provider.compat import sdk
from airflow_dbtlite.provider.project import Project
from airflow_dbtlite.provider.run.outcomes import hide_secrets
from airflow_dbtlite.provider.run.publishing import write_files

if TYPE_CHECKING:
    from cryptography.fernet import Fernet

log = logging.getLogger(__name__)
FOLDER = ".versions"  # no DAG's folder starts with a dot


def version_of(files: str) -> str:
    """Return the name under which logs and artifacts show a version."""
    return cache.digest(files)[:12]


def keep(project: Project, *, publishes: bool = False) -> None:
    """Keep the project's present files. A failure costs only the chance to build them after a deployment."""
    header = project.manifest.header
    name = _entry(header.files_digest)
    if project.copy is None and not (cache.cache_dir() / name).exists():
        from airflow_dbtlite.project.copies import packed

        with suppress(DbtLiteError):
            if content := packed(project.directory, header.reads, header.files_digest):
                cache.write_entry(name, _cipher(header.files_digest).encrypt(content))
    if publishes and project.artifacts_path is not None and (sealed := _from_cache(name)):
        try:
            folder = sdk.ObjectStoragePath(project.artifacts_path) / FOLDER
            write_files(folder, {name: sealed})  # again in each run, so that the store does not expire it
        except Exception as error:  # each store's library has errors of its own
            log.warning("Cannot keep this version in artifacts_path: %s", hide_secrets(str(error)))


def restored(project: Project, files: str) -> Project | None:
    """Return the project as it was, if that version can be had."""
    folder = cache.cache_dir() / f"files-{cache.digest(files, project.directory)}"
    if not folder.exists():
        try:
            _unpack(project, files, folder)
        except Exception as error:  # of the store, the cipher or the disk
            log.info("Version %s cannot be had: %s", version_of(files), hide_secrets(repr(error)))
    earlier = replace(project, copy=folder / "project")
    return earlier if folder.exists() and earlier.files == files else None


def _unpack(project: Project, files: str, folder: Path) -> None:
    from airflow_dbtlite.project.copies import unpack

    sealed = _from_cache(_entry(files))
    if sealed is None and project.artifacts_path is not None:
        sealed = (sdk.ObjectStoragePath(project.artifacts_path) / FOLDER / _entry(files)).read_bytes()
    if sealed is not None:
        with tempfile.TemporaryDirectory(dir=folder.parent) as draft:
            unpack(_cipher(files).decrypt(sealed), Path(draft, "whole"), project.directory)
            Path(draft, "whole").rename(folder)


def _entry(files: str) -> str:
    return f"version-{version_of(files)}"


def _from_cache(name: str) -> bytes | None:
    path = cache.intact_entry(name)
    return cache.unsealed(path.read_bytes()) if path else None


def _cipher(files: str) -> Fernet:
    from cryptography.fernet import Fernet

    return Fernet(base64.urlsafe_b64encode(bytes.fromhex(files)))
