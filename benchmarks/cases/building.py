"""`build` and `seed` on the command line, cold."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from benchmarks import projects, warehouse
from benchmarks.layered import Layered
from benchmarks.options import DBT, US
from benchmarks.report import Report
from benchmarks.sampling import Side, interleave
from benchmarks.tools import Tool, dbtlite, warm_tools
from benchmarks.usage import Usage, measure, require
from benchmarks.workbench import SCHEMA, Workbench

COPY = "bare COPY"
COPY_STEPS = (
    f"create schema {SCHEMA}",
    f"create table {SCHEMA}.events (id integer, name text, amount float8, day date, is_paid boolean)",
    rf"\copy {SCHEMA}.events from 'seeds/events.csv' with (format csv, header)",
)


def build(bench: Workbench) -> Iterator[Report]:
    layered, database = Layered(bench.options.sizes.medium), bench.database()
    project = bench.project(layered.files, database)
    database.sql(layered.files["raw.sql"])
    dbtlite(bench).run(project, "run")

    def run(tool: Tool) -> Usage:
        stamp = warehouse.reload_sources(database)
        outcome = tool.run(project, "build")
        outcome.require_passed(layered.models + layered.tests)
        warehouse.require_built(database, layered.names, stamp)
        return outcome.used

    sides = [Side(tool.name, partial(run, tool), tool.runs(5, peer=2)) for tool in warm_tools(bench)]
    report = Report(f"Cold build over existing tables, {layered}", interleave(sides))
    report.ratio("wall", DBT, US, "at least", 6, aim=10)
    yield report


def seed(bench: Workbench) -> Iterator[Report]:
    rows, database = bench.options.sizes.rows, bench.database()
    project = bench.project(projects.seed_files(rows), database)
    # The psql on Debian's PATH is a Perl script, which would slow the floor.
    program = (bench.binaries / "initdb").resolve().with_name("psql")
    require(program.exists(), f"The bare COPY needs {program}, which is not installed.")
    psql = [str(program), "-X", "-1", "-v", "ON_ERROR_STOP=1", "-d", database.url]
    psql += [f"--command={step}" for step in COPY_STEPS]

    def run(tool: Tool | None) -> Usage:
        warehouse.empty(database)
        used = tool.run(project, "seed").used if tool else measure(psql, project, bench.environment(project))
        # The last two also fail if a column was loaded as text.
        totals = "count(*), sum(id), count(*) filter (where is_paid), count(amount + extract(year from day))"
        found = database.sql(f"select {totals} from {SCHEMA}.events")
        expected = [f"{rows}|{rows * (rows + 1) // 2}|{rows - rows // 3}|{rows}"]
        require(found == expected, f"The seed's totals are {found}, and not {expected}.")
        return used

    sides = [Side(tool.name, partial(run, tool), tool.runs(5, peer=1)) for tool in warm_tools(bench)]
    sides.append(Side(COPY, partial(run, None), bench.options.runs(5)))
    report = Report(f"Seed of {rows:,} rows", interleave(sides))
    report.ratio("wall", DBT, US, "at least", 10)
    report.ratio("wall", US, COPY, "at most", aim=2)
    yield report
