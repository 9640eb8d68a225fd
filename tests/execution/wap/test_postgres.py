"""What readers, hooks, grants, indexes and kept views see of a `wap` build on PostgreSQL."""

import threading
from contextlib import closing, contextmanager

import pytest

from tests.execution.wap.stories import POSITIVE, STORIES, Shop
from tests.support.postgres import find_pgbouncer, pgbouncer

pytestmark = pytest.mark.slow
# It gives the locks that readers would wait for. A test that read the catalog itself would be run last.
LOCKS = """
create view raw.locks as select relation::regclass from pg_locks
where pid = pg_backend_pid() and mode = 'AccessExclusiveLock'
  and relation in (to_regclass('app.m'), to_regclass('raw.report'))
"""
DDL_HOOKS = """
+post_hook:
  - "alter table {{ this }} enable row level security"
  - "delete from {{ this }} where n = -7; create index if not exists m_by_n on {{ this }} (n)"
"""


@contextmanager
def polling(database, sql):
    """Repeat a query until the block ends. Gives the set of its answers and errors."""
    seen, stop = set(), threading.Event()

    def poll():
        with closing(database.connect()) as connection:
            connection.autocommit = True
            while not stop.wait(0.002):
                try:
                    cursor = connection.cursor()
                    cursor.execute(sql)
                    seen.add(cursor.fetchone())
                except Exception as error:
                    seen.add(str(error))

    thread = threading.Thread(target=poll)
    thread.start()
    try:
        yield seen
    finally:
        stop.set()
        thread.join()


@pytest.mark.parametrize("name", STORIES)
def test_a_reader_that_polls_sees_no_bad_row_and_no_error_and_waits_for_no_test(project, name):
    shop = Shop(project, name, "" if name == "view" else DDL_HOOKS)
    slow = "select from {{ ref('m') }}, pg_sleep(0.05) where pg_sleep::text = 'no'"
    shop.build(1, 1, 1)
    project.write({"tests/unlocked.sql": "select * from raw.locks -- {{ ref('m') }}", "tests/slow.sql": slow})
    project.sql(f"create view raw.report as select id, n from app.m; {LOCKS}")
    query = "select min(n) > 0, count(*) >= 3 from {}"
    with (
        polling(project.database, query.format("app.m")) as direct,
        polling(project.database, query.format("raw.report")) as viewed,
    ):
        shop.build(2, -2, 2, fails=True)
        assert shop.result("unlocked")["status"] == "pass"
        shop.build(3, 3, 3)
    assert direct == viewed == {(True, True)}
    assert project.sql("select max(n) from raw.report") == ["3"]


def test_an_increment_changes_the_table_in_place(project):
    shop = Shop(project, "merge")
    shop.build(1, 1, 1)
    rows = "select tableoid, ctid, xmin from app.m where id > 1"
    before = project.sql(rows)
    project.sql("create view raw.copies as select relname from pg_class where relname like '%dbt\\_copy%'")
    project.write({"tests/alone.sql": "select * from raw.copies -- {{ ref('m') }}"})
    shop.build(2)
    assert (project.sql(rows), shop.rows()) == (before, ["1|2", "2|1", "3|1"])


@pytest.mark.parametrize("name", ["table", "microbatch, full refresh", "seed, full refresh"])
def test_grants_indexes_and_hooks_give_the_table_what_they_do_without_wap(project, builder, analyst, name):
    config = f"""
+grants: {{select: [{analyst}]}}
+indexes: [{{columns: [n]}}]
+post_hook:
  - "alter table {{{{ this }}}} add constraint m_key primary key (id)"
  - "create index {{{{ this.name }}}}_both on {{{{ this }}}} (id, n); delete from {{{{ this }}}} where n = -7"
  - "comment on table {{{{ this }}}} is 'it is {{{{ this.name }}}}'"
  - {{sql: "vacuum analyze {{{{ this }}}}", transaction: false}}
"""
    facts = """
        select relacl::text, obj_description(oid), relpersistence, array(
          select regexp_replace(pg_get_indexdef(indexrelid), 'dbtlite_\\w+|{0}', '', 'g')
          from pg_index where indrelid = c.oid order by 1)
        from pg_class c where oid = '{0}.m'::regclass"""
    for schema in ("app", "plain"):
        shop = Shop(project, name, config, wap=schema == "app")
        project.sql(f"grant usage on schema raw to {builder}; grant select on raw.t to {builder}")
        project.write_profile(user=builder, schema=schema)
        shop.build(1, 1, 1)
        output = shop.build(2, -7, 2)
        assert "run again" not in output
    assert project.sql(facts.format("app")) == project.sql(facts.format("plain"))
    assert shop.state("app") == shop.state("plain")


@pytest.mark.parametrize("name", ["table", "merge"])
def test_a_procedure_that_spoils_rows_is_found_out_before_the_commit(project, name):
    shop = Shop(project, name, "+post_hook: call raw.spoil()")
    project.sql(
        "create procedure raw.spoil() language plpgsql as 'begin update app.m set n = -n where n = 2; end'"
    )
    shop.build(1)
    shop.build(2, fails=True)
    assert (shop.rows(), shop.result()["adapter_response"]["wap"]) == (["1|1"], "withheld")


def test_a_hook_outside_the_transaction_that_changes_rows_runs_before_the_tests(project):
    shop = Shop(
        project, "table", '+post_hook: {sql: "update {{ this }} set n = -n where n = 2", transaction: false}'
    )
    shop.build(1)
    shop.build(2, fails=True)
    assert shop.rows() == ["1|1"]


def test_rows_that_are_spoiled_after_the_commit_still_fail_the_run(project):
    shop = Shop(project, "table", "+post_hook: {sql: call raw.spoil(), transaction: false}")
    project.sql(
        "create procedure raw.spoil() language plpgsql as 'begin update app.m set n = -n where n = 2; end'"
    )
    shop.build(1)
    assert "on the published rows" in shop.build(2, fails=True)
    assert (shop.result()["status"], shop.result("positive")["status"]) == ("success", "fail")


def test_a_test_cannot_commit_the_build(project):
    shop = Shop(project, "merge")
    shop.build(1)
    commits = "{% do run_query('commit') %}{% do adapter.commit() %} select from {{ ref('m') }} where false"
    project.write({"tests/commits.sql": commits})
    shop.build(-2, fails=True)
    assert shop.rows() == ["1|1"]


def test_a_deferred_build_tests_its_own_candidate(project):
    shop = Shop(project, "table")
    shop.build(1)
    (project.dir / "target").rename(project.dir / "state")
    project.write_profile(schema="review")
    shop.load(-2)
    project.run("build --defer --state state", fails=True)
    assert shop.relations("review") == []


@pytest.mark.parametrize("name", ["table", "merge", "schema change"])
@pytest.mark.skipif(not find_pgbouncer(), reason="PgBouncer is not installed.")
def test_behind_pgbouncer(project, name):
    shop = Shop(project, name, '+post_hook: "delete from {{ this }} where n = -7"')
    project.write({"tests/positive.sql": "{{ config(store_failures=true) }}" + POSITIVE})
    with pgbouncer(project.database, ["postgres"]) as port:
        project.write_profile(port=port)
        shop.build(1, -7)
        shop.build(-2, fails=True)
        assert (shop.rows(), project.sql("table app_dbt_test__audit.positive")) == (["1|1"], ["1|-2"])
        shop.build(3)
    assert (shop.rows(), shop.relations()) == (["1|3"], ["m"])
