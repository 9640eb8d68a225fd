"""Running a Python model in a child process, which can neither crash the run nor touch the database."""

from __future__ import annotations

import ast
import json
import logging
import re
import subprocess
import sys
import tempfile
import threading
import time
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from airflow_dbtlite.errors import WarehouseError
from airflow_dbtlite.masking import mask
from airflow_dbtlite.warehouses.base import POLL_SECONDS, Warehouse
from airflow_dbtlite.warehouses.duckdb import python_child

if TYPE_CHECKING:
    from airflow_dbtlite.warehouses.duckdb.warehouse import DuckDBWarehouse

log = logging.getLogger(__name__)
Query = Callable[[str], Sequence[Any]]
_GIVEN = ("_dbt_refs", "_dbt_sources", "_dbt_this", "_dbt_target")
# All but those that belong to the database's own file and schemas.
_SETTINGS = """select name, value from duckdb_settings() where name not in
    ('search_path', 'schema', 'temp_directory', 'max_temp_directory_size', 'access_mode',
     'lock_configuration')"""
_RELATIONS = (
    "select table_catalog, table_schema, table_name from system.information_schema.tables"
    " where table_catalog <> 'temp'"
)


def run_model(warehouse: DuckDBWarehouse, run: Query, code: str, own_code: str, path: str, line: int) -> None:
    """Run `code`, and put the frame that it gives into its `_dbt_target`. `own_code` is the user's part."""
    given, words = _assignments(code), _words(own_code)
    with tempfile.TemporaryDirectory(prefix="dbtlite-") as name:
        folder = Path(name)
        job = {
            "code": "\n" * (line - 1) + code.lstrip(),
            "path": path,
            "module_paths": warehouse.module_paths,
            "settings": dict(run(_SETTINGS)),
            "variables": run("select name, value, type from duckdb_variables()"),
        }
        status = _wait(warehouse, folder, json.dumps(job | _inputs(run, given, words, folder)))
        if not (folder / "answer.json").exists():
            raise WarehouseError(f"The model's Python process ended with status {status}, and gave no rows.")
        answer = json.loads((folder / "answer.json").read_bytes())
        if "error" in answer:
            raise WarehouseError(mask(answer["error"]), path, answer["line"])
        if answer["tables"]:
            log.warning(
                "%s: only what model() returns is kept, and not %s.", path, ", ".join(answer["tables"])
            )
        kind = "temporary table" if given["_dbt_target"]["temporary"] else "table"
        run(f"create or replace {kind} {given['_dbt_target']['name']} as {answer['query']}")


def _tree(code: str) -> ast.Module:
    with warnings.catch_warnings(action="ignore"):
        return ast.parse(code.lstrip())


def _assignments(code: str) -> dict[str, Any]:
    found = ((ast.unparse(s.targets[0]), s.value) for s in _tree(code).body if isinstance(s, ast.Assign))
    return {name: ast.literal_eval(value) for name, value in found if name in _GIVEN}


def _words(code: str) -> set[str]:
    """Return the words by which a model's texts could name a table, and `this` if it may read its own."""
    parts = list(ast.walk(_tree(code)))
    texts = (part.value for part in parts if isinstance(part, ast.Constant) and isinstance(part.value, str))
    words = set(re.findall(r"\w+", " ".join(texts).lower()))
    return words | {".this" for part in parts if isinstance(part, ast.Attribute) and part.attr == "this"}


def _inputs(run: Query, given: Mapping[str, Any], words: set[str], folder: Path) -> dict[str, Any]:
    """Export the model's parents, and each relation that its own SQL could name."""
    exported: dict[str, str] = {}

    def query_of(relation: str) -> str:
        if relation not in exported:
            exported[relation] = python_child.export(run, relation, folder / f"{len(exported)}.parquet")
        return exported[relation]

    parents = (*given["_dbt_refs"].values(), *given["_dbt_sources"].values())
    own = [str(given["_dbt_this"][part]).lower() for part in ("schema", "identifier")]
    inputs: list[tuple[Sequence[str], str]] = [(run("select current_database(), 'main'")[0], "")]
    for path in run(_RELATIONS):
        relation, (schema, name) = ".".join(map(python_child.name_in_sql, path)), map(str.lower, path[1:])
        is_named = name in words and (schema in words or schema == "main")
        if is_named or relation in parents or ([schema, name] == own and ".this" in words):
            inputs.append((path, query_of(relation)))
    return {"queries": {relation: query_of(relation) for relation in parents}, "inputs": inputs}


def _wait(warehouse: Warehouse, folder: Path, job: str) -> int:
    """The job goes through a pipe, since a setting may be a secret."""
    command = [sys.executable, "-P", "-u", python_child.__file__, str(folder)]
    with subprocess.Popen(
        command,
        cwd=warehouse.project_dir,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
    ) as child:
        reader = threading.Thread(target=_log_lines, args=(child.stdout,), daemon=True)
        reader.start()
        try:
            assert child.stdin
            with suppress(BrokenPipeError), child.stdin:
                child.stdin.write(job)
            while child.poll() is None:
                warehouse.raise_if_cancelled()
                time.sleep(POLL_SECONDS / 5)
        finally:
            child.kill()
            reader.join(1)
    warehouse.raise_if_cancelled()
    return child.returncode


def _log_lines(lines: Iterable[str]) -> None:
    for line in lines:
        log.info("%s", mask(line.rstrip()))
