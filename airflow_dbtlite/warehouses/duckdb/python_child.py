"""The process that runs a Python model. It is started by its path, and imports nothing else of ours.

DuckDB lets one process open a file, so rows cross between the two as Parquet.
"""

from __future__ import annotations

import json
import re
import sys
import traceback
import types
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

# Parquet would round these, or lose what they are. As text they come back whole.
_INEXACT = re.compile(r"\b(U?HUGEINT|INTERVAL|BIT|BIGNUM|VARINT|UNION|ENUM|TIME WITH|TIME_NS|VARIANT)\b")


def name_in_sql(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def text_in_sql(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def export(run: Callable[[str], Sequence[Any]], relation: str, file: Path) -> str:
    """Write a relation to a file, and return the query that reads it back with the same types."""
    columns = [(name_in_sql(name), kind) for name, kind, *_ in run(f"describe select * from {relation}")]
    written = (f"cast({n} as varchar) as {n}" if _INEXACT.search(kind) else n for n, kind in columns)
    path = text_in_sql(str(file))
    run(f"copy (select {', '.join(written)} from {relation}) to {path} (format parquet)")
    return (
        f"select {', '.join(f'cast({n} as {kind}) as {n}' for n, kind in columns)} from read_parquet({path})"
    )


def _connect(job: dict[str, Any]) -> Any:
    """Open a database in memory in which the inputs have their own names."""
    import duckdb

    session = duckdb.connect()
    for name, value in job["settings"].items():
        session.execute(f"set {name} = {text_in_sql(value)}")
    for path, query in job["inputs"]:
        database, schema, *table = map(name_in_sql, path)
        session.execute(f"attach if not exists ':memory:' as {database}")
        session.execute(f"create schema if not exists {database}.{schema}")
        session.execute(
            f"create view {database}.{schema}.{table[0]} as {query}" if table else f"use {database}"
        )
    return session


def _run(job: dict[str, Any], folder: Path) -> dict[str, Any]:
    session = _connect(job)
    module = sys.modules["dbt_model"] = types.ModuleType("dbt_model")
    exec(compile(job["code"], job["path"], "exec"), vars(module))
    frame = module.model(module.dbtObj(lambda name: session.sql(job["queries"][name])), session)
    try:
        session.register("dbt_frame", frame)
    except Exception:
        kind = type(frame).__name__
        raise TypeError(
            f"model() gave a {kind}, and not a relation or a data frame that DuckDB reads."
        ) from None
    query = export(lambda sql: session.execute(sql).fetchall(), "dbt_frame", folder / "frame.parquet")
    made = session.execute("select table_name from duckdb_tables() where not temporary").fetchall()
    return {"query": query, "tables": [name for (name,) in made]}


def main(folder: Path) -> None:
    job = json.loads((folder / "job.json").read_bytes())
    try:
        answer = _run(job, folder)
    except Exception as error:
        frames = [
            frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == job["path"]
        ]
        answer = {"error": f"{type(error).__name__}: {error}", "line": frames[-1].lineno if frames else None}
    (folder / "answer.json").write_text(json.dumps(answer))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
