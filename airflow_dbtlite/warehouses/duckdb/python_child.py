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
from contextlib import suppress
from pathlib import Path
from typing import Any

# Parquet would round these, or lose what they are. As text they come back whole.
_INEXACT = re.compile(r"\b(U?HUGEINT|INTERVAL|BIT|BIGNUM|VARINT|ENUM|TIME WITH|TIME_NS)\b")


def name_in_sql(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def text_in_sql(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def export(run: Callable[[str], Sequence[Any]], relation: str, file: Path) -> str:
    """Write a relation to a file, and return the query that reads it back with the same types."""
    columns = [(name_in_sql(name), kind) for name, kind, *_ in run(f"describe select * from {relation}")]
    written = (f"cast({n} as varchar) as {n}" if _INEXACT.search(kind) else n for n, kind in columns)
    path, collations = text_in_sql(str(file)), _collations(run, relation, len(columns))
    run(f"copy (select {', '.join(written)} from {relation}) to {path} (format parquet)")
    read = (
        f"cast({n} as {kind}) {collations.get(str(at), '')} as {n}" for at, (n, kind) in enumerate(columns)
    )
    return f"select {', '.join(read)} from read_parquet({path})"


def _collations(run: Callable[[str], Sequence[Any]], relation: str, count: int) -> dict[str, str]:
    """By a column's position. DuckDB shows a collation only in a table's definition."""
    names = ", ".join(f"c{position}" for position in range(count))
    run(f"create temp table dbt_probe as select * from (select * from {relation}) as t ({names}) limit 0")
    [(definition,)] = run("select sql from duckdb_tables() where temporary and table_name = 'dbt_probe'")
    run("drop table temp.dbt_probe")
    return dict(re.findall(r"\bc(\d+) VARCHAR (COLLATE [\w.]+)", definition))


def _connect(job: dict[str, Any]) -> Any:
    """Open a database in memory in which the inputs have their own names."""
    import duckdb

    session = duckdb.connect()
    own = dict(session.execute("select name, value from duckdb_settings()").fetchall())
    for name, value in job["settings"].items():
        if value is not None and own.get(name, value) != value:
            with suppress(duckdb.InvalidInputException):  # it can be set only when a database is opened
                session.execute(f"set {name} = {text_in_sql(value)}")
    for name, value, kind in job["variables"]:
        session.execute(f"set variable {name_in_sql(name)} = cast(? as {kind})", [value])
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
    sys.path += job["module_paths"]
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
    job = json.load(sys.stdin)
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
