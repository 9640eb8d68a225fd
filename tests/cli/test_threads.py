"""Threads, skipping, hooks, stopping and retrying."""

import signal
import time
from contextlib import closing

import pytest

TABLE = "{{ config(materialized='table') }} "
# Waits for as long as the `held` fixture keeps its lock.
BLOCKED = TABLE + "select 1 as x from pg_advisory_xact_lock(1)"
WAITING = (
    "select count(*) from pg_stat_activity where wait_event = 'advisory' and datname = current_database()"
)


@pytest.fixture
def held(postgres):
    with closing(postgres.connect()) as connection:
        connection.cursor().execute("select pg_advisory_xact_lock(1)")
        yield connection


def until_waiting(project, count, process):
    while project.sql(WAITING) != [str(count)]:
        assert process.poll() is None, process.stdout.read()
        time.sleep(0.05)


def statuses(project):
    return {key.split(".", 2)[2]: status for key, status in project.statuses().items()}


def test_threads_run_nodes_at_the_same_time(project, held):
    project.write({f"models/m{n}.sql": BLOCKED for n in range(3)})
    with project.start("run --threads 3") as process:
        until_waiting(project, 3, process)
        held.rollback()
        assert "PASS=3" in process.communicate()[0]


def test_an_error_skips_descendants_through_ephemeral_and_unselected_nodes(any_project):
    any_project.write(
        {
            "models/bad.sql": "select nope",
            "models/passing.sql": "{{ config(materialized='ephemeral') }} select * from {{ ref('bad') }}",
            "models/left_out.sql": "select * from {{ ref('passing') }}",
            "models/last.sql": "select * from {{ ref('left_out') }}",
            "models/other.sql": "select 1 as x",
        }
    )
    assert "because model.shop.bad failed" in any_project.run("run --exclude left_out", fails=True)
    assert statuses(any_project) == {"bad": "error", "last": "skipped", "other": "success"}


@pytest.mark.parametrize(
    ("severity", "test", "child"), [("error", "fail", "skipped"), ("warn", "warn", "success")]
)
def test_in_a_build_only_a_failed_test_blocks(duckdb_project, severity, test, child):
    duckdb_project.write(
        {
            "models/a.sql": "select 1 as x",
            "models/b.sql": "select * from {{ ref('a') }}",
            "tests/t.sql": f"{{{{ config(severity='{severity}') }}}} select * from {{{{ ref('a') }}}}",
        }
    )
    duckdb_project.run("build", fails=test == "fail")
    assert statuses(duckdb_project) == {"a": "success", "t": test, "b": child}


def test_hooks_run_once_for_each_command_that_has_work(project):
    project.sql("create table public.log (line text)")
    project.configure(
        "on-run-end: [\"insert into public.log values ('{{ flags.WHICH }} {{ results | length }}')\"]"
    )
    source = "{name: t, loaded_at_query: select now(), freshness: {warn_after: {count: 1, period: day}}}"
    project.write(
        {"models/m.sql": "select 1 as x", "models/s.yml": f"sources: [{{name: raw, tables: [{source}]}}]"}
    )
    for command in ("run", "seed", "ls", "compile", "source freshness", "build"):
        project.run(command)
    assert project.sql("select * from public.log order by 1") == ["build 1", "freshness 1", "run 1"]


@pytest.mark.parametrize(("flag", "model"), [("false", "success"), ("true", "skipped")])
def test_a_failed_start_hook_skips_nodes_only_if_the_project_says_so(project, flag, model):
    project.configure(
        f"flags: {{skip_nodes_if_on_run_start_fails: {flag}}}\n"
        "on-run-start: [select nope, select 1]\non-run-end: [select 1]"
    )
    project.write({"models/m.sql": "select 1 as x"})
    project.run("run", fails=True)
    assert statuses(project) == {
        "shop-on-run-start-0": "error",
        "shop-on-run-start-1": "skipped",
        "m": model,
        "shop-on-run-end-0": "success",
    }


@pytest.mark.usefixtures("held")
def test_fail_fast_cancels_what_runs_and_still_runs_the_end_hook(project):
    project.configure("on-run-end: [select 1]")
    project.write({"models/a.sql": BLOCKED, "models/b.sql": "select nope", "models/c.sql": "select 1 as x"})
    project.run("run -x", fails=True)
    assert statuses(project) == {"a": "skipped", "b": "error", "c": "skipped", "shop-on-run-end-0": "success"}


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_cancels_the_statement_and_retry_resumes(project, held, number):
    project.write({"models/a.sql": BLOCKED, "models/b.sql": "select * from {{ ref('a') }}"})
    with project.start("run") as process:
        until_waiting(project, 1, process)
        process.send_signal(number)
        assert "Interrupted" in process.communicate()[0]
    assert process.returncode == 2
    assert project.sql(WAITING) == ["0"]
    held.rollback()
    project.run("retry")
    assert project.sql("select * from app.b") == ["1"]


def test_retry_keeps_the_vars_target_and_flags_of_the_first_run(project):
    model = "select '{{ var('day').year }} {{ target.name }} {{ flags.FULL_REFRESH }}' as x from public.late"
    project.write(
        {"models/m.sql": TABLE + model, "models/done.sql": "select 1 as x", "models/out.sql": "select 1"}
    )
    project.write({"profiles.yml": f"shop: {{target: none, outputs: {{prod: {project.output}}}}}"})
    project.run("run --exclude out --target prod --full-refresh --vars 'day: 2024-01-31'", fails=True)
    project.run("retry", fails=True)
    project.sql("create table public.late as select 1")
    project.run("retry")
    assert statuses(project) == {"m": "success"}
    assert project.sql("select x from app.m") == ["2024 prod True"]
    assert "Nothing to do" in project.run("retry")


def test_retry_asks_again_for_vars_that_held_a_secret(duckdb_project, monkeypatch):
    monkeypatch.setenv("DBT_ENV_SECRET_KEY", "hunter2")
    duckdb_project.write({"models/m.sql": "select '{{ var('key') }}' as key from late"})
    duckdb_project.run("run --vars 'key: hunter2'", fails=True)
    duckdb_project.sql("create table late as select 1")
    assert "Pass --vars" in duckdb_project.run("retry", fails=True)
    duckdb_project.run("retry --vars 'key: hunter2'")
    assert duckdb_project.sql("select key from app.m") == ["hunter2"]


def test_retry_resumes_a_run_of_dbt(project, dbt):
    project.write(
        {"models/m.sql": "select {{ var('n') }} as n from public.late", "models/done.sql": "select 1"}
    )
    assert "ERROR=1" in project.start("run --vars 'n: 7'", program=dbt).communicate()[0]
    project.sql("create table public.late as select 1")
    project.run("retry")
    assert statuses(project) == {"m": "success"}
    assert project.sql("select n from app.m") == ["7"]


def test_retry_without_readable_results_says_what_to_do(duckdb_project):
    assert "no run to retry" in duckdb_project.run("retry", fails=True)
    duckdb_project.write({"target/run_results.json": '{"results": ['})
    assert "Run its command again" in duckdb_project.run("retry", fails=True)
