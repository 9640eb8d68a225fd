"""The work that `--reuse` and shared scans spare the warehouse, on PostgreSQL."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.options import DBT, US
from benchmarks.report import Report
from benchmarks.sampling import Side, interleave
from benchmarks.tools import Tool, warm_tools
from benchmarks.usage import Usage, require
from benchmarks.workbench import SCHEMA, Workbench
from tests.support.postgres import Database

HEADER = {"dbt_project.yml": "name: bench\nprofile: bench\nmodels: {+materialized: table}\n"}
SOURCES = 10
TESTS = "{{name: clean{0}, columns: [{{name: id, data_tests: [unique, not_null]}}]}}"


def reuse(bench: Workbench) -> Iterator[Report]:
    """Each source has a cleaned table with two tests, and a summary of that."""
    rows, numbers = bench.options.sizes.rows, range(SOURCES)
    tables = ", ".join(f"{{name: t{n}}}" for n in numbers)
    files = HEADER | {
        "models/raw.yml": f"sources: [{{name: raw, tables: [{tables}]}}]\n"
        f"models: [{', '.join(map(TESTS.format, numbers))}]"
    }
    for n in numbers:
        files[f"models/clean{n}.sql"] = (
            f"select id, upper(name) as name, amount from {{{{ source('raw', 't{n}') }}}}"
        )
        files[f"models/sum{n}.sql"] = (
            f"select id % 10 as k, sum(amount) as amount from {{{{ ref('clean{n}') }}}} group by 1"
        )

    def run(tool: Tool, database: Database, project: Path, flags: list[str]) -> Usage:
        database.sql("update raw.t0 set amount = amount + 1 where id = 1")
        outcome = tool.run(project, "build", *flags)
        results = outcome.artifact("run_results.json")["results"]
        ran = sum(result["status"] != "reused" for result in results)
        require(ran == (4 if flags else 4 * SOURCES), f"{tool.name} ran {ran} nodes.")
        totals = database.sql(f"select sum(amount) from raw.t0 union select sum(amount) from {SCHEMA}.sum0")
        require(len(totals) == 1, f"{tool.name} left the change out.")
        return outcome.used

    sides = []
    for tool in warm_tools(bench):
        database = bench.database()
        select = f"select n as id, md5(n::text) as name, 1 as amount from generate_series(1, {rows}) n"
        database.sql(f"create schema raw; create table raw.t0 as {select}")
        database.sql(";".join(f"create table raw.t{n} as table raw.t0" for n in numbers[1:]))
        database.sql("vacuum analyze")
        project, flags = bench.project(files, database), ["--reuse"] * (tool.name == US)
        tool.run(project, *(["build", *flags] if flags else ["run"]))

        sides.append(Side(tool.name, partial(run, tool, database, project, flags), tool.runs(3, peer=2)))
    report = Report(f"`build`, {SOURCES} sources of {rows:,} rows, one of them changed", interleave(sides))
    report.ratio("wall", US, DBT, aim=0.15)
    yield report


def scans(bench: Workbench) -> Iterator[Report]:
    rows, database = 3 * bench.options.sizes.rows, bench.database()
    listed = "{accepted_values: {arguments: {values: [a, b]}}}"
    columns = [f"{{name: c{n}, data_tests: [not_null{f', {listed}' * (n < 3)}]}}" for n in range(6)]
    values = ", ".join(f"chr(97 + n % 2) as c{n}" for n in range(6))
    files = {
        "models/t.sql": f"select {values} from generate_series(1, {rows}) n",
        "models/t.yml": f"models: [{{name: t, columns: [{', '.join(columns)}]}}]",
    }
    project, tools = bench.project(HEADER | files, database), warm_tools(bench)
    tools[0].run(project, "run")
    database.sql("vacuum analyze")

    def run(tool: Tool) -> Usage:
        outcome = tool.run(project, "test")
        outcome.require_passed(9)
        return outcome.used

    report = Report(
        f"Nine row-wise tests on {rows:,} rows",
        interleave([Side(t.name, partial(run, t), t.runs(3, peer=3)) for t in tools]),
    )
    report.ratio("wall", DBT, US, "at least", 2, aim=4)
    yield report
