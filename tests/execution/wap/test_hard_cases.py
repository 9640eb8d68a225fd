"""Hooks that depend on their order, and tests that do not simply read the relation."""

import json

import pytest

from tests.execution.wap.stories import Shop

pytestmark = pytest.mark.slow
ARCHIVE = "insert into raw.archive select id from {{ this }} where n = 4"
DELETE = "delete from {{ this }} where n = 4"
TRIGGER = """
    create or replace function raw.negate() returns trigger language plpgsql
    as 'begin new.n := -new.n; return new; end';
    create trigger t before {} on app.m for each row execute function raw.negate()"""
SEQUENCES = {
    "a block reads what is then deleted": [f"do $$ begin {ARCHIVE}; end $$", DELETE],
    "a key for an upsert": [
        "alter table {{ this }} add primary key (id)",
        "insert into {{ this }} values (1, 9), (7, 7) on conflict (id) do nothing",
    ],
    "a block adds a column": [
        "do $$ begin alter table {{ this }} add column z int; end $$",
        "update {{ this }} set z = n",
    ],
    "a view picks the rows": [
        "create or replace view {{ this.schema }}.picked as select id from {{ this }} where n = 4",
        "delete from {{ this }} where id in (select id from {{ this.schema }}.picked)",
        "drop view {{ this.schema }}.picked",
    ],
    "a comment, then a new name": [
        "comment on column {{ this }}.day is 'x'",
        "alter table {{ this }} rename column day to d",
    ],
    "a serial key": ["alter table {{ this }} add column sk serial primary key"],
    "a query decides": [
        "update {{ this }} set n = -4 where n = 4",
        "{% if execute and run_query('select min(n) from ' ~ this)[0][0] < 0 %}"
        "delete from {{ this }} where n < 0{% endif %}",
    ],
    "dynamic SQL mends the rows": [
        "update {{ this }} set n = -4 where n = 4",
        "do $$ begin execute format('delete from %s where n < 0', '{{ this }}'); end $$",
    ],
}
FACTS = """
    select replace(concat_ws(' ', column_name, column_default), '{0}.', '') from information_schema.columns
    where table_schema = '{0}' union all select indexname from pg_indexes where schemaname = '{0}' order by 1"""


@pytest.mark.parametrize("hooks", SEQUENCES.values(), ids=SEQUENCES)
def test_a_sequence_of_hooks_does_what_it_does_without_wap(project, hooks):
    found = {}
    for schema in ("app", "plain"):
        project.write_profile(schema=schema)
        shop = Shop(project, "table", f"+post_hook: {json.dumps(hooks)}", wap=schema == "app")
        project.sql("drop table if exists raw.archive; create table raw.archive (id int)")
        shop.build(1, 2)
        shop.build(3, 4)
        found[schema] = (
            shop.state(schema),
            project.sql("table raw.archive"),
            project.sql(FACTS.format(schema)),
        )
        if schema == "app":
            shop.build(-5, 6, fails=None)
            assert "1|-5" not in shop.rows()
    assert found["app"] == found["plain"]


def test_a_trigger_is_off_while_the_hooks_say_so(project):
    switch = "alter table {{{{ this }}}} {} trigger user".format
    hooks = [switch("disable"), "update {{ this }} set day = null", switch("enable")]
    shop = Shop(project, "append", f"+post_hook: {hooks!r}")
    shop.build(1)
    project.sql(TRIGGER.format("update"))
    shop.build(2)
    assert shop.rows() == ["1|1", "1|2"]


def test_a_change_of_columns_is_tested_with_the_tables_triggers(project):
    shop = Shop(project, "schema change")
    shop.build(1)
    project.sql(TRIGGER.format("insert"))
    assert "its readers wait" in shop.build(2, fails=True)
    assert shop.rows() == ["1|1"]


COLUMNS = "from information_schema.columns where lower(table_schema) = 'app' and lower(table_name) = "
FINDS_BAD_ROWS = {
    "its name as a value": "select * from {{ ref('m') }} where n < 0 and lower('{{ ref('m').identifier }}') = 'm'",
    "after a comma": "select x.* from (select 0 as lo) r, app.m x where x.n < r.lo -- {{ ref('m') }}",
    "the catalog": f"select 1 as x {COLUMNS} 'm' and lower(column_name) = 'c2' -- {{{{ ref('m') }}}}",
}


@pytest.mark.parametrize("sql", FINDS_BAD_ROWS.values(), ids=FINDS_BAD_ROWS)
def test_a_test_finds_the_new_relation_however_it_names_it(any_project, sql):
    shop = Shop(any_project, "table, new columns")
    any_project.write({"tests/positive.sql": sql})
    shop.build(1)
    before = shop.state()
    shop.build(-2, fails=True)
    assert (shop.state(), shop.result("positive")["status"]) == (before, "fail")


@pytest.mark.parametrize("name", ["view", "table", "schema change"])
def test_a_test_that_reads_through_a_view_sees_the_new_rows(project, name):
    shop = Shop(project, name)
    shop.build(1)
    project.sql("create view raw.report as select id, n from app.m")
    sql = "select * from raw.report where n < 0 -- {{ ref('m') }}"
    project.write({"tests/positive.sql": sql, "tests/second.sql": sql})
    shop.build(-2, fails=True)
    assert (shop.result("positive")["status"], shop.result("second")["status"]) == ("fail", "fail")
    shop.build(3)
    assert project.sql("table raw.report") == ["1|3"]


def test_a_test_finds_the_indexes_and_not_the_builds_settings(project):
    shop = Shop(project, "table", "+indexes: [{columns: [id]}]\n+sql_header: set timezone = 'Asia/Tokyo';")
    indexed = "select where not exists (select from pg_index where indrelid = '{{ ref('m') }}'::regclass)"
    zoned = "select from {{ ref('m') }} where current_setting('timezone') <> 'UTC'"
    project.write({"tests/indexed.sql": indexed, "tests/zoned.sql": zoned})
    shop.build(1)
    shop.build(2)
    assert shop.rows() == ["1|2"]


def test_a_pre_hooks_procedure_outside_the_transaction_is_undone_too(project):
    shop = Shop(project, "append", "+pre_hook: {sql: select raw.purge(), transaction: false}")
    project.sql("""
        create function raw.purge() returns void language plpgsql
        as $$ begin if to_regclass('app.m') is not null then delete from app.m; end if; end $$""")
    shop.build(1)
    shop.build(-2, fails=True)
    assert shop.rows() == ["1|1"]


@pytest.mark.parametrize("fixture", ["project", "snowflake_project"])
def test_rows_that_a_hook_picks_up_only_when_it_is_repeated_are_tested_too(request, fixture):
    project = request.getfixturevalue(fixture)
    hook = "insert into {{ this }} (id, n) select id, n from raw.late"
    shop = Shop(project, "schema change", f'+post_hook: "{hook}"')
    project.sql("create table raw.late (id int, n int)")
    shop.build(1)
    loader = (
        "{% do run_query('insert into raw.late values (9, -9)') %} select * from {{ ref('m') }} where false"
    )
    project.write({"tests/then_a_load.sql": loader})
    shop.build(2, fails=True)
    assert shop.rows() == ["1|1"]


def test_a_retry_tests_a_node_that_failed_after_its_tests(project):
    shop = Shop(project, "table", "+post_hook: {sql: analyze raw.missing, transaction: false}")
    shop.build(1, fails=True)
    project.sql("create table raw.missing ()")
    shop.load(-2)
    project.run("retry", fails=True)
    assert shop.rows() == ["1|1"]
