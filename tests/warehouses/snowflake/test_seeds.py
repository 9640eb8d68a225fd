"""Seeds on Snowflake, where DDL commits and so cannot be rolled back."""

from pathlib import Path

import pytest
import sqlglot

ROWS = "select * from app.places order by 1"


@pytest.fixture
def project(snowflake_project):
    snowflake_project.write({"seeds/places.csv": "id,name\n1,Oslo\n"})
    return snowflake_project


def changes(project):
    """The statements that write the seed's own table, which must all parse."""
    found = []
    for text in project.statements:
        if text.lower().lstrip().startswith(("create", "insert", "drop", "truncate", "delete", "alter")):
            statement = sqlglot.parse_one(text, read="snowflake")
            if statement.find(sqlglot.exp.Table).name.lower() == "places":
                found.append(" ".join(text.lower().split()))
    return found


def tables(project):
    return project.sql("select table_name from information_schema.tables where table_schema = 'APP'")


def test_columns_are_unquoted_and_typed_as_under_dbt(project):
    header = "id,Big,f,d,ts,b,t\n"
    row = '1,99999999999,1.5,2020-01-01,2020-01-01T10:00:00,TRUE,"it\'s \\n, ""x"""\n'
    project.write({"seeds/places.csv": header + row + "2,,,,,, \n"})
    project.run("seed")

    assert project.sql(
        "select column_name, data_type from information_schema.columns "
        "where table_name = 'PLACES' order by ordinal_position"
    ) == ["ID|NUMBER", "BIG|NUMBER", "F|FLOAT", "D|DATE", "TS|TIMESTAMP_NTZ", "B|BOOLEAN", "T|TEXT"]
    assert project.sql("select id, big, f, d, ts, b, t from app.places order by id") == [
        '1|99999999999|1.5|2020-01-01|2020-01-01 10:00:00|t|it\'s \\n, "x"',
        "2|~|~|~|~|~|~",
    ]
    (created,) = changes(project)
    assert created.startswith("create or replace transient table")
    assert tables(project) == ["PLACES"]


def test_the_config_sets_quoting_types_and_permanence(project):
    project.configure("seeds: {+quote_columns: true, +transient: false, +column_types: {Zip: varchar(5)}}")
    project.write({"seeds/places.csv": "Zip,order\n007,1\n"})
    project.run("seed")

    assert project.sql('select "Zip", "order" from app.places') == ["007|1"]
    assert changes(project)[0].startswith("create or replace table")


@pytest.mark.parametrize(
    ("command", "starts"), [("seed", "insert overwrite"), ("seed --full-refresh", "create or replace")]
)
def test_one_statement_replaces_the_rows(project, command, starts):
    project.run("seed")
    project.write({"seeds/places.csv": "name,id\nLima,2\n"})
    project.run(command)

    assert project.sql("select id, name from app.places") == ["2|Lima"]
    (change,) = changes(project)
    assert change.startswith(starts)
    assert tables(project) == ["PLACES"]

    project.write({"seeds/places.csv": "id,name\n"})
    project.run(command)
    assert project.sql(ROWS) == []


@pytest.mark.parametrize("command", ["seed", "seed --full-refresh"])
def test_a_bad_row_never_reaches_the_table(project, command):
    project.configure("seeds: {+column_types: {id: integer}}")
    project.run("seed")
    project.write({"seeds/places.csv": "id,name\n2,Lima\nthree,Rome\n"})

    assert "three" in project.run(command, fails=True)
    assert project.sql(ROWS) == ["1|Oslo"]
    assert changes(project) == []
    (helper,) = (
        text for text in project.statements if text.lstrip().startswith("create") and "places" in text
    )
    assert helper.lstrip().startswith("create temporary table")


def test_a_copy_that_succeeds_without_the_rows_leaves_the_table_alone(project):
    project.run("seed")
    project.traffic.answers["copy into"] = "select 'Copy executed with 0 files processed.' as \"status\""

    assert "loaded 0 of the 1 uploaded rows: Copy executed with 0 files" in project.run("seed", fails=True)
    assert project.sql(ROWS) == ["1|Oslo"]


def test_a_null_in_the_only_column_is_not_uploaded_as_a_blank_line(project):
    uploaded = []

    def put(sql):
        # The connector repeats the statement for its compressed copy.
        if not uploaded:
            uploaded.extend(Path(sql.split("'")[1].removeprefix("file://")).read_text().splitlines())
        return sql

    project.traffic.answers["put 'file"] = put
    project.write({"seeds/places.csv": "name\nOslo\nnull\n"})
    project.run("seed")

    assert [bool(line) for line in uploaded] == [True, True]
    assert project.sql(ROWS) == ["Oslo", "~"]


def test_a_name_that_needs_quotes_is_refused_with_the_fix(project):
    project.write({"seeds/places.csv": "id,full name\n1,Oslo\n"})
    output = project.run("seed", fails=True)
    assert "'full name'" in output
    assert "quote_columns: true" in output

    project.write({"seeds/places.csv": 'id, code,"""Town"""\n1,2,Oslo\n'})
    project.run("seed")
    assert project.sql('select code, "Town" from app.places') == ["2|Oslo"]


def test_only_a_full_refresh_replaces_a_view(project):
    project.sql("create schema if not exists app")
    project.sql("create view app.places as select 9 as id")
    assert "--full-refresh" in project.run("seed", fails=True)
    project.run("seed --full-refresh")
    assert project.sql(ROWS) == ["1|Oslo"]


def test_a_projects_own_load_starts_from_an_empty_table(project):
    load = "{% do run_query('insert into ' ~ this ~ \" values (7, 'own')\") %}{{ return('') }}"
    project.write(
        {"macros/load.sql": "{% macro load_csv_rows(model, agate_table) %}" + load + "{% endmacro %}"}
    )
    for command in ("seed", "seed", "seed --full-refresh"):
        project.run(command)
        assert project.sql(ROWS) == ["7|own"]


def test_a_projects_default_materialization_runs_under_its_own_tag(project):
    project.write({
        "macros/seed.sql": """
            {% macro set_query_tag() %}{% do run_query("alter session set query_tag = 'mine'") %}{% endmacro %}
            {% materialization seed, default %}
              {% call statement('main') %}select 'own'{% endcall %}{{ return({'relations': []}) }}
            {% endmaterialization %}"""
    })  # fmt: skip
    project.run("seed")
    assert project.statements[-2:] == ["alter session set query_tag = 'mine'", "select 'own'"]


def test_the_rows_are_inserted_where_the_stage_cannot_be_reached(project, monkeypatch):
    monkeypatch.setattr("airflow_dbtlite.warehouses.snowflake.load._INSERT_ROWS", 2)
    project.traffic.answers["put 'file"] = OSError("No route to https://stage.example/rows?sv=1&sig=SIGNED")
    project.write({"seeds/places.csv": 'id,name\n1,"it\'s ""a"",\n\\b"\n2,\n3,Zürich\n'})
    printed = project.run("seed")
    assert "so the rows are inserted" in printed and "https://stage.example/rows" in printed
    assert "SIGNED" not in printed
    assert project.sql(ROWS) == ['1|it\'s "a",\n\\b', "2|~", "3|Zürich"]
    assert len(changes(project)) == 1
