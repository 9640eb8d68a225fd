"""When a build or a test is recorded, and what becomes of the record if something comes between."""

import re
import signal
from contextlib import contextmanager

import pytest

from tests.execution.reuse.shop import X, built, prepared
from tests.support import faults

pytestmark = pytest.mark.slow
APPENDS = f"{{{{ config(materialized='incremental') }}}} select * from {X}"


@contextmanager
def after(shop, text, action):
    """Do something once, just after the first statement that has this text."""
    left = [action]

    def wrapper(number, _connection, send):
        outcome = send()
        if text in sent[number - 1] and left:
            left.pop()()
        return outcome

    with faults.around_statements(shop, wrapper) as sent:
        yield
    assert not left


@pytest.mark.parametrize("fixture", ["project", "duckdb_project"])
def test_wherever_a_run_is_killed_the_next_one_leaves_the_rows_appended_once(request, fixture):
    shop = prepared(request.getfixturevalue(fixture), {"models/m.sql": APPENDS})
    built(shop)
    shop.sql("delete from raw.x where id = 2; update raw.x set n = 0")
    with faults.around_statements(shop, faults.no_fault) as sent:
        built(shop)
    (write,) = (n for n, sql in enumerate(sent, 1) if re.search(r'insert into \S+"m" ', sql))
    for point in range(write, len(sent) + 1):
        shop.sql(f"update raw.x set n = -{point}")
        with faults.around_statements(shop, faults.kill_after(point)):
            assert faults.exit_code_of_fork(lambda: built(shop)) == -signal.SIGKILL
        built(shop)
        assert shop.sql(f"select count(*) from app.m where n = -{point}") == ["1"], sent[point - 1]


def test_no_reader_of_a_replaced_table_waits_for_its_record(project):
    shop = prepared(project, {"models/m.sql": f"select * from {X}"})
    built(shop)
    shop.sql("update raw.x set n = 7")
    seen = []
    read = "set lock_timeout = 200; select max(n) from app.m"
    with after(shop, "'model.shop.m', 1", lambda: seen.extend(shop.sql(read))):
        built(shop)
    assert (seen, built(shop)) == (["7"], {})


def test_a_record_that_is_refused_does_not_undo_its_build(project):
    shop = prepared(project, {"models/m.sql": APPENDS})
    built(shop)
    shop.sql("alter table app.dbtlite_build_record add check (false) not valid; update raw.x set n = 7")
    assert "could not be recorded" in shop.run("build --reuse")
    assert shop.sql("select count(*) from app.m") == ["4"]


def test_a_test_that_passed_on_a_row_which_came_and_went_runs_again(project):
    shop = prepared(
        project, {"tests/has_nine.sql": f"select 1 where not exists (select from {X} where id = 9)"}
    )
    with after(shop, "0)) from raw.x", lambda: shop.sql("insert into raw.x values (9, 9)")):
        built(shop)
    shop.sql("delete from raw.x where id = 9")
    assert built(shop, fails=True).keys() == {"has_nine"}


def test_with_wap_a_test_does_not_vouch_for_rows_that_came_after_it(project):
    files = {
        "models/m.sql": f"{{{{ config(wap=true) }}}} select * from {X}",
        "tests/is_complete.sql": f"select id from {X} except select id from {{{{ ref('m') }}}}",
    }
    shop = prepared(project, files)
    with after(shop, "should_error", lambda: shop.sql("insert into raw.x values (3, 3)")):
        built(shop)
    assert built(shop, "--select is_complete", fails=True).keys() == {"is_complete"}


def test_a_record_that_is_dropped_during_the_run_fails_no_build(duckdb_project):
    hook = "{% do run_query('drop table if exists app.dbtlite_build_record') if execute %}"
    shop = prepared(
        duckdb_project, {"models/m.sql": hook + "{{ config(assume_deterministic=true) }} select 1"}
    )
    assert "could not be recorded" in shop.run("build --reuse")


def test_a_hook_may_end_in_a_transaction_on_another_database(duckdb_project):
    hooks = ["commit", "begin", "create table if not exists other.main.log (n int)"]
    files = {"models/m.sql": f"{{{{ config(post_hook={hooks}) }}}} select 1"}
    shop = prepared(duckdb_project, files, "on-run-start: attach if not exists ':memory:' as other")
    assert built(shop).keys() == {"m"}


def test_a_hooks_own_settings_do_not_reach_the_checks(project):
    config = "materialized='incremental', unique_key='id', pre_hook='set local search_path = raw'"
    files = {
        "models/v.sql": f"{{{{ config(materialized='view') }}}} select * from {X}",
        "models/m.sql": f"{{{{ config({config}) }}}} select * from {{{{ ref('v') }}}}",
    }
    shop = prepared(project, files)
    assert (len(built(shop)), built(shop)) == (2, {})
