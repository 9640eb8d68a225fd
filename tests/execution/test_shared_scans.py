"""A model's row-wise tests as one query."""

import re

import pytest

FILES = {
    "models/m.sql": "{{ config(materialized='table') }} select 1 as a, 'it''s' as b, 2 as c, cast(null as int) as d"
    " union all select 2, 'x', null, 1",
    "models/m.yml": """
        models:
          - name: m
            columns:
              - {name: a, data_tests: [not_null, {accepted_values: {arguments: {values: [1, 2], quote: false}}}]}
              - {name: b, data_tests: [not_null, {accepted_values: {arguments: {values: ["it's"]}}}]}
              - {name: c, data_tests: [{not_null: {config: {severity: warn}}}, {accepted_values: {arguments: {values: [2], quote: false}}}]}
              - {name: d, data_tests: [{not_null: {config: {where: a = 2}}}]}
              %s""",
}


def run(project, extra="", files=None, flags=""):
    """Return each test's status and count, and how many ran by themselves."""
    project.write(FILES | {"models/m.yml": FILES["models/m.yml"] % extra} | (files or {}))
    output = project.run(f"build --debug {flags}", fails=True)
    results = project.artifact("run_results.json")["results"]
    found = {
        r["unique_id"].split(".")[2]: (r["status"], r["failures"])
        for r in results
        if "test." in r["unique_id"]
    }
    assert all(r["compiled_code"] for r in results)
    return found, len(re.findall("as should_warn", output))


def test_only_the_tests_that_find_a_row_run_by_themselves(any_project):
    shared, alone = run(any_project)
    assert alone == 3
    assert sorted(shared.values()) == [("fail", 1), *[("pass", 0)] * 5, ("warn", 1)]
    assert run(any_project, flags="--store-failures") == (shared, 7)


def test_a_test_that_cannot_run_fails_alone(any_project):
    found, _ = run(any_project, "- {name: missing, data_tests: [not_null]}")
    assert found.pop("not_null_m_missing")[0] == "error"
    assert found == run(any_project)[0]


@pytest.mark.parametrize("name", ["test_not_null", "default__test_not_null"])
def test_an_overridden_test_runs_by_itself(duckdb_project, name):
    macro = f"{{% macro {name}(model, column_name) %}}select 1 from {{{{ model }}}}{{% endmacro %}}"
    found, _ = run(duckdb_project, files={"macros/own.sql": macro})
    assert found["not_null_m_a"] == ("fail", 2)


def test_a_threshold_that_no_rows_meet_is_still_judged(duckdb_project):
    extra = "- {name: a, data_tests: [{not_null: {name: odd, config: {error_if: '= 0'}}}]}"
    assert run(duckdb_project, extra.replace("name: a", "name: A"))[0]["odd"][0] == "fail"


def test_where_an_override_gives_each_test_its_own_rows_none_is_shared(duckdb_project):
    macro = """{% macro get_where_subquery(relation) %}
      {{ return('(select * from %s where %s) own' % (relation, 'a = 1' if model.column_name != 'c' else 'true')) }}
    {% endmacro %}"""
    found, alone = run(
        duckdb_project, "- {name: D, data_tests: [{not_null: {name: z}}]}", {"macros/own.sql": macro}
    )
    assert (found["not_null_m_c"], alone) == (("warn", 1), len(found))


def test_a_value_without_quotes_is_not_taken_for_a_column(project):
    extra = (
        "- {name: A, data_tests: [{accepted_values: {name: odd, arguments: {values: [a], quote: false}}}]}"
    )
    assert run(project, extra)[0]["odd"][0] == "error"
