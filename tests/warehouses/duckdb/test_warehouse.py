import threading

import pytest

from airflow_dbtlite.errors import CancelledError
from airflow_dbtlite.warehouses.duckdb.warehouse import DuckDBWarehouse

TABLE = "{{ config(materialized='table') }} "


def test_parallel_processes_queue_for_the_file(duckdb_project):
    duckdb_project.write({f"models/{name}.sql": TABLE + "select 1 as x" for name in "abc"})
    processes = [duckdb_project.start(f"run -s {name}") for name in "abc"]
    outputs = [process.communicate()[0] for process in processes]
    assert [process.returncode for process in processes] == [0, 0, 0], outputs
    assert duckdb_project.sql("select * from app.a, app.b, app.c") == ["1|1|1"]


def test_threads_share_the_database_and_create_its_schema_once(duckdb_project):
    duckdb_project.write({f"models/m{n}.sql": TABLE + "select 1 as x" for n in range(8)})
    duckdb_project.run("run --threads 8")
    assert duckdb_project.sql("select count(*) from duckdb_tables()") == ["8"]


@pytest.mark.parametrize("behind_the_lock", [False, True])
def test_cancel_stops_a_query_or_the_wait_for_the_file(tmp_path, behind_the_lock):
    holder, warehouse = (DuckDBWarehouse.from_profile({"path": "w.duckdb"}, tmp_path) for _ in range(2))
    with holder, holder.session() as holding, warehouse, warehouse.session() as session:
        (holding if behind_the_lock else session).execute("select 1")
        threading.Timer(0.2, warehouse.cancel).start()
        with pytest.raises(CancelledError):
            session.execute("select sum(a.range * b.range) from range(100000000) a, range(100000000) b")


def test_settings_options_and_attachments_apply(duckdb_project):
    duckdb_project.write_profile(
        settings={"default_order": "desc"},
        config_options={"threads": 1},
        attach=[{"path": "other.duckdb", "alias": "side"}],
    )
    duckdb_project.write(
        {
            "models/a.sql": "{{ config(materialized='table', database='side') }}"
            "select lower(current_setting('default_order'))[:4] as o, current_setting('threads') as n",
            "models/b.sql": TABLE + "select * from {{ ref('a') }}",
        }
    )
    duckdb_project.run("run")
    assert duckdb_project.sql("select * from app.b") == ["desc|1"]


def test_a_secret_is_created_and_never_shown(duckdb_project):
    duckdb_project.write(
        {"models/m.sql": TABLE + "select name, '{{ target | tojson }}' from duckdb_secrets()"}
    )
    duckdb_project.write_profile(secrets=[{"type": "http", "name": "api", "bearer_token": "s3cret-word"}])
    output = duckdb_project.run("run --debug")
    (row,) = duckdb_project.sql("select * from app.m")
    assert row.startswith("api|")
    assert "s3cret-word" not in row + output


@pytest.mark.parametrize(
    ("profile", "says", "fails"),
    [
        ({"path": ":memory:"}, "in memory", False),
        ({"path": ""}, "path is empty", True),
        ({"path": "no/such/folder.duckdb"}, "does not exist", True),
        ({"plugins": [{"module": "excel"}]}, "'plugins'", True),
    ],
)
def test_a_profile_that_would_surprise_says_so(duckdb_project, profile, says, fails):
    duckdb_project.write({"models/m.sql": "select 1 as x"})
    duckdb_project.write_profile(**profile)
    assert says in duckdb_project.run("run", fails=fails)


@pytest.mark.parametrize("name", ["shop.dev.duckdb", ".shop.duckdb", "main.duckdb", "Temp.db", "shop"])
def test_the_database_has_the_name_that_duckdb_gives_its_file(duckdb_project, name):
    duckdb_project.duckdb_file = duckdb_project.dir / name
    duckdb_project.write_profile()
    duckdb_project.write({"models/m.sql": "select '{{ target.database }}' = current_database() as same"})
    duckdb_project.run("run")
    assert duckdb_project.sql("select * from app.m") == ["t"]
