"""Clearing a pack after a failure or an edit. test_scheduler.py does so on every Airflow."""

import pytest

from tests.provider.test_packs import FRESH, POOLED, RAW, SOURCES, events, model, ref

pytest_plugins = ["tests.support.airflow"]
BAD, MENDED = {"models/bad.sql": model([], sql="select 1 / 0 as id")}, {"models/bad.sql": model([])}
LOG = {"models/log.sql": "{{ config(materialized='incremental') }} select 1 as id"}
PACK = "dag = DbtLiteDag(DAG_ID, pack=True, **PROJECT)"


def test_an_edit_reaches_the_unit_tests_and_what_follows_them(airflow, project):
    unit = "{name: %s, model: %s, given: [{input: ref('a'), rows: [{id: 1}]}], expect: {rows: [{id: 1}]}}"
    copy = model([], sql=f"select id from {ref('a')}")
    files = {"models/a.sql": model([]), "models/b.sql": copy, "models/c.sql": copy}
    project.write(
        files | BAD | {"models/units.yml": f"unit_tests: [{unit % ('u', 'b')}, {unit % ('v', 'c')}]"}
    )
    airflow.write(project, PACK.replace("pack=True", "pack=True, tests='inline'"))
    airflow.run()
    project.write({"models/c.sql": copy.replace("select id", "select id + 1 as id")})
    assert airflow.clear().statuses()["model.shop.c"] == "skipped"
    project.write(MENDED | {"models/c.sql": copy, "models/a.sql": model([], sql="select 2 as id")})
    assert (airflow.clear().state, project.sql("select * from app.b, app.c")) == ("success", ["2|2"])


def test_a_later_task_that_read_the_earlier_build_keeps_the_run_red_and_no_event_is_lost_or_repeated(
    airflow, project
):
    files = {"models/a.sql": model([]), "models/own.sql": model([], POOLED, f"select id from {ref('a')}")}
    project.write(files | BAD | {"tests/is_two.sql": f"select from {ref('own')} where id <> 2"})
    airflow.write(project, PACK)
    assert (airflow.run().state, events(airflow)) == ("failed", ["a"])
    project.write(MENDED | {"tests/is_two.sql": f"select from {ref('own')} where false"})
    assert (airflow.clear().state, events(airflow)) == ("success", ["a", "bad", "own"])

    project.write(BAD)
    airflow.write(project, PACK)
    airflow.run()
    project.write(MENDED | {"models/a.sql": model([], sql="select 2 as id")})
    run = airflow.clear()
    assert run.state == "failed"
    assert "model.shop.a has been built again since model.own ran" in run.log
    run = airflow.clear("model.own", "pack.after.model.own", "run_end")
    assert (run.state, project.sql("table app.own")) == ("success", ["2"])


@pytest.mark.parametrize(
    "wiring",
    [
        "load >> DbtLiteOperator(task_id='pack', select='a log bad', **PROJECT)",
        "DbtLiteTaskGroup(prefix_group_id=False, pack=True, freshness=FreshnessGate(timeout=1), **PROJECT);"
        " load >> dag.get_task('freshness.raw.fresh')",
    ],
    ids=["selection", "gate"],
)
def test_after_a_users_task_a_clear_builds_again_but_appends_nothing(airflow, project, wiring):
    reads = {key: f"{sql} -- {FRESH}" for key, sql in (LOG | BAD).items()}
    project.write(
        reads | {"models/raw.yml": SOURCES, "models/a.sql": model([], sql=f"select id from {FRESH}")}
    )
    project.sql(RAW)
    airflow.write(
        project,
        f"with DAG(DAG_ID, schedule=None) as dag:\n    load = task(task_id='load')(lambda: None)(); {wiring}",
    )
    airflow.run()
    project.sql("update raw.fresh set id = 2")
    project.write({"models/bad.sql": model([FRESH])})
    run = airflow.clear()
    assert (run.state, project.sql("select * from app.a, app.log")) == ("success", ["2|1"])
    assert "it is not applied twice" in run.log


def test_a_worker_sees_that_a_task_before_the_group_is_not_the_packs_own(airflow, project):
    project.write(LOG)
    code = "task(task_id='load')(lambda: None)() >> DbtLiteTaskGroup('g', pack=True, **PROJECT)"
    airflow.write(project, f"with DAG(DAG_ID, schedule=None) as dag: {code}")
    assert airflow.load(inside="g.pack").upstream["g.pack"] == {"g.run_start"}


def test_a_timeout_leaves_the_results_and_the_events_of_what_had_finished(airflow, project):
    project.write(
        {
            "models/a.sql": model([]),
            "models/slow.sql": model([ref("a")], sql="select 1 as id from pg_sleep(60)"),
        }
    )
    airflow.write(
        project,
        PACK.replace("pack=True", "pack=True, operator_args=dict(execution_timeout=timedelta(seconds=4))"),
    )
    run = airflow.run()
    assert (run.state, run.statuses()["model.shop.a"], events(airflow)) == ("failed", "success", ["a"])


def test_what_finished_nodes_have_put_in_graph_outlives_the_attempt(airflow, project):
    project.configure("on-run-end: create table noted as select {{ graph.get('seen', []) | length }} as n")
    note = "{% if execute %}{% do graph.setdefault('seen', []).append(this.name) %}{% endif %}"
    project.write(BAD | {"models/a.sql": note + model([])})
    airflow.write(project, PACK)
    airflow.run()
    project.sql("drop table noted")
    project.write({"models/bad.sql": note + model([])})
    assert (airflow.clear().state, project.sql("table noted")) == ("success", ["2"])


def test_a_reused_model_has_appended_nothing(airflow, project):
    log = f"{{{{ config(materialized='incremental') }}}} select * from {ref('a')}"
    project.write({"models/a.sql": model([]), "models/log.sql": log})
    code = PACK.replace("pack=True", "pack=True, reuse=True")
    airflow.write(project, code)
    airflow.run()
    project.write(BAD)
    airflow.write(project, code)
    assert airflow.run().statuses()["model.shop.log"] == "reused"
    project.write(MENDED | {"models/a.sql": model([], sql="select 2 as id")})
    assert (airflow.clear().state, project.sql("table app.log order by id")) == ("success", ["1", "2"])


def test_an_edit_that_was_built_and_failed_is_built_over_once_it_is_taken_back(airflow, project):
    good = {"models/a.sql": model([], "post_hook=after_commit('create index on {{ this }} (id)')")}
    project.write(good | BAD)
    airflow.write(project, PACK)
    airflow.run()
    project.write({"models/a.sql": good["models/a.sql"].replace("1 as id", "99 as other")})
    assert airflow.clear().statuses()["model.shop.a"] == "error"
    project.write(good | MENDED)
    assert (airflow.clear().state, project.sql("table app.a")) == ("success", ["1"])


@pytest.mark.parametrize("wap", [False, True], ids=["plain", "wap"])
def test_after_a_hook_has_failed_an_append_is_kept_and_the_hook_runs_again(airflow, any_project, wap):
    hook = "insert into raw.later values (1)"
    hook = f"after_commit('{hook}')" if any_project.type in ("postgres", "duckdb") else repr(hook)
    log = f"{{{{ config(materialized='incremental', wap={wap}, post_hook={hook}) }}}} select 1 as id"
    any_project.write(
        {"models/log.sql": log, "tests/has_id.sql": f"select * from {ref('log')} where id is null"}
    )
    any_project.sql("create schema raw; create table raw.later (n int)")
    airflow.write(any_project, PACK)
    assert airflow.run().state == "success"
    any_project.sql("drop table raw.later")
    assert airflow.run().statuses()["model.shop.log"] == "error"
    any_project.sql("create table raw.later (n int)")
    assert set(airflow.clear().statuses().values()) == {"success", "pass"}
    counts = "select (select count(*) from app.log), (select count(*) from raw.later)"
    assert any_project.sql(counts) == ["2|1"]


def test_mending_that_hook_appends_nothing_either(airflow, project):
    log = "{{ config(materialized='incremental', post_hook=after_commit('select 1 / %d')) }} select 1 as id"
    project.write({"models/log.sql": log % 0})
    airflow.write(project, PACK)
    airflow.run()
    project.write({"models/log.sql": log % 1})
    run = airflow.clear()
    assert (run.state, run.statuses(), project.sql("table app.log")) == (
        "success",
        {"model.shop.log": "warn"},
        ["1"],
    )


INBOX = "{{ source('raw', 'inbox') }}"
LATER = "after_commit('insert into raw.later values (1)')"


def failed_after_the_append(airflow, project, config, rest=""):
    """Run a pack whose model appends the inbox, and fails at a hook. Then mend that, and load a row."""
    log = f"{{{{ config(materialized='incremental', {config}) }}}} select id from {INBOX} {rest}"
    project.write(
        {"models/log.sql": log, "models/raw.yml": "sources: [{name: raw, tables: [{name: inbox}]}]"}
    )
    project.write({"tests/has_id.sql": f"select * from {ref('log')} where id is null"})
    project.sql(
        "create schema raw; create table raw.inbox as select 1 as id; create table raw.ledger (id int)"
    )
    airflow.write(project, PACK)
    assert airflow.run().statuses()["model.shop.log"] == "error"
    project.sql("create table raw.later (n int); insert into raw.inbox values (2)")


@pytest.mark.parametrize("wap", [False, True], ids=["plain", "wap"])
def test_the_hooks_that_had_finished_do_not_run_again(airflow, project, wap):
    hooks = f"['delete from raw.inbox', after_commit('insert into raw.ledger values (1)'), {LATER}]"
    own = "{% if is_incremental() %} where id >= (select max(id) from {{ this }}) {% endif %}"
    failed_after_the_append(airflow, project, f"wap={wap}, post_hook={hooks}", own)
    assert airflow.clear().state == "success"
    assert project.sql("select * from app.log, raw.inbox, raw.ledger, raw.later") == ["1|2|1|1"]


def test_a_hook_that_would_remove_rows_which_came_since_is_refused(airflow, project):
    failed_after_the_append(airflow, project, f"post_hook=[{LATER}, after_commit('delete from raw.inbox')]")
    run = airflow.clear()
    assert (run.state, project.sql("select count(*) from raw.inbox, app.log")) == ("failed", ["2"])
    assert "failed before a hook that changes source.shop.raw.inbox" in run.log


def test_a_hook_of_which_wap_has_run_a_part_is_not_taken_for_finished(airflow, project):
    hook = "after_commit('update {{ this }} set id = id; grant select on {{ this }}, raw.later to public')"
    failed_after_the_append(airflow, project, f"wap=true, post_hook={hook}")
    run = airflow.clear()
    assert (run.state, project.sql("table app.log")) == ("failed", ["1"])
    assert "runs in parts" in run.log


def test_hooks_may_take_a_role_that_cannot_write_the_notes(airflow, project, builder):
    role = f"pre_hook=before_begin('set role {builder}'), post_hook=['select 1', after_commit('reset role')]"
    project.write({"models/log.sql": f"{{{{ config(materialized='incremental', {role}) }}}} select 1 as id"})
    project.sql(f"create schema app authorization {builder}")
    airflow.write(project, PACK)
    assert airflow.run().state == "success"


def test_a_finished_table_that_has_been_dropped_is_built_again(airflow, any_project):
    any_project.write(LOG | {"models/bad.sql": model([], sql="select missing")})
    airflow.write(any_project, PACK)
    airflow.run()
    any_project.sql("drop table app.log")
    any_project.write(MENDED)
    assert (airflow.clear().state, any_project.sql("select * from app.log")) == ("success", ["1"])
