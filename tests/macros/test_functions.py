"""User-defined functions."""

import pytest

YAML = """
functions:
  - name: taxed
    description: It's the price with tax.
    arguments: [{name: price, data_type: integer}, {name: rate, data_type: integer, default_value: 2}]
    returns: {data_type: integer}
"""
FILES = {
    "functions/taxed.sql": "select price * rate + {{ var('fee', 0) }} + length('$$') - 2",
    "functions/s.yml": YAML,
    "models/m.sql": "select {{ function('taxed') }}(10) as a, {{ function('taxed') }}(10, 3) as b",
    "models/s.yml": "unit_tests: [{name: u, model: m, given: [], expect: {rows: [{a: \"{{ 20 + var('fee', 0) }}\"}]}}]",
}


@pytest.fixture(params=["project", "duckdb_project"])
def shop(request):
    found = request.getfixturevalue(request.param)
    found.write(FILES)
    return found


def test_a_function_is_built_before_its_callers_and_replaced_under_them(shop):
    shop.run("build")
    assert list(shop.statuses()) == ["function.shop.taxed", "unit_test.shop.m.u", "model.shop.m"]
    assert shop.sql("select * from app.m") == ["20|30"]
    shop.run("build -s resource_type:function --vars 'fee: 1'")
    assert shop.sql("select * from app.m") == ["21|31"]


def test_a_broken_function_skips_its_callers_and_leaves_the_old_one(shop):
    shop.run("build")
    shop.write({"functions/taxed.sql": "select nothing"})
    assert "functions/taxed.sql" in shop.run("build", fails=True)
    assert shop.statuses()["model.shop.m"] == "skipped"
    assert shop.sql("select * from app.m") == ["20|30"]


def test_a_function_is_deferred_like_a_model(shop):
    shop.run("build --target-path prod --vars 'fee: 5'")
    shop.write_profile(schema="pull")
    shop.run("run --defer --state prod")
    assert shop.sql("select * from pull.m") == ["25|35"]


def test_a_kind_that_the_warehouse_lacks_is_named(shop):
    shop.configure("functions: {+type: aggregate}")
    assert "type aggregate in sql is not supported" in shop.run("build", fails=True)


def test_a_call_of_no_function_is_an_error_with_its_place(duckdb_project):
    duckdb_project.write(FILES | {"models/m.sql": "\nselect {{ function('taxd') }}(1)"})
    output = duckdb_project.run("parse", fails=True)
    assert "models/m.sql:2" in output and "taxd" in output


def test_postgres_keeps_volatility_comment_and_only_the_listed_grants(project, analyst):
    project.write(FILES)
    project.configure(
        f"functions: {{+volatility: deterministic, +persist_docs: {{relation: true}}, +grants: {{execute: [{analyst}]}}}}"
    )
    project.run("build")
    may = "has_function_privilege('{}', oid, 'execute')"
    columns = f"provolatile, obj_description(oid), {may.format(analyst)}, {may.format('public')}"
    assert project.sql(f"select {columns} from pg_proc where proname = 'taxed'") == [
        "i|It's the price with tax.|t|f"
    ]


def test_postgres_warns_of_a_signature_that_was_left_behind(project):
    project.write(FILES)
    project.run("build")
    project.write(
        {"functions/s.yml": YAML.replace("price, data_type: integer", "price, data_type: smallint")}
    )
    assert "taxed(integer,integer)" in project.run("build -s taxed")


@pytest.mark.parametrize(
    ("file", "config", "expected"),
    [
        (
            "taxed.sql",
            "",
            "function db.app.taxed(price integer, rate integer default 2) returns integer language sql as",
        ),
        (
            "taxed.js",
            "",
            """taxed("price" integer, "rate" integer default 2) returns integer language javascript as""",
        ),
        (
            "taxed.py",
            "functions: {+type: aggregate, +runtime_version: '3.11', +entry_point: Sum, +packages: [numpy]}",
            "aggregate function db.app.taxed(price integer, rate integer default 2) returns integer language python "
            "runtime_version = '3.11' handler = 'Sum' packages = ('numpy') as",
        ),
    ],
)
def test_snowflake_is_sent_each_language(snowflake_project, file, config, expected):
    snowflake_project.write({f"functions/{file}": "f('$$')", "functions/s.yml": YAML})
    snowflake_project.configure(config)
    snowflake_project.traffic.answers["create or replace"] = "select 'done' as status"
    snowflake_project.run("build")
    (sent,) = (" ".join(text.split()) for text in snowflake_project.statements if "create or replace" in text)
    assert sent.replace(snowflake_project.database_name, "db").endswith(f"{expected} ' f(''$$'') '")


def test_a_function_may_read_the_table_of_its_caller(shop):
    shop.write(
        {
            "seeds/staff.csv": "id,boss\n1,\n2,1\n3,2\n",
            "functions/taxed.sql": "select id * rate from {{ ref('staff') }} where id = price",
            "models/s.yml": "",
            "models/m.sql": "{% set f = function('taxed') %} select {{ f }}(boss) as a, {{ f }}({{ f }}(boss, 1), 5) as b from {{ ref('staff') }}",
        }
    )
    shop.run("build")
    assert shop.sql("select * from app.m order by 1") == ["2|5", "4|10", "~|~"]
