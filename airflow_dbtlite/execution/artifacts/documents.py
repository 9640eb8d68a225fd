"""run_results.json and sources.json in dbt's formats, and compiled SQL files."""

from __future__ import annotations

import uuid
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path, PurePosixPath
from typing import Any

import msgspec

from airflow_dbtlite.errors import DbtLiteError
from airflow_dbtlite.execution.results import Result
from airflow_dbtlite.manifest.nodes import Node
from airflow_dbtlite.manifest.store import Manifest
from airflow_dbtlite.masking import MASK, mask, secrets
from airflow_dbtlite.templating.context.inputs import metadata_envs
from airflow_dbtlite.templating.invocation import Invocation
from airflow_dbtlite.version import DBT_VERSION

Document = dict[str, Any]
# A secret may happen to equal a word of these, such as the project's name. They never hold a rendered value.
STRUCTURAL_KEYS = frozenset(
    {"unique_id", "resource_type", "status", "which", "dbt_schema_version", "dbt_version", "adapter_type"}
)


def metadata(schema: str, invocation: Invocation) -> Document:
    return {
        "dbt_schema_version": f"https://schemas.getdbt.com/dbt/{schema}.json",
        "dbt_version": DBT_VERSION,
        "generated_at": datetime.now(UTC),
        "invocation_id": invocation.id,
        "invocation_started_at": invocation.started_at,
        "env": metadata_envs(),
    }


def run_results_document(results: Sequence[Result], invocation: Invocation, elapsed: float) -> Document:
    args = {"which": invocation.which, **invocation.args}
    for key in ("vars", "args"):
        # Masking text is not enough, since YAML may have read the secret as a number.
        if isinstance(values := args.get(key), Mapping):
            args[key] = {name: v if mask(str(v)) == str(v) else MASK for name, v in values.items()}
    return {
        "metadata": metadata("run-results/v6", invocation),
        "results": [
            _outcome(result)
            | {
                "message": result.message,
                "failures": result.failures,
                "compiled": None if result.compiled_code is None else True,
                "compiled_code": result.compiled_code,
                "relation_name": result.relation_name,
                "batch_results": result.batches,
            }
            for result in results
        ],
        "elapsed_time": elapsed,
        "args": args,
    }


def _outcome(result: Result) -> Document:
    return {
        "unique_id": result.unique_id,
        "status": result.status,
        "timing": result.timing,
        "thread_id": result.thread_id,
        "execution_time": result.execution_time,
        "adapter_response": result.adapter_response,
    }


def sources_document(
    manifest: Manifest, results: Sequence[Result], invocation: Invocation, elapsed: float
) -> Document:
    checks = [result for result in results if result.unique_id.startswith("source.")]
    return {
        "metadata": metadata("sources/v3", invocation),
        "results": [_check(result, manifest.node(result.unique_id).config["freshness"]) for result in checks],
        "elapsed_time": elapsed,
    }


def _check(result: Result, criteria: Document) -> Document:
    if result.age is None:
        return {"unique_id": result.unique_id, "error": result.message, "status": "runtime error"}
    return _outcome(result) | {
        "max_loaded_at": result.age.max_loaded_at.isoformat(),
        "snapshotted_at": result.age.snapshotted_at.isoformat(),
        "max_loaded_at_time_ago_in_s": result.age.seconds,
        "criteria": criteria,
    }


def encode(document: Mapping[str, Any], hidden: Sequence[str] = ()) -> bytes:
    """Return JSON without secrets. `hidden` adds to those of the environment."""
    known = secrets(hidden)
    encoded = msgspec.json.encode(document, enc_hook=str)
    if not any(msgspec.json.encode(secret)[1:-1] in encoded for secret in known):
        return encoded

    def masked(value: Any) -> Any:
        if isinstance(value, str):
            return mask(value, known)
        if isinstance(value, dict):
            return {key: item if key in STRUCTURAL_KEYS else masked(item) for key, item in value.items()}
        return list(map(masked, value)) if isinstance(value, list) else value

    return msgspec.json.encode(masked(msgspec.json.decode(encoded)))


def compiled_path(node: Node, folder: str = "compiled") -> PurePosixPath:
    """Return where dbt writes a node's SQL. A file that defines several nodes becomes a folder."""
    file = PurePosixPath(node.original_file_path)
    path = file if file.name == PurePosixPath(node.path).name else file / node.path
    if node.resource_type == "snapshot":  # its file may hold others beside the one that it is named after
        path = file / f"{node.name}.sql"
    elif path.suffix.lower() in (".yml", ".yaml"):
        path /= f"{node.name}.sql"
    return PurePosixPath(folder, node.package_name, *(part for part in path.parts if part not in ("..", "/")))


def write_compiled(manifest: Manifest, results: Iterable[Result], target_dir: Path) -> None:
    known = secrets()
    for result in results:
        node = manifest.nodes.get(result.unique_id)
        for folder, code in (("compiled", result.compiled_code), ("run", result.run_code)):
            if node and code and node.resource_type not in ("unit_test", "source"):
                path = target_dir / compiled_path(node, folder)
                if node.resource_type == "snapshot" and path.parent.is_file():  # as dbt 1.11 wrote it
                    path.parent.unlink(missing_ok=True)
                write_file(path, mask(code, known).encode())


def write_file(path: Path, content: bytes, advice: str = "Choose another --target-path.") -> None:
    """Write atomically, so that a reader sees the old file or the new one."""
    draft = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            draft.write_bytes(content)
            draft.replace(path)
        except BaseException:
            draft.unlink(missing_ok=True)
            raise
    except OSError as error:
        raise DbtLiteError(f"Cannot write {path}: {error.strerror}. {advice}") from error
