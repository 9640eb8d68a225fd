"""The cross-database macros on Snowflake. `UNDER_DBT` is what dbt-snowflake 1.12 compiles each call to."""

import pytest
import sqlglot

UNDER_DBT = {
    "any_value('a')": "any_value(a)",
    "bool_or('a > 1')": "boolor_agg(a > 1)",
    "listagg('m')": "listagg(m, ',')",
    "listagg('m', 'd', 'order by o')": "listagg(m, d) within group (order by o)",
    "listagg('m', limit_num=2)": "array_to_string(array_slice(array_agg(m), 0, 2), ',')",
    "listagg('m', 'd', 'order by o', 2)": (
        "array_to_string(array_slice(array_agg(m) within group (order by o), 0, 2), d)"
    ),
    "array_construct()": "array_construct()",
    "array_construct([1, 2], 'text')": "array_construct(1, 2)",
    "array_append('a', 'b')": "array_append(a, b)",
    "array_concat('a', 'b')": "array_cat(a, b)",
    "cast('a', 'int')": "cast(a as int)",
    "cast('a', 'geography')": "to_geography(a)",
    "cast('a', 'Geometry')": "to_geometry(a)",
    "safe_cast('a', 'int')": "try_cast(a as int)",
    "safe_cast(1.5, 'text')": "try_cast('1.5' as text)",
    "safe_cast(true, 'boolean')": "try_cast('True' as boolean)",
    "safe_cast('a', 'geography')": "try_to_geography(a)",
    "safe_cast('a', 'GEOMETRY')": "try_to_geometry(a)",
    "safe_cast(1, 'variant')": "cast(1 as variant)",
    "cast_bool_to_text('a')": "cast(a as TEXT)",
    "date(2020, 1, 2)": "to_date('2020-01-02', 'YYYY-MM-DD')",
    "date_trunc('day', 'a')": "date_trunc('day', a)",
    "dateadd('day', 1, 'a')": "dateadd(day, 1, a)",
    "datediff('a', 'b', 'day')": "datediff(day, a, b)",
    "last_day('a', 'month')": "cast(dateadd(day, -1, dateadd(month, 1, date_trunc('month', a))) as date)",
    "equals('a', 'b')": "(a = b)",
    "concat(['a', 'b'])": "a || b",
    "hash('a')": "md5(cast(a as TEXT))",
    "length('a')": "length(a)",
    "position('a', 'b')": "position(a in b)",
    "replace('a', 'b', 'c')": "replace(a, b, c)",
    "right('a', 'n')": "case when n = 0 then '' else right(a, n) end",
    "split_part('a', 'b', -1)": "split_part(a, b, -1)",
    r"""string_literal(dbt.escape_single_quotes("a'b\\n"))""": r"'a\'b\n'",
    "type_string()": "TEXT",
    "type_timestamp()": "timestamp",
    "type_float()": "float",
    "type_numeric()": "numeric(28,6)",
    "type_bigint()": "bigint",
    "type_int()": "integer",
    "type_boolean()": "boolean",
    "current_timestamp()": "convert_timezone('UTC', current_timestamp())",
    "snapshot_get_time()": "to_timestamp_ntz(convert_timezone('UTC', current_timestamp()))",
    "snapshot_string_as_time('2020-01-01')": "to_timestamp_ntz('2020-01-01')",
    "current_timestamp_backcompat()": "current_timestamp::timestamp",
    "current_timestamp_in_utc_backcompat()": "convert_timezone('UTC', current_timestamp::timestamp)::timestamp",
}
VALUES = {
    "hash(1)": "c4ca4238a0b923820dcc509a6f75849b",
    "hash('true')": "b326b5062b2f0e69046810717534cb09",
    """safe_cast("'x'", 'integer')""": "~",
    "safe_cast(12, 'integer')": "12",
    "right('null', 0)": "",
    """split_part("'a--b--c'", "'--'", -2)""": "b",
    """string_literal(dbt.escape_single_quotes("it's"))""": "it's",
    r"""_quote_text("C:\\new\\' or '\\")""": "C:\\new\\' or '\\",
    "datediff(dbt.date(2019, 12, 31), dbt.date(2020, 1, 1), 'year')": "1",
    "last_day(dbt.date(2020, 1, 15), 'quarter')": "2020-03-31",
    "get_intervals_between(dbt.date(2020, 1, 1), dbt.date(2021, 3, 1), 'month')": "14",
}


def tokens(sql):
    return [token.text for token in sqlglot.tokenize(sql, read="snowflake")]


def test_each_call_compiles_as_under_dbt(snowflake_project):
    snowflake_project.write({"analyses/calls.sql": ";".join(f"{{{{ dbt.{call} }}}}" for call in UNDER_DBT)})
    snowflake_project.run("compile")

    compiled = (snowflake_project.dir / "target/compiled/shop/analyses/calls.sql").read_text().split(";")
    for (call, expected), text in zip(UNDER_DBT.items(), compiled, strict=True):
        assert tokens(text) == tokens(expected), call
        sqlglot.parse_one(text, read="snowflake")


def test_calls_give_their_values(snowflake_project):
    columns = ", ".join(f"cast({{{{ dbt.{call} }}}} as text) as c{n}" for n, call in enumerate(VALUES))
    snowflake_project.write({"models/one.sql": f"select {columns}"})
    snowflake_project.run("run")

    (row,) = snowflake_project.sql("select * from app.one")
    assert dict(zip(VALUES, row.split("|"), strict=True)) == VALUES


def test_series_and_aggregates(snowflake_project):
    snowflake_project.write(
        {
            "models/numbers.sql": "{{ dbt.generate_series(3) }}",
            "models/days.sql": "{{ dbt.date_spine('day', dbt.date(2020, 2, 28), dbt.date(2020, 3, 2)) }}",
            "models/summary.sql": """
                select {{ dbt.bool_or('n > 2') }} as big, {{ dbt.listagg('n', "'-'", 'order by n desc') }} as every
                from (select generated_number::int as n from {{ ref('numbers') }})""",
        }
    )
    snowflake_project.run("run")

    assert snowflake_project.sql("select * from app.numbers") == ["1.0", "2.0", "3.0"]
    days = snowflake_project.sql("select date_day::date from app.days order by 1")
    assert days == ["2020-02-28", "2020-02-29", "2020-03-01"]
    assert snowflake_project.sql("select * from app.summary") == ["t|3-2-1"]


@pytest.mark.parametrize("values", [r"""["it's", 'a\']""", r"""["it\\'s", 'a\\']""", r"""["it''s", 'a\\']"""])
def test_accepted_values_may_be_escaped_for_dbt_or_not(snowflake_project, values):
    snowflake_project.write(
        {
            "models/words.sql": r"select 'it''s' as word union all select 'a\\' union all select 'other'",
            "models/words.yml": "models: [{name: words, columns: "
            f"[{{name: word, data_tests: [{{accepted_values: {{values: {values}}}}}]}}]}}]",
        }
    )
    assert "Got 1 result," in snowflake_project.run("build", fails=True)
