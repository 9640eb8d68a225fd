"""Unit tests run a model's SQL on fixtures."""

import pytest
import yaml

from tests.support.comparison import PROJECTS, run_dbt, twins

RAW = "create schema raw; create table raw.events (id int)"


def test_every_form_of_fixture_and_override(any_project):
    any_project.write(yaml.safe_load((PROJECTS / "unit_tests.yml").read_bytes()))
    any_project.sql(RAW)
    any_project.run("run")
    # The emulator's temporary tables are visible to every session.
    output = any_project.run("test --threads 1" if any_project.type == "snowflake" else "test", fails=True)
    statuses = any_project.statuses()
    assert len(statuses) == 12
    assert statuses == {key: "fail" if ".wrong_" in key else "pass" for key in statuses}
    assert "missing: id=1, total=3" in output.lower()
    assert "unexpected: id=1, total=2" in output.lower()
    assert any_project.sql("select count(*) from app.added") == ["1"]


def test_dbt_gives_the_same_ids_and_verdicts(tmp_path, postgres_server, dbt):
    with twins(tmp_path, "unit_tests", postgres_server) as (theirs, ours):
        for project in (theirs, ours):
            project.sql(RAW)
            project.run("run")
        ours.run("test", fails=not run_dbt(theirs, dbt, "test"))
        assert ours.statuses() == theirs.statuses()


def unit_test(project, given, expect="{rows: [{n: 1}]}"):
    project.write(
        {
            "models/base.sql": "select cast('abc' as varchar(3)) as n",
            "models/m.sql": "select n from {{ ref('base') }}",
            "models/s.yml": f"unit_tests:\n  - name: t\n    model: m\n    given: {given}\n    expect: {expect}",
        }
    )


def test_a_failure_blocks_its_model_and_a_long_value_is_not_cut_to_match(any_project):
    unit_test(any_project, "[{input: ref('base'), rows: [{n: abcd}]}]", "{rows: [{n: abc}]}")
    any_project.run("build", fails=True)
    assert list(any_project.statuses().values()) == ["success", "fail", "skipped"]


@pytest.mark.parametrize(
    ("given", "says"),
    [
        ("[]", "gives no rows for ref('base')"),
        ("[{input: ref('base'), rows: [{m: 1}]}]", "models/s.yml:2: A fixture has the column 'm'"),
        ("[{input: base, rows: []}]", "must be a ref(), a source() or `this`"),
        ("[{input: this, rows: []}]", "Build it first"),
        (
            "[{input: ref('base'), format: csv, fixture: nope}]",
            "models/s.yml:4: There is no tests/fixtures/nope.csv",
        ),
        ("[{input: ref('base'), format: csv, rows: \"n\\n1,2\"}]", "more cells than its header"),
    ],
)
def test_a_wrong_fixture_says_what_to_do(duckdb_project, given, says):
    unit_test(duckdb_project, given)
    assert says in duckdb_project.run("build", fails=True)
