"""On PostgreSQL, views move to a rebuilt relation once its post-hooks have given it its final shape."""

import pytest

from tests.execution.test_microbatch import WINDOW, shop
from tests.warehouses.postgres.test_views import RELATIONS

SHAPING = [
    "alter table {{ this }} add constraint k primary key (x)",
    "alter table {{ this }} add added int default 7",
    "alter table {{ this }} alter y type bigint",
    "create index by_y on {{ this }} (y)",
]
FACTS = """
select relacl, reloptions, relrowsecurity, relforcerowsecurity, relreplident, obj_description(c.oid),
  array(select (attname, attnotnull, attidentity, attgenerated, attacl, attstattarget, col_description(c.oid, attnum),
      pg_get_serial_sequence('app.t', attname),
      (select pg_get_expr(adbin, adrelid) from pg_attrdef where (adrelid, adnum) = (attrelid, attnum)))
    from pg_attribute where attrelid = c.oid and attnum > 0 and not attisdropped order by attnum),
  array(select (conname, pg_get_constraintdef(oid)) from pg_constraint where c.oid in (conrelid, confrelid) order by 1),
  array(select indexdef from pg_indexes where tablename = 't' order by 1),
  array(select pg_get_triggerdef(oid) || tgenabled::text from pg_trigger where tgrelid = c.oid and not tgisinternal),
  array(select p from pg_policies p), array(select p from pg_publication_tables p),
  array(select pg_get_statisticsobjdef(oid) from pg_statistic_ext),
  array(select (sequencename, increment_by, last_value) from pg_sequences order by 1),
  array(select relname from pg_class where relnamespace = c.relnamespace order by 1)
from pg_class c where oid = 'app.t'::regclass
"""


def build(project, sql, hooks=(), config="materialized='table'", **options):
    project.write({"models/t.sql": f"{{{{ config({config}, post_hook={list(hooks)!r}) }}}} {sql}"})
    return project.run("run", **options)


def as_analyst(project, analyst, sql):
    project.sql(f"grant usage on schema app to {analyst}; grant select on app.t to {analyst}")
    project.sql(f"set role {analyst}; {sql}")


@pytest.mark.parametrize("ending", ["", "; commit; select 1"])
def test_a_materialized_view_gets_no_row_that_a_hook_deletes_or_hides(project, analyst, ending):
    hooks = [
        "alter table {{ this }} enable row level security",
        "create policy p on {{ this }} using (x <> 2)",
        "delete from {{ this }} where x = 3" + ending,
    ]
    build(project, "select 0 as x", hooks)
    as_analyst(project, analyst, "create materialized view report as select x from app.t")
    build(project, "select generate_series(1, 3) as x", hooks)
    assert project.sql("select * from report") == ["1"]


def test_a_hook_that_commits_leaves_the_views_on_the_new_table(project):
    build(project, "select 1 as x")
    project.sql("create view report as select x from app.t")
    build(project, "select 2 as x", ["commit", "select missing"], fails=True)
    assert project.sql("select * from report") == ["2"]
    assert project.sql(RELATIONS) == ["t"]


def test_a_materialized_view_gets_every_batch_of_a_full_refresh(project):
    shop(project)
    project.run(f"run {WINDOW}")
    project.sql("create materialized view report as select id from app.m")
    project.run(f"run --full-refresh {WINDOW}")
    assert project.sql("select * from report order by 1") == ["1", "2", "3"]


def test_views_wait_for_the_rows_and_hooks_of_a_run_that_changes_columns(project):
    config = "materialized='incremental', on_schema_change='sync_all_columns'"
    hooks = [
        "alter table {{ this }} add if not exists added int default 7",
        "delete from {{ this }} where x = 'a'",
    ]
    build(project, "select 'a'::varchar(1) as x", hooks, config)
    project.sql("insert into app.t values ('b'), ('a')")
    project.sql("create materialized view stored as select x from app.t")
    project.sql("create view report as select added from app.t")
    build(project, "select 'cc'::varchar(2) as x", hooks, config)
    assert project.sql("select distinct * from stored, report order by 1") == ["b|7", "cc|7"]


@pytest.mark.parametrize("may_redefine", [True, False])
def test_a_view_may_rely_on_what_hooks_add(project, analyst, request, may_redefine):
    if not may_redefine:
        request.getfixturevalue("builder")
    build(project, "select 1 as x, 1 as y", SHAPING)
    as_analyst(project, analyst, "create view report as select x, y, added from app.t group by x")
    for n in (2, 3):
        build(project, f"select {n} as x, {n} as y", SHAPING)
        assert project.sql(f"set role {analyst}; select *, pg_typeof(y) from report") == [f"{n}|{n}|7|bigint"]
    assert project.sql("select indexname from pg_indexes where tablename = 't' order by 1") == ["by_y", "k"]
    assert '"report"' in build(project, "select 4 as x, 4 as y", SHAPING[1:], fails=True)
    assert project.sql("select x from report") == ["3"]


def test_a_view_that_a_hook_redefines_keeps_its_new_definition(project):
    for n in (1, 2):
        build(
            project,
            f"select {n} as x",
            [f"create or replace view report as select x + {n} as y from {{{{ this }}}}"],
        )
    assert project.sql("select * from report") == ["4"]


def test_rows_that_a_materialized_view_cannot_hold_stop_the_rebuild(project):
    build(project, "select 1 as x")
    project.sql("create materialized view report as select 1 / x as y from app.t")
    assert '"report" cannot be kept' in build(project, "select 0 as x", fails=True)
    assert project.sql("select * from report, app.t") == ["1|1"]


def test_a_table_that_stays_for_a_view_becomes_what_a_new_one_would_be(project, builder, analyst):
    project.sql(f"""
        create publication feed; alter publication feed owner to {builder};
        grant all on schema public to {builder}; create table child (x int); alter table child owner to {builder}
    """)
    columns = "[{name: x, data_type: int}, {name: y, data_type: int, constraints: [{type: custom, expression: default 5}]}]"
    project.write(
        {
            "models/t.yml": f"models: [{{name: t, config: {{contract: {{enforced: true}}}}, columns: {columns}}}]"
        }
    )
    hooks = [
        "alter table {{ this }} add id int generated always as identity (increment 2), add n serial",
        "alter table {{ this }} add twice int generated always as (x * 2) stored, add constraint k unique (x)",
        "alter table child drop constraint if exists fk, add constraint fk foreign key (x) references {{ this }} (x)",
        "alter table {{ this }} replica identity full, set (fillfactor = 80), alter y set statistics 5",
        "alter publication feed add table {{ this }} where (x > 0)",
        "create statistics app.both on x, y from {{ this }}",
        "create trigger same before update on {{ this }} for each row execute function suppress_redundant_updates_trigger()",
        "alter table {{ this }} disable trigger same",
        "create or replace view app.hooked as select x from {{ this }}",
        "comment on column {{ this }}.y is 'fresh'; grant select (y) on {{ this }} to pg_monitor",
        f"grant select on {{{{ this }}}} to {analyst}",
        f"create policy p on {{{{ this }}}} for select to {analyst}, {builder} using (x > 0)",
        "alter table {{ this }} enable row level security, force row level security",
    ]
    build(project, "select 1 as x, 1 as y", hooks)
    as_new = project.sql(FACTS)
    as_analyst(project, analyst, "create view report as select x, id, twice from app.t")
    project.sql("""
        alter table app.t alter x set default 9, alter x set statistics 9, set (autovacuum_enabled = false);
        comment on table app.t is 'stale'; comment on column app.t.x is 'stale'; grant select (x) on app.t to pg_monitor
    """)
    build(project, "select 2 as x, 2 as y", hooks)
    assert project.sql(FACTS) == as_new
    assert project.sql("select * from report, app.hooked") == ["2|1|4|2"]

    build(project, "select 3 as x, 3 as y", hooks[:2])
    flags = "select relrowsecurity, relforcerowsecurity, relreplident, reloptions from pg_class where relname = 't'"
    assert project.sql(flags) == ["t|t|f|~"]  # row security stays, and so does what the publication needs

    function = "create function app.rows_of() returns setof {{ this }} language sql as 'table {{ this }}'"
    assert "rows_of()" in build(project, "select 4 as x, 4 as y", [*hooks[:2], function], fails=True)
    assert project.sql("select x from report") == ["3"]


def test_a_post_hook_reads_the_old_rows_through_a_view(project):
    build(project, "select 1 as x")
    project.sql("create view report as table app.t")
    build(project, "select 2 as x", ["insert into {{ this }} table report"])
    assert project.sql("table app.t order by 1") == ["1", "2"]


@pytest.mark.parametrize(
    "hook",
    [
        "alter table {{ this }} add constraint positive check (x < 0) not valid",
        "create rule silent as on delete to {{ this }} do instead nothing; alter table {{ this }} disable rule silent",
        "alter table {{ this }} add primary key (x), add foreign key (y) references {{ this }}",
        "alter table parent attach partition {{ this }} default",
        "update {{ this }} set y = 7",
        "truncate {{ this }}; insert into {{ this }} values (8, 8)",
        "alter table {{ this }} drop y; alter table {{ this }} add y int default 9",
    ],
)
def test_a_table_that_others_may_read_ends_as_its_hooks_leave_a_new_one(project, analyst, hook):
    config = f"materialized='table', grants={{'select': ['{analyst}']}}"
    rest = "select t.*, array(select ev_enabled from pg_rewrite where ev_class = t.tableoid) from app.t t"
    project.sql("create table parent (x int, y int) partition by list (x)")
    outcomes = []
    for _ in range(2):
        build(project, "select 1 as x, 1 as y", [hook], config)
        outcomes.append(project.sql(FACTS) + project.sql(rest))
    assert outcomes[0] == outcomes[1]


def test_an_index_that_was_removed_does_not_refuse_the_new_rows(project):
    build(project, "select 'a'::text as x", config="materialized='table', indexes=[{'columns': ['x']}]")
    project.sql("create view report as table app.t")
    build(project, "select string_agg(md5(n::text), '') as x from generate_series(1, 200) n")
    assert project.sql("select length(x) from report") == ["6400"]
