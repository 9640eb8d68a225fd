"""Rebuilding a table that exists on PostgreSQL, with and without other people's views on it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from statistics import median

from benchmarks.options import DBT, US
from benchmarks.report import Figure, Report
from benchmarks.sampling import Side, interleave
from benchmarks.tools import Tool, dbtlite, warm_tools
from benchmarks.usage import Usage, require
from benchmarks.workbench import SCHEMA, Workbench

HEADER = {"dbt_project.yml": "name: bench\nprofile: bench\n"}
TABLE = "{{ config(materialized='table') }} "
INCREMENTAL = "{{ config(materialized='incremental', on_schema_change='sync_all_columns') }}"
WITH_VIEW = ", with an outside view"


def rebuild(bench: Workbench) -> Iterator[Report]:
    rows, database = bench.options.sizes.table_rows, bench.database()
    project = bench.project(HEADER | {"models/t.sql": TABLE + "select * from public.events"}, database)
    database.sql(
        "create table events as select n as id, md5(n::text) as name, n * 0.25 as amount, now() as at"
        f" from generate_series(1, {rows}) n"
    )
    database.sql("vacuum analyze events")
    disk: dict[tuple[str, str], list[float]] = defaultdict(list)

    def run(tool: Tool, suffix: str) -> Usage:
        database.sql(f"drop schema if exists {SCHEMA} cascade; create schema {SCHEMA}")
        database.sql(f"create table {SCHEMA}.t with (autovacuum_enabled = false) as table events")
        database.sql(f"create view report as table {SCHEMA}.t" if suffix else "select")
        database.sql(f"vacuum {SCHEMA}.t")
        database.sql("checkpoint")
        ((start,), (built,)) = (
            database.sql("select pg_current_wal_lsn()"),
            database.sql("select txid_current()"),
        )
        outcome = tool.run(project, "run")
        (sizes,) = database.sql(f"select pg_table_size('{SCHEMA}.t'), pg_current_wal_lsn() - '{start}'")
        for what, size in zip(("Table afterwards", "WAL written"), sizes.split("|"), strict=True):
            disk[what, tool.name + suffix].append(int(size) / 2**20)
        found = database.sql(f"select count(*) from {SCHEMA}.t where xmin::text::bigint > {built}")
        require(found == [str(rows)], f"{tool.name} wrote {found} rows, and not {rows}.")
        if suffix and tool.name == US:
            require(database.sql("select count(*) from report") == [str(rows)], "The view lacks rows.")
        return outcome.used

    sides = [
        Side(tool.name + suffix, partial(run, tool, suffix), tool.runs(3, peer=3))
        for tool in warm_tools(bench)
        for suffix in ("", WITH_VIEW)
    ]
    report = Report(f"Rebuild of {rows:,} rows; dbt-core drops the view", interleave(sides))
    report.ratio("wall", US, DBT, "at most", 1)
    report.ratio("wall", US + WITH_VIEW, DBT + WITH_VIEW)
    report.figures += [Figure(": ".join(key), median(disk[key]), " MB") for key in sorted(disk)]
    yield report


def views(bench: Workbench) -> Iterator[Report]:
    """Every column changes its type, and the views take turns to read one."""
    most, tool = bench.options.sizes.views, dbtlite(bench)
    tool.warm_up()

    def run(config: str, views: int = 4, columns: int = 4) -> Usage:
        def model(kind: str) -> str:
            return f"{config} select {', '.join(f'1::{kind} as c{n}' for n in range(columns))}"

        database = bench.database()
        project = bench.project(HEADER | {"models/t.sql": model("int")}, database)
        tool.run(project, "run")
        view = "create view v{0} as select c{1} as x, c{1} * 1.5 as y from {2}.t"
        database.sql(";".join(view.format(n, n % columns, SCHEMA) for n in range(views)))
        (project / "models/t.sql").write_text(model("bigint"))
        used = tool.run(project, "run").used
        found = database.sql(f"select distinct pg_typeof(x) from v{views - 1}")
        require(found == ["bigint"], f"The last view's column is {found}.")
        return used

    for config, what in ((TABLE, "views"), (INCREMENTAL, "views"), (INCREMENTAL, "columns")):
        sides = [
            Side(f"{count} {what}", partial(run, config, **{what: count}), bench.options.runs(3))
            for count in (most, most // 4)
        ]
        report = Report(f"Retyping the columns of `{config}`", interleave(sides))
        report.ratio("wall", sides[0].name, sides[1].name, "at most", 5, aim=4)
        yield report
