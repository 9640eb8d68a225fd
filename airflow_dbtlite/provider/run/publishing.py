"""Writing a DAG run's artifacts to object storage."""

from __future__ import annotations

import hashlib
import os
import re
import uuid
from collections.abc import Callable, Mapping, Sequence
from typing import Any
from urllib.parse import urlsplit

from airflow_dbtlite.errors import CompileError, DbtLiteError
from airflow_dbtlite.planning.plan import RUN_END
from airflow_dbtlite.provider.compat import sdk

# These have no folders, and asking them for one creates the bucket when its name is mistyped.
BUCKET_STORES = frozenset({"s3", "s3a", "s3n", "gs", "gcs", "abfs", "abfss", "adl"})
MAX_FOLDER_NAME = 200
ADDRESS_KEY = "artifacts_path"
LATEST_GREEN = ".latest"  # no DAG's folder starts with a dot
LATEST_REPORT = "report.html"


def check_destination(path: Any, name: str = "artifacts_path") -> None:
    """Refuse an unusable `artifacts_path` at import. An ObjectStoragePath is not built, as that connects."""
    if path is None or (not isinstance(path, (str, os.PathLike)) and isinstance(path, sdk.ObjectStoragePath)):
        return
    address = urlsplit(str(path))
    if not (address.scheme or address.path.startswith("/")) or address.password:
        raise CompileError(
            f"{name} must be an absolute path or an address, with a connection's id in place of any "
            "password: 's3://aws_default@bucket/dbt' or 'file:///var/lib/dbt'."
        )
    if "{{" in str(path):
        raise CompileError(f"{name} is not a template. Each DAG run gets its own folder below it.")


def folder_at_address(address: Any) -> Any:
    try:
        return sdk.ObjectStoragePath(address)
    except Exception as error:  # each store's library has errors of its own
        raise DbtLiteError(f"Cannot reach {address}: {type(error).__name__}: {error}") from None


def folder_name(identifier: str) -> str:
    """Return a name that every store takes. A digest keeps apart the ids that had to change."""
    name = re.sub(r"[^A-Za-z0-9_.-]|^\.|\.$", "-", identifier)[:MAX_FOLDER_NAME]
    return name if name == identifier else f"{name}-{hashlib.sha256(identifier.encode()).hexdigest()[:8]}"


def write_files(folder: Any, files: Mapping[str, bytes]) -> None:
    if folder.protocol not in BUCKET_STORES:
        folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (folder / name).write_bytes(content)


def place_of(dag_id: str, run_id: str, run_end: str) -> list[str]:
    """Return the identifiers that a run's folder is named after."""
    return [part for part in (dag_id, run_id, run_end.removesuffix(RUN_END).removesuffix(".")) if part]


def _keep_report(folder: Any) -> list[str]:
    """Copy the present report to the next free number, and return the names of all such copies."""
    if not (folder / LATEST_REPORT).exists():
        return []
    names = ["report-1.html"]
    while (folder / names[-1]).exists():
        names.append(f"report-{len(names) + 1}.html")
    write_files(folder, {names[-1]: (folder / LATEST_REPORT).read_bytes()})
    return names


def _replace_files(folder: Any, files: Mapping[str, bytes]) -> None:
    """Let no reader find half a file. A bucket does that by itself."""
    if folder.protocol in BUCKET_STORES:
        write_files(folder, files)
        return
    for name, content in files.items():
        write_files(folder, {(draft := f".{uuid.uuid4().hex}.tmp"): content})
        (folder / draft).rename(folder / name)


def publish(
    destination: Any,
    identifiers: Sequence[str],
    files: Mapping[str, bytes],
    report: Callable[[list[str]], bytes],
    *,
    is_latest: bool,
) -> str:
    """Write the files into a folder named after the identifiers, and return its address.

    `report` is given the names of the run's earlier reports.
    `is_latest` also puts the files at the stable address.
    """
    try:
        folder = sdk.ObjectStoragePath(destination).joinpath(*map(folder_name, identifiers))
        write_files(folder, {**files, LATEST_REPORT: report(_keep_report(folder))})
        if is_latest:
            dag_id, _, *group = map(folder_name, identifiers)
            _replace_files(sdk.ObjectStoragePath(destination).joinpath(LATEST_GREEN, dag_id, *group), files)
    except Exception as error:  # each store's library has errors of its own
        raise DbtLiteError(
            f"Cannot publish the artifacts to {destination}: {type(error).__name__}: {error}\n"
            "Check artifacts_path, its connection and its provider, then clear this task."
        ) from error
    return str(folder)
