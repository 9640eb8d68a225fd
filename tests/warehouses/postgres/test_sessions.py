import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from datetime import UTC, date, datetime, timedelta

import pytest

from airflow_dbtlite.errors import CancelledError, CompileError, WarehouseError
from airflow_dbtlite.warehouses.outcome import RejectedRowError
from airflow_dbtlite.warehouses.postgres.relation import PostgresRelation
from airflow_dbtlite.warehouses.postgres.warehouse import PostgresWarehouse

ACTIVE = "select count(*) from pg_stat_activity where datname = current_database() and wait_event = '{}'"


@pytest.fixture(params=["psycopg", "psycopg2"])
def warehouse(request, postgres):
    """Its connections give rows as dictionaries, as an Airflow connection can ask."""
    driver = pytest.importorskip(request.param)
    if request.param == "psycopg":
        options = {"row_factory": driver.rows.dict_row, "prepare_threshold": 0}
    else:
        options = {"cursor_factory": pytest.importorskip("psycopg2.extras").RealDictCursor}
    with PostgresWarehouse(lambda: driver.connect(postgres.url, **options)) as opened:
        yield opened


@contextmanager
def once_waiting(postgres, event, action):
    """Run `action` in another thread when a statement is waiting in the server."""

    def watch():
        for _ in range(3000):
            if postgres.sql(ACTIVE.format(event)) != ["0"]:
                return action()
            time.sleep(0.01)
        raise AssertionError("The statement never started.")

    with ThreadPoolExecutor(1) as pool:
        watching = pool.submit(watch)
        yield
        watching.result()


@contextmanager
def sigterm_during_sleep(postgres, handler):
    previous = signal.signal(signal.SIGTERM, lambda *_: handler())
    try:
        with once_waiting(postgres, "PgSleep", lambda: os.kill(os.getpid(), signal.SIGTERM)):
            yield
    finally:
        signal.signal(signal.SIGTERM, previous)


def test_many_statements_give_the_last_result(warehouse):
    with warehouse.session() as session:
        outcome = session.execute(
            "select 1; select '5%' as a, '[1]'::json from generate_series(1, 2)", fetch=True
        )
        assert outcome.rows == [("5%", [1])] * 2
        assert outcome.response.to_dict() == {"_message": "SELECT 2", "code": "SELECT", "rows_affected": 2}
        assert session.execute("select 1; select %s", fetch=True, bindings=["'"]).rows == [("'",)]
        assert session.execute("select count(*) from pg_prepared_statements", fetch=True).rows == [(0,)]


def test_a_session_leaves_nothing_for_the_next(warehouse):
    with warehouse.session() as session:
        session.execute("set application_name = 'first'; create temp table scratch ()")
        session.execute("create table uncommitted ()", begin=True)
    with warehouse.session() as session:
        sql = "select current_setting('application_name'), to_regclass('scratch'), to_regclass('uncommitted')"
        assert session.execute(sql, fetch=True).rows == [("", None, None)]


def test_text_is_text_whatever_the_default_encoding(warehouse, postgres):
    postgres.sql(f"alter database {postgres.name} set client_encoding = 'SQL_ASCII'")
    for _ in range(2):
        with warehouse.session() as session:
            assert session.execute("select 'Zoë'", fetch=True).rows == [("Zoë",)]


def test_a_lost_connection_is_an_error_and_is_not_reused(warehouse):
    with warehouse.session() as session, pytest.raises(WarehouseError):
        session.execute("select pg_terminate_backend(pg_backend_pid())", begin=True)
    with warehouse.session() as session:
        assert session.execute("select 1", fetch=True).rows == [(1,)]


def test_copy_names_the_row_that_it_rejects(warehouse):
    with warehouse.session() as session:
        session.execute("create table t (n int, s text)")
        assert session.load("t", "n, s", [("1", "é\n"), (None, None)]) == 2
        assert session.execute("select * from t", fetch=True).rows == [(1, "é\n"), (None, None)]
        with pytest.raises(RejectedRowError, match="column n") as caught:
            session.load("t", "n, s", [("1", "a\nb"), ("x", "c")])
    assert caught.value.row == 2


def test_cancel_from_a_signal_handler_stops_the_query(warehouse, postgres):
    with warehouse.session() as session:
        with sigterm_during_sleep(postgres, warehouse.cancel), pytest.raises(CancelledError):
            session.execute("select pg_sleep(600)")
        assert postgres.sql(ACTIVE.format("PgSleep")) == ["0"]
        with pytest.raises(CancelledError):
            session.execute("select 1")


def test_a_signal_handlers_exception_stops_the_query_and_arrives_unchanged(warehouse, postgres):
    def time_out():
        raise TimeoutError

    with warehouse.session() as session:
        with sigterm_during_sleep(postgres, time_out), pytest.raises(TimeoutError):
            session.execute("select pg_sleep(600)", begin=True)
        assert postgres.sql(ACTIVE.format("PgSleep")) == ["0"]


@pytest.mark.parametrize("in_transaction", [False, True])
def test_losing_the_race_to_create_a_schema_is_a_success(warehouse, postgres, in_transaction):
    with closing(postgres.connect()) as rival, warehouse.session() as session:
        rival.cursor().execute("create schema app")
        session.execute("select 1", begin=in_transaction)
        with once_waiting(postgres, "transactionid", rival.commit):
            session.create_schema_once(
                PostgresRelation.create(schema="app"),
                lambda: session.execute("create schema if not exists app"),
            )
        assert session.in_transaction == in_transaction
        assert session.execute("create table app.t ()").response.code == "CREATE TABLE"


def test_a_connection_error_never_shows_the_password(project):
    project.write_profile(user="s3cret-word", password="s3cret-word")
    project.write({"models/m.sql": "select 1 as x"})
    output = project.run("run", fails=True)
    assert "Could not connect" in output
    assert "s3cret-word" not in output


def test_an_infinite_time_is_the_first_or_last_that_python_has(warehouse):
    sql = "select 'infinity'::date, '-infinity'::timestamp, 'infinity'::timestamptz, '{2024-01-31}'::date[]"
    with warehouse.session() as session:
        assert session.execute(sql, fetch=True).rows == [
            (date.max, datetime.min, datetime.max.replace(tzinfo=UTC), [date(2024, 1, 31)])
        ]


def test_a_connection_that_was_lost_while_idle_is_replaced(warehouse, postgres):
    with warehouse.session() as session:
        ((pid,),) = session.execute("select pg_backend_pid()", fetch=True).rows
    postgres.sql(f"select pg_terminate_backend({pid})")
    while postgres.sql(f"select from pg_stat_activity where pid = {pid}"):
        time.sleep(0.01)
    with warehouse.session() as session:
        assert session.execute(f"select pg_backend_pid() <> {pid}", fetch=True).rows == [(True,)]


def test_times_are_read_whatever_the_default_date_style(warehouse, postgres):
    postgres.sql(f"alter database {postgres.name} set datestyle = 'German, DMY'")
    sql = "select timestamptz '2024-01-31 12:00Z', '02/03/2024'::date::text"
    for _ in range(2):
        with warehouse.session() as session:
            rows = session.execute(sql, fetch=True).rows
        assert rows == [(datetime(2024, 1, 31, 12, tzinfo=UTC), "2024-03-02")]


def test_sql_with_a_nul_is_refused_and_not_cut_short(warehouse, postgres):
    postgres.sql("create table t as select 1 as id")
    with warehouse.session() as session, pytest.raises(CompileError, match="NUL"):
        session.execute("delete from t \0 where id = 2")
    assert postgres.sql("select id from t") == ["1"]


@pytest.mark.parametrize(("zone", "hours"), [("3", 3), ("'UTC+5'", -5)])
def test_a_session_zone_with_no_name_keeps_its_offset(warehouse, zone, hours):
    with warehouse.session() as session:
        session.execute(f"set time zone {zone}")
        assert session.seed_time_zone().utcoffset(None) == timedelta(hours=hours)


def test_attempts_to_connect_wait_longer_and_longer(project, monkeypatch):
    waits = []

    def wait(seconds):
        waits.append(seconds)
        if len(waits) == 3:
            project.sql(f"create role late_{project.database.name} login")

    monkeypatch.setattr(time, "sleep", wait)
    output = project.output | {"user": f"late_{project.database.name}", "retries": 5}
    with PostgresWarehouse.from_profile(output, project.dir) as opened, opened.session() as session:
        assert session.execute("select 1", fetch=True).rows == [(1,)]
    assert waits == [0, 1, 4]
