"""What a Snowflake session sends, seen from the emulator's side of the real connector."""

import json
import random
import signal
import threading

import pytest

from airflow_dbtlite.warehouses.snowflake.dialect import DIALECT
from airflow_dbtlite.warehouses.snowflake.query_tags import query_tag

PIECES = [
    *(
        "select",
        "a$$b",
        "1 / 2 - 3",
        "$1",
        "''",
        "'a;b'",
        "'it''s;'",
        r"'\';'",
        r"'\\'",
        "'--'",
        "'$$'",
        "'\"'",
    ),
    *('"a;b"', '"a"";"', '"\'"', '"\\"', "$$ ; ' \" -- \\$$", "$$$$", "'/*'", "file:///tmp/*.csv"),
]
COMMENTS = ["-- ; '\n", '// ; "\n', "/* ; ' */", "/* /* ;\n */", "/* $$ -- */", "-- /*\r\n", "/**/"]


def operation(project, sql):
    body = f"{{% call statement() %}}{sql}{{% endcall %}}"
    project.write({"macros/m.sql": f"{{% macro m() %}}{body}{{% endmacro %}}"})


def query_of(project, text):
    (query,) = [query for query in project.queries if text in query.sql]
    return query


def test_random_scripts_split_into_the_statements_they_were_made_of():
    chance = random.Random(5)
    for _ in range(2000):
        statements, parts = [], []
        for _ in range(chance.randrange(6)):
            code = chance.choices(PIECES, k=chance.randrange(4))
            words = code + chance.choices(COMMENTS, k=chance.randrange(3))
            chance.shuffle(words)
            parts.append(" ".join(words))
            statements += [parts[-1].strip()] if code else []
        assert [text.strip() for _, text in DIALECT.split_statements(";".join(parts))] == statements


def test_a_script_goes_one_statement_at_a_time(snowflake_project):
    project = snowflake_project
    operation(project, "create table t (a text); // no; split\n insert into t values ('it\\'s; 5%');; // end")
    project.run("run-operation m")
    assert project.sql("select a from app.t") == ["it's; 5%"]
    assert len(project.statements) == 2


@pytest.mark.parametrize("kind", ["view", "table"])
def test_a_build_costs_at_most_three_round_trips(snowflake_project, kind):
    project = snowflake_project
    config = f"materialized='{kind}', query_tag='nightly'"
    project.write({"models/m.sql": f"{{{{ config({config}) }}}} select 1 as id"})
    project.sql("create schema app")
    for _ in ("new", "existing"):
        project.run("run")
        assert [sql.split()[0] for sql in project.statements] == ["show", "create"]
        assert len(project.traffic.logins) == 1
    project.write({"models/m.sql": f"{{{{ config({config}, snowflake_warehouse='big') }}}} select 2 as id"})
    project.run("run")
    assert len(project.statements) == 3
    assert project.sql("select id from app.m") == ["2"]


def test_a_new_schema_does_not_become_the_current_one(snowflake_project):
    project = snowflake_project
    project.sql("create schema app; create table app.bare as select 7 as id")
    project.write({"models/m.sql": "{{ config(materialized='table', schema='new') }} select id from bare"})
    project.run("run")
    assert project.sql("select id from app_new.m") == ["7"]


@pytest.mark.parametrize(
    ("quoted", "name", "found"),
    [
        (False, "a_b", "A_B view"),
        (False, "a_c", "none"),
        (False, "lower", "none"),
        (False, '"lower"', "lower table"),
        (True, "lower", "lower table"),
        (True, "a_b", "none"),
        (True, "5%", "5% table"),
        (True, "%", "none"),
        (True, "it's\\", "none"),
    ],
)
def test_a_look_up_finds_exactly_the_name(snowflake_project, quoted, name, found):
    project = snowflake_project
    project.sql("""create schema app; create view app.a_b as select 1 as a; create table app.axc (a int);
        create table app."lower" (a int); create table app."5%" (a int)""")
    project.configure(f"quoting: {{identifier: {quoted}}}")
    macro = f"""{{% macro m() %}}{{% set r = adapter.get_relation(target.database, 'app', {name!r}) %}}
        {{{{ print('found ' ~ (r.identifier ~ ' ' ~ r.type if r else 'none')) }}}}{{% endmacro %}}"""
    project.write({"macros/m.sql": macro})
    assert f"found {found}\n" in project.run("run-operation m")
    assert all(" like '" in sql for sql in project.statements)


def test_an_account_that_ignores_the_case_of_quoted_names_finds_its_table(snowflake_project):
    project = snowflake_project
    project.sql("create schema app; create table app.m as select 1 as id")
    project.traffic.answers["show parameters"] = "select 'QUOTED_IDENTIFIERS_IGNORE_CASE' as k, 'true' as v"
    project.configure("quoting: {identifier: true}")
    operation(project, "{{ print('found ' ~ adapter.get_relation(target.database, 'app', 'm').name) or '' }}")
    assert "found M" in project.run("run-operation m")


def test_a_failure_rolls_the_open_transaction_back_but_not_what_ddl_committed(snowflake_project):
    project = snowflake_project
    script = """create table t (a int); insert into t values (1);
        begin; insert into t values (2); commit;
        begin; insert into t values (3); create table u (a int);
        begin transaction; insert into t values (4); select * from missing"""
    operation(project, script)
    project.run("run-operation m", fails=True)
    assert project.statements[-1] == "rollback"
    assert project.sql("select a from app.t order by 1") == ["1", "2", "3"]


@pytest.mark.parametrize(
    ("hook", "shared"),
    [
        ("select 2", True),
        ("create temporary table app.t (a int); drop table if exists APP.T", True),
        ("create temporary table app.t (a int)", False),
        ("/* c */ alter session set timezone = 'Asia/Tokyo'", False),
        ("use role other", False),
        ("set x = 1", False),
    ],
)
def test_a_session_that_a_node_changed_serves_no_other(snowflake_project, hook, shared):
    project = snowflake_project
    project.write(
        {
            "models/a.sql": f'{{{{ config(post_hook="{hook}") }}}} select 1 as first_one',
            "models/b.sql": "select 2 as second_one from {{ ref('a') }}",
        }
    )
    project.run("run --threads 1")
    assert (query_of(project, "first_one").session == query_of(project, "second_one").session) == shared


def test_a_nodes_warehouse_is_given_back_before_the_next_node(snowflake_project):
    project = snowflake_project
    project.write(
        {
            "models/a.sql": "{{ config(snowflake_warehouse='big') }} select 1 as id",
            "models/b.sql": "select id from {{ ref('a') }}",
        }
    )
    project.run("run --threads 1")
    sent = [sql if sql.startswith("use") else "create" for sql in project.statements if sql[:4] != "show"]
    assert sent == ['use warehouse "BIG"', "create", 'use warehouse "SMALL"', "create"]
    assert len(project.traffic.logins) == 1


def test_every_query_has_the_merged_tag_and_its_id_is_in_the_result(snowflake_project):
    project = snowflake_project
    project.write_profile(query_tag='{"team": "data", "query_tag": "default"}')
    hook = """alter session set query_tag = '{\\"step\\": \\"it''s late\\"}'"""
    model = (
        f"""{{{{ config(query_tag='nightly', post_hook=["{hook}", "select 'after'"]) }}}} select 1 as id"""
    )
    project.write({"models/m.sql": model})
    project.run("run")
    queries = [query for query in project.queries if query.sql != "select 1"]
    wanted = {"team": "data", "query_tag": "nightly", "node_id": "model.shop.m"}
    assert all(wanted.items() <= json.loads(query.tag).items() for query in queries)
    assert json.loads(query_of(project, "'after'").tag)["step"] == "it's late"
    response = project.artifact("run_results.json")["results"][0]["adapter_response"]
    assert response["query_id"] == query_of(project, "1 as id").id
    assert response["query_ids"] == [query.id for query in queries]


@pytest.mark.parametrize("tag", ['é"' * 3000, {"list": list(range(900))}, {"k" * 3000: "v"}], ids=type)
def test_a_long_tag_gives_way_to_the_ids(tag):
    text = query_tag({"dag_id": "d" * 250, "node_id": "model.shop.m"}, tag)
    assert len(text) <= 2000
    assert {"dag_id": "d" * 250, "node_id": "model.shop.m"}.items() <= json.loads(text).items()


def test_a_kill_aborts_the_query(snowflake_project):
    project, started = snowflake_project, threading.Event()

    def endless(_):
        started.set()
        return "select sum(a.range * b.range) as n from range(100000000) a, range(100000000) b"

    project.traffic.answers["'slow'"] = endless
    project.write({"models/m.sql": "select 'slow' as a"})
    with project.start("run") as process:
        try:
            assert started.wait(120)
        finally:
            process.send_signal(signal.SIGTERM)
        output, _ = process.communicate(timeout=120)
    assert process.returncode != 0
    assert "Traceback" not in output
    assert f"select system$cancel_all_queries({query_of(project, 'slow').session})" in project.statements


def test_a_row_that_snowflake_refuses_is_named_by_its_line(snowflake_project):
    from snowflake.connector.errors import ProgrammingError

    project = snowflake_project
    project.write({"seeds/s.csv": 'id,note\n1,"two\nlines"\n2,\\N\n'})
    project.run("seed")
    project.traffic.answers["copy into"] = ProgrammingError(
        "Numeric value 'x' is not recognized\n  File 'dbtlite/0/rows.csv.gz', line 3, character 1\n"
        '  Row 2, column "S"["ID":1]\n  If you would like to continue loading when an error is encountered',
        errno=100038,
        sqlstate="22018",
    )
    output = project.run("seed", fails=True)
    assert "seeds/s.csv:4: This row does not fit the table: Numeric value 'x' is not recognized" in output
    assert project.statements[-1].startswith("remove @~/dbtlite/")
    assert project.sql("select note from app.s order by id") == ["two\nlines", "\\N"]


@pytest.mark.parametrize("expires", [False, True])
def test_an_idle_session_serves_again_only_if_it_is_still_there(snowflake_project, monkeypatch, expires):
    project = snowflake_project
    monkeypatch.setattr("airflow_dbtlite.warehouses.snowflake.warehouse.TRUSTED_IDLE_SECONDS", 0)

    def last_words(sql):
        if expires:
            project.traffic.expired.add(project.queries[-1].session)
        return sql

    project.sql("create schema app")
    project.traffic.answers["7 as id"] = last_words
    project.write({"models/a.sql": "select 7 as id", "models/b.sql": "select id from {{ ref('a') }}"})
    project.run("run --threads 1")
    assert len(project.traffic.logins) == (2 if expires else 1)
    assert project.sql("select id from app.b") == ["7"]


@pytest.mark.parametrize(
    ("said", "shown"),
    [
        ('Duplicate row detected\nRow Values: [1, "ann@example.com\n[x]"]', "Row Values: [redacted]"),
        ("Duplicate field key 'ann@example.com'", "Duplicate field key 'redacted'"),
    ],
)
def test_an_error_does_not_show_the_row_that_caused_it(snowflake_project, said, shown):
    from snowflake.connector.errors import ProgrammingError

    project = snowflake_project
    project.traffic.answers["7 as id"] = ProgrammingError(said, errno=100090, sqlstate="42P18")
    project.write({"models/m.sql": "select 7 as id"})
    output = project.run("run --debug", fails=True)
    message = project.artifact("run_results.json")["results"][0]["message"]
    assert shown in message
    assert "ann@" not in output + message


def test_a_table_reports_its_rows_and_not_its_one_line_of_status(snowflake_project):
    project = snowflake_project
    project.traffic.stats["7 as id"] = {"numRowsInserted": 2}
    project.write({"models/m.sql": "{{ config(materialized='table') }} select 7 as id union select 8"})
    project.run("run")
    response = project.artifact("run_results.json")["results"][0]["adapter_response"]
    assert (response["_message"], response["rows_affected"]) == ("SUCCESS 2", 2)
