"""A fault at every statement of every materialization. Each build has a number, which its rows carry."""

import re
import signal
from contextlib import closing
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime

import pytest

from tests.support import faults

pytestmark = pytest.mark.faults
HOOKS = """
+pre_hook: [{sql: select 1, transaction: false}, insert into raw.hooks select max(n) from raw.t]
+post_hook: [insert into raw.hooks select max(n) from raw.t, {sql: select 1, transaction: false}]
+indexes: [{columns: [id]}]
"""
SELECT = "select id, n, day from {{ source('raw', 't') }}"
INCREMENTAL = "materialized='incremental', unique_key='id'"
MICROBATCH = (
    "materialized='incremental', incremental_strategy='microbatch', event_time='day', batch_size='day',"
    " begin='2024-01-01', unique_key='id' if target.type == 'postgres' else none"
)
TWO_DAYS = {"event_time": (datetime(2024, 1, 1, tzinfo=UTC), datetime(2024, 1, 3, tzinfo=UTC))}
NUMBER = "{{ run_query('select max(n) from raw.t')[0][0] if execute }}"
# Each build drops the last one's column, and adds its own.
NEW_COLUMN = f", 1 as c{NUMBER}"


@dataclass(frozen=True)
class Story:
    node: str
    files: dict
    flags: dict = field(default_factory=dict)
    keeps_history: bool = False
    commits_each_row: bool = False
    relation: str = "app.m"
    wap: bool = False


def model(config, sql=SELECT, **options):
    return Story("model.shop.m", {"models/m.sql": f"{{{{ config({config}) }}}} {sql}"}, **options)


STORIES = {
    "view": model("materialized='view'", f"select id, {NUMBER} as n from {{{{ source('raw', 't') }}}}"),
    "table": model("materialized='table'"),
    "table, new columns": model("materialized='table'", SELECT.replace("select", f"select 1 as c{NUMBER},")),
    "materialized view": model("materialized='materialized_view'"),
    "materialized view, full refresh": model(
        "materialized='materialized_view'", flags={"full_refresh": True}
    ),
    "seed": Story("seed.shop.m", {}),
    "seed, full refresh": Story("seed.shop.m", {}, {"full_refresh": True}),
    "append": model(
        "materialized='incremental'",
        SELECT + "{% if is_incremental() %} where n > (select max(n) from {{ this }}) {% endif %}",
        keeps_history=True,
    ),
    "delete+insert": model(INCREMENTAL),
    "merge": model(f"{INCREMENTAL}, incremental_strategy='merge'"),
    "microbatch": model(MICROBATCH, flags=TWO_DAYS, commits_each_row=True),
    "microbatch, full refresh": model(MICROBATCH, flags=TWO_DAYS | {"full_refresh": True}),
    "schema change": model(
        f"{INCREMENTAL}, on_schema_change='sync_all_columns'", SELECT.replace(" from", NEW_COLUMN + " from")
    ),
    "incremental, full refresh": model(INCREMENTAL, flags={"full_refresh": True}),
    "snapshot": Story(
        "snapshot.shop.m",
        {
            "snapshots/m.sql": "{% snapshot m %} {{ config(unique_key='id', strategy='check', check_cols=['n']) }}"
            + SELECT
            + "{% endsnapshot %}"
        },
        keeps_history=True,
    ),
    "stored failures": Story(
        "test.shop.m",
        {"tests/m.sql": "{{ config(store_failures=true, severity='warn') }}" + SELECT},
        relation="app_dbt_test__audit.m",
    ),
}
# The stories that are left out differ from one of these only in a statement that `wap` passes on as it is.
STORIES |= {
    f"{name}, wap": replace(STORIES[name], wap=True, commits_each_row=False)
    for name in (
        *("view", "table", "seed", "append", "schema change"),
        *("microbatch", "microbatch, full refresh", "snapshot"),
    )
}
# It fails while raw.alarm has a row.
AUDIT = {"tests/audit.sql": "select id from {{ ref('m') }}, raw.alarm"}

CASES = [
    (name, warehouse)
    for name in STORIES
    for warehouse in ("postgres", "duckdb")
    if warehouse == "postgres" or "materialized view" not in name
]


class Stage:
    """A built relation with a view on it, ready for its next build."""

    def __init__(self, project, story):
        self.project, self.story, self.n, self.observer = project, story, 0, None
        hooks = f"{HOOKS}+wap: {story.wap}".replace("\n", "\n  ")
        project.configure("".join(f"{kind}:{hooks}\n" for kind in ("models", "seeds", "snapshots")))
        project.write(
            {"models/raw.yml": "sources: [{name: raw, tables: [{name: t, config: {event_time: day}}]}]"}
        )
        project.write(story.files | (AUDIT if story.wap else {}))
        project.sql("""
            create schema raw; create table raw.hooks (n int); create table raw.t (id int, n int, day timestamp);
            create table raw.alarm (raised int);
            insert into raw.t values (1, 0, '2024-01-01 12:00'), (2, 0, '2024-01-02 12:00')
        """)
        self.write_seed()
        self.runner, self.warehouse = faults.runner_for(project, **story.flags)
        self.runner.audits = {story.node: ["test.shop.audit"]}
        self.build()
        self.query(f"create view raw.report as select id, n from {story.relation}")
        self.objects = self.list_objects()

    def query(self, sql):
        if self.observer is None:
            self.observer = self.warehouse.acquire()
        cursor = self.observer.cursor()
        cursor.execute(sql)
        return cursor.fetchall() if cursor.description else []

    def close(self):
        if self.observer:
            self.observer.close()
        self.observer = None
        self.warehouse.close()

    def write_seed(self):
        if self.story.node.startswith("seed"):
            self.project.write({"seeds/m.csv": f"id,n\n1,{self.n}\n2,{self.n}\n"})

    def advance(self):
        self.n += 1
        self.query(f"update raw.t set n = {self.n}")
        self.write_seed()

    def build(self):
        result = self.runner.run(self.story.node)
        assert result.status in ("success", "warn"), result.message
        assert result.adapter_response.get("wap") == ("published" if self.story.wap else None)

    def list_objects(self):
        if self.project.database:
            sql = """select case relkind when 'i' then 'index' else relname::text end from pg_class
                where relnamespace::regnamespace::text like 'app%' or relnamespace = 'raw'::regnamespace"""
        else:
            sql = """select table_name from duckdb_tables() union all select 'index' from duckdb_indexes()
                union all select view_name from duckdb_views() where not internal"""
        return sorted(self.query(sql))

    def state(self):
        """Tell which build the relation holds, once its view, columns, hooks and neighbours agree."""
        n, story = self.n, self.story
        assert self.list_objects() == self.objects
        rows = self.query(f"select id, n from {story.relation} order by n, id")
        assert self.query("select id, n from raw.report order by n, id") == rows
        states = {
            name: [(id, m) for m in range(0 if story.keeps_history else last, last + 1) for id in (1, 2)]
            for name, last in (("old", n - 1), ("new", n))
        }
        if story.commits_each_row:
            states["first batch"] = [(2, n - 1), (1, n)]
        (state,) = [name for name, expected in states.items() if rows == expected] or [f"damaged: {rows}"]
        return state

    def check_recovery(self):
        state = self.state()
        assert not state.startswith("damaged"), state
        if not self.story.node.startswith("test"):
            ran = self.query(f"select count(*) from raw.hooks where n = {self.n}")
            assert ran == [({"old": 0, "first batch": 1, "new": 2}[state],)]
        if "sync_all_columns" in str(self.story.files):
            assert self.query(f"select distinct c{self.n - (state == 'old')} from app.m") == [(1,)]
        self.build()
        assert self.state() == "new"
        return state


def may_write(sql):
    return not re.match(r"(\s|/\*.*?\*/)*(select|show)", str(sql), re.I)


@pytest.fixture(params=CASES, ids=" on ".join)
def staged(request):
    """The stage, and whether each statement of one of its builds may write."""
    name, warehouse = request.param
    stage = Stage(
        request.getfixturevalue("project" if warehouse == "postgres" else "duckdb_project"), STORIES[name]
    )
    with closing(stage):
        stage.advance()
        with faults.around_statements(stage.project, faults.no_fault) as sent:
            stage.build()
        yield stage, list(map(may_write, sent))


def test_a_dropped_connection(staged):
    stage, writes = staged
    seen, is_built = set(), True
    for point, is_write in enumerate(writes, 1):
        # For a query, the two are one fault.
        for fault in (faults.drop_before, faults.drop_after) if is_write else (faults.drop_before,):
            if is_built:
                stage.advance()
            with faults.around_statements(stage.project, fault(point)) as sent:
                result = stage.runner.run(stage.story.node)
            assert result.failed, sent[point - 1]
            assert result.retryable, result.message
            # Where nothing is left to recover from, the next fault's build is the retry.
            is_built = fault is faults.drop_after or stage.state() != "old"
            seen.add(stage.check_recovery() if is_built else "old")
    assert seen >= {"old", "new"}


@pytest.mark.filterwarnings("ignore:.*use of fork")
def test_a_killed_process(staged):
    stage, writes = staged
    seen = set()
    # A kill after a query leaves what a kill before it does.
    for point in (point for point, is_write in enumerate(writes, 1) if is_write or point == 1):
        stage.advance()
        # The child must share no connection, and needs a DuckDB file to itself.
        (stage.warehouse if stage.project.database else stage).close()
        with faults.around_statements(stage.project, faults.kill_after(point)):
            assert faults.exit_code_of_fork(stage.build) == -signal.SIGKILL
        seen.add(stage.check_recovery())
    assert seen >= {"old", "new"}


@pytest.mark.parametrize(
    "staged", [case for case in CASES if STORIES[case[0]].wap], ids=" on ".join, indirect=True
)
def test_no_fault_publishes_a_build_that_fails_its_test(staged):
    stage, _ = staged
    stage.advance()
    stage.query("insert into raw.alarm values (1)")
    with faults.around_statements(stage.project, faults.no_fault) as sent:
        assert stage.runner.run(stage.story.node).is_withheld
    for point in (point for point, sql in enumerate(sent, 1) if may_write(sql) or "alarm" in sql):
        with faults.around_statements(stage.project, faults.drop_after(point)):
            assert stage.runner.run(stage.story.node).failed
        assert stage.state() == "old", sent[point - 1]
    stage.query("delete from raw.alarm")
    stage.check_recovery()
