"""A project behind a real PgBouncer in transaction mode."""

from contextlib import ExitStack, closing

import psycopg2
import pytest

from tests.execution.test_microbatch import WINDOW, shop
from tests.support.postgres import find_pgbouncer, pgbouncer

FILES = {
    **{
        f"models/t{n}.sql": "{{ config(materialized='table') }} select * from {{ ref('s') }}"
        for n in range(6)
    },
    "models/v.sql": "select * from {{ ref('t0') }}",
    "models/v.yml": "models: [{name: v, columns: [{name: x, data_tests: [{not_null: {config: {store_failures: true}}}]}]}]",
    "models/i.sql": """{{ config(materialized='incremental', unique_key='x',
        pre_hook=before_begin('create table if not exists app.before as select current_user as who'),
        post_hook=['commit; create table if not exists app.midway as select current_user as who',
            after_commit('vacuum {{ this }}')]) }} select * from {{ ref('s') }}""",
    "seeds/s.csv": "x\n1\n",
    "snapshots/h.sql": """{% snapshot h %}{{ config(unique_key='x', strategy='check', check_cols='all') }}
        select * from {{ ref('s') }}{% endsnapshot %}""",
}


def test_a_role_owns_all_that_is_built_and_is_left_on_no_session(project):
    if find_pgbouncer() is None:
        pytest.skip("PgBouncer is not installed, so the test behind it was left out.")
    login, owner = (f"{name}_{project.database.name}" for name in ("login", "owner"))
    shop(project)
    project.sql(f"""
        create role {owner}; create role {login} login in role {owner};
        grant create on database {project.database.name} to {owner};
        grant usage on schema raw to {owner}; grant select on raw.events to {owner}
    """)
    project.configure("on-run-end: create table if not exists app.ended as select current_user as who")
    project.write(FILES)
    with pgbouncer(project.database, [login]) as port, ExitStack() as stack:

        def visit_every_session():
            """Transactions that are open at once each have a session of the server."""
            url = f"postgresql://{login}@127.0.0.1:{port}/{project.database.name}"
            clients = [stack.enter_context(closing(psycopg2.connect(url))) for _ in range(5)]
            cursors = [client.cursor() for client in clients]
            for cursor in cursors:
                cursor.execute("select current_user::text")
            roles = {cursor.fetchone()[0] for cursor in cursors}
            for client in clients:
                client.commit()
            return roles

        visit_every_session()
        project.write_profile(port=port, user=login, role=owner, threads=3)
        for flags in ("", "", "--full-refresh"):
            project.run(f"build {WINDOW} {flags}")
        assert visit_every_session() == {login}
        assert project.sql("select count(*) from pg_class where relpersistence = 't'") == ["0"]
        assert project.sql(
            "select count(*) from pg_locks join pg_database d on d.oid = database"
            " where locktype = 'advisory' and datname = current_database()"
        ) == ["0"]
    owners = """select relowner::regrole from pg_class where relnamespace::regnamespace::text like 'app%'
        union select nspowner::regrole from pg_namespace where nspname like 'app%'"""
    assert project.sql(owners) == [owner]
    assert project.sql("table app.before union table app.midway union table app.ended") == [owner]
    assert project.sql("select (select count(*) from app.m), x from app.v") == ["3|1"]
