"""How far the setup of an on-run-start hook reaches."""

import duckdb
import pytest

from airflow_dbtlite.warehouses.registry import warehouse_class

pytest_plugins = ["tests.support.airflow"]


def test_each_task_attaches_again_and_repeats_no_change(airflow, duckdb_project):
    other = duckdb_project.dir / "other.duckdb"
    with duckdb.connect(other) as connection:
        connection.execute("create table rates as select 7 as rate")
    duckdb_project.sql("create table runs (n int)")
    duckdb_project.configure(
        f"on-run-start: [\"attach '{other}' as other (read_only); insert into runs values (1)\"]"
    )
    model = "{{ config(materialized='table') }} select rate from other.main.rates"
    duckdb_project.write({"models/a.sql": model, "models/b.sql": model})
    airflow.write(duckdb_project)
    assert airflow.run().state == "success"
    assert duckdb_project.sql("select a.rate, b.rate, n from app.a a, app.b b, runs") == ["7|7|1"]


def test_a_repeated_hook_sees_what_the_hooks_before_it_left_in_graph(airflow, duckdb_project):
    duckdb_project.configure("""
on-run-start:
  - "{% do graph.update(order='nulls_first') %}"
  - "set global default_null_order = '{{ graph.order if execute }}'"
""")
    first = "select x from (values (1), (null)) t(x) order by x limit 1"
    duckdb_project.write({"models/a.sql": "{{ config(materialized='table') }}" + first})
    airflow.write(duckdb_project)
    assert (airflow.run().state, duckdb_project.sql("from app.a")) == ("success", ["~"])


def test_a_setup_that_would_not_be_repeated_fails_the_task(airflow, duckdb_project):
    duckdb_project.sql("create table runs (n int)")
    duckdb_project.configure("""
on-run-start:
  - "{% if execute and not run_query('select * from main.runs') %}
     set global default_null_order = 'nulls_first'; insert into main.runs values (1) {% endif %}"
""")
    duckdb_project.write({"models/a.sql": "select 1 as id"})
    airflow.write(duckdb_project)
    run = airflow.run()
    assert "model.a" in run.tasks("failed")
    assert "renders otherwise than in run_start" in run.log


def test_a_setting_of_the_hooks_own_session_reaches_no_model_and_says_so(airflow, project):
    project.configure("flags: {warn_error: true}\non-run-start: [\"set shop.level = '3'\"]")
    project.write(
        {
            "models/a.sql": "{{ config(materialized='table') }}"
            "select coalesce(current_setting('shop.level', true), '') = '3' as is_set"
        }
    )
    said = "dbt_project.yml:6: `set` in an on-run-start hook affects only that hook's session"
    assert said in project.run("run")
    assert project.sql("select * from app.a") == ["f"]

    airflow.write(project)
    run = airflow.run()
    assert (run.state, project.sql("select * from app.a")) == ("success", ["f"])
    assert said in run.log


@pytest.mark.parametrize(
    ("sql", "is_repeated"),
    [
        ("pragma memory_limit='1GB'", True),
        ("PRAGMA enable_object_cache", True),
        ("call load_aws_credentials()", True),
        ("create or replace secret s (type http)", True),
        ("call dbgen(sf = 0.1)", False),
        ("pragma import_database('dump')", False),
        ("create persistent secret s (type http)", False),
    ],
)
def test_only_what_ends_with_the_process_counts_as_setup(sql, is_repeated):
    kind = warehouse_class("duckdb")
    assert kind.sets_up_database([token[0].lower() for token in kind.dialect.tokens(sql)]) == is_repeated


def test_run_start_says_that_the_env_file_is_not_read_and_shows_none_of_it(airflow, duckdb_project):
    duckdb_project.write({".env": "KEY=first\nc2VjcmV0=\n", "models/a.sql": "select 1 as id"})
    airflow.write(duckdb_project)
    log = airflow.run().log
    assert "lacks 2 of its variables" in log
    assert "c2VjcmV0" not in log
