"""Reading what a statement does to `app.m`, and pointing it at the candidate."""

import pytest

from airflow_dbtlite.execution.wap.statements import Effect, Statement
from airflow_dbtlite.warehouses.postgres.dialect import DIALECT
from airflow_dbtlite.warehouses.postgres.relation import PostgresRelation

RELATION, CANDIDATE = (PostgresRelation.create("db", "app", name, "table") for name in ("m", "new"))
EFFECTS = {
    Effect.READ: ["select * from app.m for update", "with x as (select 1) select * from x"],
    Effect.ROWS: [
        'delete from only "db"."app"."m"',
        "/* a note */ UPDATE App.M set n = 1",
        "insert overwrite into app.m select 1",
        "with gone as (delete from app.m returning *) insert into raw.bin select * from gone",
        "do $$ begin if true then delete from app.m; end if; end $$",
        "copy app.m from stdin",
    ],
    Effect.SHAPE: [
        "truncate table app.m",
        "alter table app.m add x int",
        "alter table app.m alter n type text",
    ],
    Effect.DEFINE: ["drop table if exists app.m", "create or replace view app.m as select 1"],
    Effect.ATTACH: [
        "grant update on app.m to x",
        "create index on app.m (n)",
        "create view app.v as select * from app.m",
        "alter table app.m add constraint k primary key (id)",
        "do $$ begin grant select on app.m to x; end $$",
        "alter table app.m alter column type set masking policy p",
        "vacuum",
    ],
    Effect.UNKNOWN: [
        "call clean('app.m')",
        "delete from m",
        "delete from identifier('db.app.m')",
        "do $$ begin execute 'x'; end $$",
    ],
    Effect.OTHER: [
        "insert into raw.log values ('app.m')",
        "insert into raw.bin select * from app.m",
        "create temp table dups as select * from app.m",
        'delete from "app"."M"',
        "delete from other.app.m",
    ],
}


def read(sql):
    return Statement(sql, RELATION, DIALECT, fetches=True)


@pytest.mark.parametrize(("sql", "effect"), [(sql, key) for key, texts in EFFECTS.items() for sql in texts])
def test_what_a_statement_does(sql, effect):
    assert read(sql).effect is effect


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("select m.n from app.m where db.app.m.n > 0", 'select m.n from @ as "m" where "m".n > 0'),
        ("select * from app.m x join db.app.m using (id)", 'select * from @ x join @ as "m" using (id)'),
        ("insert into app.m (n) select 'app.m' -- app.m", "insert into @ (n) select 'app.m' -- app.m"),
        ("select id, app.m from app", "select id, app.m from app"),
        ("select 1 from (select 1, 2) r, app.m x", "select 1 from (select 1, 2) r, @ x"),
        ("select 'm' from t", "select 'm' from t"),
        ("select 'M' from information_schema.tables", "select 'NEW' from information_schema.tables"),
    ],
)
def test_its_text_for_the_candidate(sql, expected):
    assert read(sql).for_candidate(CANDIDATE) == expected.replace("@", CANDIDATE.render())
