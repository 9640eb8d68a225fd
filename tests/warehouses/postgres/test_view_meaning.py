"""A view that outlives a change of columns returns what its author's text would."""

import os
import random

import pytest

from tests.support import faults
from tests.warehouses.postgres.test_views import TABLE, build

OTHERS = """
create table web as select n as id, n * 7 as hits, 'k' || n as label from generate_series(1, 5) n;
create table store as select n as id, n * 1.25 as price, n::bigint as stock, n::float8 / 3 as share from generate_series(3, 8) n
"""
# A column's values, by type. Each type has some that the narrower ones cannot hold.
NUMBERS = {
    "smallint": "n * 3",
    "integer": "n * 40001",
    "bigint": "n * 5000000001",
    "numeric": "n * 10.75",
    "numeric(12, 3)": "n * 1.125",
    "real": "n / 10.0",
    "double precision": "n / 10.0",
}
TEXTS = {
    "varchar(2)": "'k' || n",
    "varchar(9)": "'k' || n || 'abc'",
    "text": "'k' || n",
    "char(4)": "'k' || n",
}
TIMES = {"date": "date '2024-01-01' + n", "timestamp": "timestamp '2024-01-01 09:30' + n * interval '1 day'"}
FAMILIES = {"a": NUMBERS, "b": NUMBERS, "s": TEXTS, "d": TIMES, "extra": NUMBERS, "unused": TEXTS}
SOURCES = [
    "app.t m join web w on w.id = m.id left join store o on o.id = m.id",
    "app.t m join web w using (id) left join store o using (id)",
    "web w full join store o using (id) join app.t m on m.id = w.id",
    "app.t m full join web w using (id) full join store o using (id)",
    "(select id, a, b, s, d from app.t) m full join web w using (id) cross join store o",
]
# The author's casts are to types that no column has: PostgreSQL keeps no trace of a cast that does nothing.
NUMERIC = [
    "{x}",
    "coalesce({x}, {y})",
    "({x} + {y})",
    "({x} / 2)",
    "({x} / ({y} + 100))",
    "({x} * 1.5)",
    "({x} - -1)",
    "round({x})",
    "greatest({x}, {y}, 4)",
    "nullif({x}, 6)",
    "({x})::numeric(20, 1)",
    "({x}::numeric(30, 5) / ({y} + 100))",
    "case when {test} then {x} end",
    "case when {test} then {x} else {y} end",
    "case when {test} then 1 else {x} end",
]
TESTS = [
    "{x} > 6",
    "{x} <= {y}",
    "{x} in (0.1, 0.3, 6, 21.5)",
    "{x} not in (3, 6)",
    "{x} = '0.2'::text::numeric(5, 1)",
    "{x} between 0.2 and 30",
    "{x} not in (select price from store)",
    "{x} in (values (0.1), (6))",
    "m.s = 'k2'",
    "m.s in ('k1', 'k3')",
    "m.s = w.label",
    "m.d > '2024-01-03'",
    "m.d < '2024-01-03 12:00'",
]
OUTPUTS = ["m.s", "m.d", "m.s || '!'", "coalesce(m.s, 'none')", "m.d + interval '1 hour'", "m.a::varchar(40)"]


def number(chance, depth):
    if depth == 0:
        return chance.choice(["m.a", "m.a", "m.b", "m.b", "w.hits", "o.price", "o.stock", "o.share"])
    parts = {"x": number(chance, depth - 1), "y": number(chance, 0), "test": condition(chance)}
    return chance.choice(NUMERIC).format(**parts)


def condition(chance):
    return chance.choice(TESTS).format(x=number(chance, 0), y=number(chance, 0))


def random_view(chance):
    def select(grouped):
        x, y = (number(chance, chance.randrange(3)) for _ in "xy")
        where = f"where {condition(chance)}" * (chance.random() < 0.4)
        if grouped:
            total = chance.choice(
                ["sum({})", "max({})", "coalesce(sum({}), 0)", "sum({}) / count(*)"]
            ).format(y)
            return f"select {x} as x, {total} as y, count(*)::text as z from {chance.choice(SOURCES)} {where} group by 1"
        return f"select {x} as x, {y} as y, concat({chance.choice(OUTPUTS)}) as z from {chance.choice(SOURCES)} {where}"

    return " union all ".join(select(chance.random() < 0.3) for _ in range(chance.choice([1, 1, 1, 2])))


def change(chance, columns):
    changed = dict(columns)
    for _ in range(chance.choice([1, 1, 2])):
        name, how = chance.choice(list(FAMILIES)), chance.random()
        if how < 0.3:
            changed = dict(chance.sample(list(changed.items()), len(changed)))
        elif how < 0.4 and name in ("extra", "unused", "d"):
            changed.pop(name, None)
        else:
            changed[name] = chance.choice(list(FAMILIES[name]))
    return changed


def model(columns, config):
    values = [
        f"({FAMILIES.get(name, {}).get(kind, 'n')})::{kind} as {name}" for name, kind in columns.items()
    ]
    return f"{{{{ config({config}) }}}} select {', '.join(values)} from generate_series(1, 6) n"


def rows(project, sql):
    """Numbers are compared by value, as 1.50 is 1.5."""
    exact = "trim_scale(x::text::numeric), trim_scale(y::text::numeric), z"
    return sorted(project.sql(f"select {exact} from ({sql}) rows"))


SEEDS = range(int(os.environ.get("DBTLITE_TEST_SEEDS", 4)))


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.slow
def test_random_views_equal_fresh_ones_or_the_build_is_refused_with_nothing_changed(project, seed):
    chance, outcomes = random.Random(seed), []
    project.sql(OTHERS)
    for _ in range(12):
        config = chance.choice(
            ["materialized='table'"] * 3
            + ["materialized='view'", "materialized='incremental', on_schema_change='sync_all_columns'"]
        )
        columns = {"id": "integer"} | {
            name: chance.choice(list(FAMILIES[name])) for name in [*"absd", "unused"]
        }
        project.sql("drop schema if exists app cascade")
        build(project, model(columns, config))
        texts = {
            "report": random_view(chance),
            "summary": "select x / 2 as x, coalesce(x, y) as y, z from report",
        }
        for name, text in texts.items():
            project.sql(f"create view {name} as {text}")
        for _ in range(3):
            changed, before = change(chance, columns), project.sql("select t::text from app.t t")
            output = build(project, model(changed, config), fails=None)
            outcomes.append(project.exit_code == 0)
            if project.exit_code == 0:
                columns = changed
            else:
                assert "cannot be kept" in output or "stored values" in output, output
                assert project.sql("select t::text from app.t t") == before
            story = f"{texts['report']}\n{model(columns, config)}"
            assert rows(project, "table report") == rows(project, texts["report"]), story
            fresh = texts["summary"].replace("from report", f"from ({texts['report']}) report")
            assert rows(project, "table summary") == rows(project, fresh), story
    assert outcomes.count(True) > len(outcomes) / 2


def rebuilt(project, before, after, text, **options):
    project.sql(OTHERS)
    build(project, f"{TABLE} select {before}")
    project.sql(f"create view report as {text}")
    return build(project, f"{TABLE} select {after}", **options)


@pytest.mark.parametrize(
    ("before", "after", "text"),
    [
        ("1", "5000000000", "select coalesce(x, stock) as y, x * 1.5 as z from app.t, store where x > -1"),
        ("1", "5000000000", "select coalesce(sum(x), 0) as y, sum(x)::numeric / count(*) as z from app.t"),
        ("1", "10.75", "select x, case when x > 0 then x end as y, x::bigint as z from app.t"),
        ("1", "10.75", "select x from app.t where x in (1, 10.75) union all select null"),
        ("'a'::varchar(1)", "'abc'::varchar(3)", "select x || '!' as y from app.t where x in ('a', 'abc')"),
        ("'a'::varchar(1)", "'abc'::text", "select coalesce(x, '-') as y from app.t where x in ('a', 'abc')"),
        ("1.5::numeric(3, 1)", "1.255::numeric(9, 3)", "select x / 2 as y, round(x, 2) as z from app.t"),
        ("'a'::varchar(1)", "'abc'::text", "select x from app.t union all select 'z'"),
        ("1", "'one'", "select distinct x from app.t order by x"),
    ],
)
def test_a_view_follows_a_new_type_where_its_meaning_is_sure(project, before, after, text):
    rebuilt(project, f"{before} as x", f"{after} as x", text)
    assert project.sql("table report") == project.sql(text) != []


@pytest.mark.parametrize(
    ("before", "after", "text"),
    [
        ("1", "10.75", "select coalesce(x, stock) from app.t, store"),
        ("1.5", "7", "select x / 2 from app.t"),
        ("20", "19.99", "select y from app.t, store, lateral (values (coalesce(x, stock)), (0)) v (y)"),
        ("1", "0.1::real", "select x in (select price from store) as y from app.t"),
        ("1", "2.5::float8", "select x + 1 as a, hits::numeric / x as b, hits::text as c from app.t, web"),
        ("1", "2.5", "select round(x) from app.t"),
        ("1", "2.5::float8", "select hits::numeric / x from app.t, web"),
        ("0.1::real", "0.1::float8", "select x from app.t where x in (0.1, 0.2)"),
        ("current_date", "localtimestamp", "select x from app.t where x < '2024-01-03 12:00'"),
    ],
)
def test_a_cast_that_may_not_be_the_authors_stops_the_rebuild(project, before, after, text):
    output = rebuilt(project, f"{before} as x", f"{after} as x", text, fails=True)
    assert '"report" cannot be kept' in output
    assert "casts for the old type" in output


@pytest.mark.parametrize(
    "text",
    [
        "select a from app.t t (a, b, c)",
        "select j.revenue from (app.t join web using (id)) j (a, revenue)",
        "select hits from app.t natural join web",
    ],
)
def test_names_by_position_and_natural_joins_stop_the_rebuild(project, text):
    before, after = "1 as id, 100 as revenue, 30 as cost", "1 as id, 30 as cost, 100 as revenue, 0 as hits"
    assert '"report" cannot be kept' in rebuilt(project, before, after, text, fails=True)


def test_aliases_follow_their_columns_through_many_rebuilds(project):
    columns = ["1 as id", '100 as "Net ""revenue"""', "30 as cost", "'app.t m(id_1, cost)' as note"]
    text = '''select m."Net ""revenue""", cost, note = 'app.t m(id_1, cost)' as same
        from web full join store using (id) join app.t m on m.id = web.id'''
    rebuilt(project, ", ".join(columns), ", ".join(columns), text)
    for first in ("0 as added", "0 as other", "0 as added"):
        columns.reverse()
        build(project, f"{TABLE} select {first}, {', '.join(columns)}")
        assert project.sql("table report") == ["100|30|t"]


def test_a_view_keeps_an_operator_that_is_not_on_the_projects_search_path(project):
    project.sql("create schema extensions; create extension citext schema extensions")
    build(project, TABLE + "select 'A'::extensions.citext as code")
    project.sql("""
        set search_path = public, extensions; create table codes as select 'a'::citext as code;
        create view report as select count(*) from app.t join codes using (code)
    """)
    build(project, TABLE + "select 1 as first, 'A'::extensions.citext as code")
    assert project.sql("table report") == ["1"]


@pytest.mark.parametrize(
    "config", ["materialized='table'", "materialized='incremental', on_schema_change='sync_all_columns'"]
)
@pytest.mark.slow
def test_the_work_grows_in_line_with_the_views_and_the_columns(project, config):
    def work(size):
        columns = ", ".join(f"1::{{0}} as c{n}" for n in range(size))
        project.sql("drop schema if exists app cascade")
        build(project, f"{{{{ config({config}) }}}} select {columns.format('int')}")
        project.sql(
            ";".join(f"create view v{n} as select c{n}, c{n} * 1.5 as y from app.t" for n in range(size))
        )
        project.sql(
            f"create view wide as select {', '.join(f'c{n}::numeric / 100 as c{n}' for n in range(size))} from app.t"
        )
        project.write({"models/t.sql": f"{{{{ config({config}) }}}} select {columns.format('bigint')}"})
        runner, warehouse = faults.runner_for(project)
        with warehouse, faults.around_statements(project, faults.no_fault) as sent:
            assert runner.run("model.shop.t").status == "success"
        assert project.sql(f"select distinct pg_typeof(c{size - 1}) from v{size - 1}") == ["bigint"]
        return sum(map(len, sent))

    small, medium, large = work(10), work(20), work(40)
    assert large - medium < 2.1 * (medium - small)
