"""What `wap` adds to a build that passes its tests, on PostgreSQL."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import median

from benchmarks.report import Figure, Report
from benchmarks.sampling import Side, interleave
from benchmarks.tools import dbtlite
from benchmarks.usage import Usage, require
from benchmarks.workbench import SCHEMA, Workbench

WAP, PLAIN = "with wap", "without"
TESTS = """
models:
  - name: t
    columns: [{name: id, data_tests: [unique, not_null]}, {name: name, data_tests: [not_null]}]
"""
# An increment replaces a hundredth of the rows.
MODEL = "select * from public.events {{ 'where id % 100 = 0' if is_incremental() }}"


def wap(bench: Workbench) -> Iterator[Report]:
    rows, database, tool = bench.options.sizes.table_rows, bench.database(), dbtlite(bench)
    tool.warm_up()
    database.sql(
        "create table events as select n as id, md5(n::text) as name, n * 0.25 as amount, now() as at"
        f" from generate_series(1, {rows}) n"
    )
    database.sql("vacuum analyze events")
    written: dict[str, list[float]] = defaultdict(list)

    def project(kind: str, side: str) -> Path:
        config = f"{{{{ config(materialized='{kind}', unique_key='id', wap={side == WAP}) }}}}"
        files = {"models/t.sql": config + MODEL, "models/t.yml": TESTS}
        return bench.project({"dbt_project.yml": "name: bench\nprofile: bench\n"} | files, database)

    def inserted() -> int:
        """Count the rows that the database has taken in, in temporary and unlogged tables too."""
        others = (
            "select from pg_stat_activity where backend_type = 'client backend' and pid <> pg_backend_pid()"
        )
        while database.sql(others):  # a session reports its counts as it ends
            pass
        return int(
            database.sql("select tup_inserted from pg_stat_database where datname = current_database()")[0]
        )

    def run(folder: Path, side: str, new_rows: int) -> Usage:
        database.sql(f"drop schema if exists {SCHEMA} cascade; create schema {SCHEMA}")
        database.sql(f"create table {SCHEMA}.t with (autovacuum_enabled = false) as table events")
        database.sql(f"vacuum analyze {SCHEMA}.t")
        database.sql("checkpoint")
        (built,), before = database.sql("select txid_current()"), inserted()
        outcome = tool.run(folder, "build")
        written[side].append(inserted() - before)
        outcome.require_passed(4)
        require(("tested and published" in outcome.output) == (side == WAP), f"The side {side} is not that.")
        found = database.sql(f"select count(*) from {SCHEMA}.t where xmin::text::bigint > {built}")
        require(found == [str(new_rows)], f"The build wrote {found} rows, and not {new_rows}.")
        return outcome.used

    for kind, new_rows in (("table", rows), ("incremental", rows // 100)):
        written.clear()
        sides = [
            Side(side, partial(run, project(kind, side), side, new_rows), bench.options.runs(3))
            for side in (WAP, PLAIN)
        ]
        report = Report(f"`build` of {rows:,} rows as {kind}, with three tests", interleave(sides))
        report.ratio("wall", WAP, PLAIN, "at most", 1.15)
        ratio = median(written[WAP]) / median(written[PLAIN])
        report.figures.append(Figure(f"Rows inserted: {WAP} / {PLAIN}", ratio, "x", "at most", 1.15))
        yield report
