"""Each fault gives one message with the file, the line and the likely fix."""

import pytest

SOURCE = "sources:\n  - name: raw\n    tables:\n      - name: orders\n"

FAULTS = {
    "missing ref": (
        {"models/customers.sql": "select 1", "models/m.sql": "\n\nselect *\nfrom {{ ref('custmers') }}"},
        ["models/m.sql:4:", "ref('custmers')", "Did you mean 'customers'?"],
    ),
    "missing ref inside a macro": (
        {
            "macros/x.sql": "{% macro x() %}{{ ref('gone') }}{% endmacro %}",
            "models/m.sql": "select 1\nfrom {{ x() }}",
        },
        ["models/m.sql:2:", "ref('gone')"],
    ),
    "disabled ref": (
        {"models/off.sql": "{{ config(enabled=false) }}", "models/m.sql": "select 1\nfrom {{ ref('off') }}"},
        ["models/m.sql:2:", "disabled (models/off.sql)"],
    ),
    "missing source": (
        {"models/s.yml": SOURCE, "models/m.sql": "select * from {{ source('raw', 'order') }}"},
        ["models/m.sql:1:", "Did you mean 'raw.orders'?"],
    ),
    "cycle": (
        {"models/a.sql": "\n{{ ref('b') }}", "models/b.sql": "\n{{ ref('a') }}"},
        [".sql:2:", "cycle", " -> a", " -> b"],
    ),
    "ref to itself": ({"models/a.sql": "{{ ref('a') }}"}, ["models/a.sql:1:", "cycle", "{{ this }}"]),
    "two models of one name": (
        {"models/a/m.sql": "select 1", "models/b/m.sql": "select 2"},
        ["models/b/m.sql:1:", "models/a/m.sql", "Rename one"],
    ),
    "a seed and a model of one name": (
        {"models/m.sql": "select 1", "seeds/m.csv": "a\n1\n"},
        ["seeds/m.csv", "models/m.sql"],
    ),
    "two models of one relation": (
        {"models/a.sql": "{{ config(alias='b') }} select 1", "models/b.sql": "select 2"},
        ["models/b.sql:1:", "models/a.sql", "alias"],
    ),
    "two macros of one name": (
        {"macros/a.sql": "{% macro x() %}{% endmacro %}", "macros/b.sql": "\n{% macro x() %}{% endmacro %}"},
        ["macros/b.sql:2:", "macros/a.sql:1"],
    ),
    "two sources of one name": ({"models/a.yml": SOURCE, "models/b.yml": SOURCE}, ["models/b.yml:4:"]),
    "a model described twice": (
        {"models/m.sql": "select 1", "models/s.yml": "models:\n  - name: m\n  - name: m\n"},
        ["models/s.yml:3:", "models/s.yml:2"],
    ),
    "broken YAML": ({"models/s.yml": "models:\n  - name: a\n   x: [1\n"}, ["models/s.yml:3:", "YAML"]),
    "a tab in YAML": ({"models/s.yml": "models:\n\t- name: a\n"}, ["models/s.yml:2:", "not tabs"]),
    "unquoted Jinja in YAML": (
        {"models/s.yml": "sources:\n  - name: raw\n    schema: {{ var('x') }}\n"},
        ["models/s.yml:3:", "in quotes"],
    ),
    "a section that is no list": ({"models/s.yml": "\nmodels:\n  name: a\n"}, ["models/s.yml:2:", "a list"]),
    "an entry with no name": ({"models/s.yml": "models:\n  - description: x\n"}, ["models/s.yml:2:", "name"]),
    "a name that YAML reads as a switch": (
        {
            "models/m.sql": "select 1",
            "models/s.yml": "models:\n  - name: m\n    columns:\n      - name: no\n",
        },
        ["models/s.yml:4:", "in quotes"],
    ),
    "a test's settings beside its name": (
        {
            "models/m.sql": "select 1",
            "models/s.yml": "models:\n  - name: m\n    tests:\n      - unique:\n        column_name: a\n",
        },
        ["models/s.yml:4:", "indented"],
    ),
    "a .dbtignore with no pattern": ({".dbtignore": "a\n!\n"}, [".dbtignore:2:", "not a pattern"]),
    "a wrong period": (
        {"models/s.yml": SOURCE + "        freshness:\n          warn_after: {count: 1, period: hours}\n"},
        ["models/s.yml:6:", "Did you mean 'hour'?"],
    ),
    "a misspelt limit": (
        {"models/s.yml": SOURCE + "        freshness:\n          error_afer: {count: 1, period: day}\n"},
        ["models/s.yml:6:", "Did you mean 'error_after'?"],
    ),
    "a misspelt section of the project": (
        {"dbt_project.yml": "name: shop\nprofile: shop\nmodles: {+materialized: table}"},
        ["dbt_project.yml:3:", "Did you mean 'models'?"],
    ),
    "a switch that is text": (
        {"models/m.sql": "select 1\n{{ config(enabled='no') }}"},
        ["models/m.sql:2:", "true or false"],
    ),
    "an unquoted config value": (
        {"models/m.sql": "{{ config(enabled=no) }} select 1"},
        ["models/m.sql:1:", "in quotes"],
    ),
    "broken Jinja in a model": ({"models/m.sql": "select 1\n\n{% if x %}"}, ["models/m.sql:3:", "endif"]),
    "broken Jinja in a macro": (
        {"macros/x.sql": "-- first\n{% macro x() %}\n\n{{ 1 + }}\n{% endmacro %}"},
        ["macros/x.sql:4:", "Jinja"],
    ),
    "an open macro": ({"macros/x.sql": "\n{% macro x() %}\n"}, ["macros/x.sql:2:", "{% endmacro %}"]),
    "an error raised by a macro": (
        {
            "macros/x.sql": "{% macro x() %}\n{{ exceptions.raise_compiler_error('Not so.') }}{% endmacro %}",
            "models/m.sql": "select\n\n{{ x() }}",
        },
        ["macros/x.sql:2: Not so.", "reached from models/m.sql:3"],
    ),
    "endless recursion": (
        {"macros/x.sql": "{% macro x() %}{{ x() }}{% endmacro %}", "models/m.sql": "{{ x() }}"},
        ["macros/x.sql:1:", "without end"],
    ),
    "a missing environment variable": (
        {"models/m.sql": "\n{{ env_var('NOT_SET_ANYWHERE') }}"},
        ["models/m.sql:2:", "NOT_SET_ANYWHERE", "default"],
    ),
    "a missing var in YAML": (
        {"models/s.yml": SOURCE + "    schema: \"{{ var('where') }}\"\n"},
        ["models/s.yml:5:", "'where'"],
    ),
    "a missing docs block": (
        {"models/m.sql": "select 1", "models/s.yml": "models:\n- name: m\n  description: \"{{ doc('x') }}\""},
        ["models/s.yml:3:", "doc('x')"],
    ),
    "another encoding": ({"models/m.sql": "select\n'é'".encode("latin-1")}, ["models/m.sql:2:", "UTF-8"]),
    "an unquoted ref": ({"models/m.sql": "\n{{ ref(orders) }}"}, ["models/m.sql:2:", "in quotes"]),
    "an include": ({"models/m.sql": "\n{% include 'x.sql' %}"}, ["models/m.sql:2:", "Use a macro"]),
    "a source whose location cannot be filled in": (
        {"models/s.yml": SOURCE + "        config: {external_location: '{nme}.csv'}\n"},
        ["models/s.yml:4:", "`external_location` cannot be filled in", "nme"],
    ),
    **{
        f"a unit test's misspelt {right}": (
            {"models/m.sql": "select 1", "models/s.yml": f"unit_tests:\n- name: u\n  model: m\n  {text}"},
            ["models/s.yml:4:", f"Did you mean '{right}'?"],
        )
        for right, text in {
            "rows": "expect: {row: [{id: 2}]}",
            "fixture": "given: [{input: this, fixtures: f}]\n  expect: {rows: []}",
            "given": "givn: []\n  expect: {rows: []}",
            "vars": "overrides: {var: {a: 1}}\n  expect: {rows: []}",
        }.items()
    },
    "packages that are not installed": (
        {"packages.yml": "packages:\n  - package: dbt-labs/dbt_utils\n    version: 1.0.0\n"},
        ["packages.yml:1:", "dbtlite deps"],
    ),
}


@pytest.mark.parametrize(("files", "says"), FAULTS.values(), ids=FAULTS)
def test_parse_names_the_fault(duckdb_project, files, says):
    duckdb_project.write(files)
    output = duckdb_project.run("parse", fails=True)
    assert [text for text in says if text not in output] == [], output


RUN_FAULTS = {
    "missing var": ("select\n{{ var('lmit') }}", ["models/m.sql:2:", "'lmit'", "Did you mean 'limit'?"]),
    "unknown macro": ("select\n{{ run_qery('x') }}", ["models/m.sql:2:", "Did you mean 'run_query'?"]),
    "unknown materialization": ("{{ config(materialized='tabel') }} select 1", ["Did you mean 'table'?"]),
    "hidden ref": (
        "select 1\n{% if execute %}from {{ ref('fine') }}{% endif %}",
        ["models/m.sql:2:", "-- depends_on: {{ ref('fine') }}"],
    ),
    "bad SQL": ("\n\nselect nope", ["models/m.sql: ", "nope", "not in the file"]),
    "a semicolon": ("select 1 as x; -- done\n", ["models/m.sql: ", "Remove the semicolon"]),
}


@pytest.mark.parametrize(("sql", "says"), RUN_FAULTS.values(), ids=RUN_FAULTS)
def test_a_fault_in_one_model_stops_only_that_model(duckdb_project, sql, says):
    duckdb_project.configure("vars: {limit: 1}")
    duckdb_project.write({"models/m.sql": sql, "models/fine.sql": "select 1 as x"})
    output = duckdb_project.run("run", fails=True)
    assert [text for text in says if text not in output] == [], output
    assert duckdb_project.statuses() == {"model.shop.m": "error", "model.shop.fine": "success"}


@pytest.mark.parametrize("ending", ["", "{{ return([this]) }}", "{{ return({'relations': ['m']}) }}"])
def test_a_materialization_must_return_its_relations(duckdb_project, ending):
    main = "{% call statement('main') %} select 1 {% endcall %}"
    duckdb_project.write(
        {
            "macros/own.sql": f"\n{{% materialization own, default %}}{main}{ending}{{% endmaterialization %}}",
            "models/m.sql": "{{ config(materialized='own') }} select 1",
        }
    )
    output = duckdb_project.run("run", fails=True)
    assert "macros/own.sql:2:" in output
    assert "return({'relations': [...]})" in output


def test_a_test_of_a_missing_model_is_left_out_with_a_warning(duckdb_project):
    duckdb_project.write(
        {
            "models/orders.sql": "select 1 as id",
            "models/s.yml": "models:\n  - name: order\n    columns: [{name: id, tests: [unique]}]",
        }
    )
    output = duckdb_project.run("build")
    assert "models/s.yml:2:" in output
    assert "Did you mean 'orders'?" in output
    assert duckdb_project.statuses() == {"model.shop.orders": "success"}


def test_a_python_model_fails_by_name_on_postgres_and_keeps_its_place_in_the_graph(project):
    project.write(
        {
            "models/base.sql": "select 1 as x",
            "models/scored.py": "def model(dbt, session):\n    return dbt.ref('base')\n",
            "models/report.sql": "select * from {{ ref('scored') }}",
        }
    )
    assert "this model is in python" in project.run("run -s base+", fails=True)
    assert list(project.statuses().values()) == ["success", "error", "skipped"]


WARNINGS = {
    "a misspelt folder": (
        {
            "dbt_project.yml": "name: shop\nprofile: shop\nmodels:\n  shop:\n    stagin: {+schema: x}",
            "models/staging/m.sql": "select 1",
        },
        ["dbt_project.yml:5:", "models.shop.stagin", "Did you mean 'staging'?"],
    ),
    "a repeated key": (
        {"models/m.sql": "select 1", "models/s.yml": "models:\n  - name: m\n    tests: []\n    tests: []"},
        ["models/s.yml:4:", "`tests` is repeated"],
    ),
    "a repeated key in the project": (
        {"dbt_project.yml": "name: shop\nprofile: shop\nvars: {a: 1}\nvars: {b: 2}"},
        ["dbt_project.yml:4:", "`vars` is repeated"],
    ),
    **{
        f"a misspelt {right}": (
            {"models/m.sql": "select 1", "models/s.yml": text},
            ["models/s.yml:2:", f"Did you mean '{right}'?"],
        )
        for right, text in {
            "models": "\nmodel: [{name: m}]",
            "columns": "models:\n- {name: m, column: []}",
            "tests": "models:\n- {name: m, columns: [{name: id, test: [unique]}]}",
            "identifier": "sources:\n- {name: raw, tables: [{name: t, identifer: u}]}",
            "materialized": "models:\n- {name: m, config: {materialised: table}}",
        }.items()
    },
    "a config outside config": (
        {"models/m.sql": "select 1", "models/s.yml": "models:\n  - name: m\n    materialized: table"},
        ["models/s.yml:3:", "under `config`"],
    ),
    "half a limit": (
        {"models/s.yml": SOURCE + "        freshness:\n          error_after: {count: 5}"},
        ["models/s.yml:6:", "both `count` and `period`"],
    ),
    "a deprecated parent": (
        {
            "models/a.sql": "select 1",
            "models/m.sql": "{{ ref('a') }}",
            "models/s.yml": "models: [{name: a, deprecation_date: 2999-01-31}]",
        },
        ["models/m.sql:1:", "deprecated from 2999-01-31"],
    ),
}


@pytest.mark.parametrize(("files", "says"), WARNINGS.values(), ids=WARNINGS)
def test_a_likely_mistake_warns_from_the_cache_too_and_can_be_an_error(duckdb_project, files, says):
    duckdb_project.write(files)
    for output in (duckdb_project.run("parse"), duckdb_project.run("parse --warn-error", fails=True)):
        assert [text for text in says if text not in output] == [], output


def test_a_kind_of_warning_can_be_singled_out(duckdb_project):
    duckdb_project.write(WARNINGS["a misspelt folder"][0])
    duckdb_project.run("parse --warn-error-options '{error: [UnusedResourceConfigPath]}'", fails=True)
    duckdb_project.run("parse --warn-error-options '{error: [LogTestResult]}'")
    duckdb_project.run("parse --warn-error-options '{error: all, warn: [UnusedResourceConfigPath]}'")


def test_keys_of_the_projects_own_are_no_mistake(duckdb_project):
    duckdb_project.write(
        {
            "models/m.sql": "{{ config(owner='me', partition_by='day') }} select 1",
            "models/s.yml": "version: 2\nmodels: [{name: m, team: a, columns: [{name: id, alias: key}]}]",
        }
    )
    assert "dbt has no" not in duckdb_project.run("parse --warn-error")


def test_vars_without_a_space_after_the_colon(duckdb_project):
    assert "a space after each colon" in duckdb_project.run("parse --vars {day:5}", fails=True)


def test_a_selectors_misspelt_key_is_named_with_its_line(duckdb_project):
    selectors = (
        "selectors:\n- {name: a, definition: m}\n- name: b\n  definition: {method: fqn, value: m, child: 1}"
    )
    duckdb_project.write({"models/m.sql": "select 1", "selectors.yml": selectors})
    output = duckdb_project.run("ls --selector b --warn-error")
    assert "selectors.yml:3:" in output
    assert "Did you mean 'children'?" in output


def test_a_package_with_no_key(duckdb_project):
    duckdb_project.write({"packages.yml": "packages:\n  - dbt-labs/dbt_utils\n"})
    assert "`- package: dbt-labs/dbt_utils`" in duckdb_project.run("deps", fails=True)
