"""Warnings that dbt lacks. Each names its place, and none fails a run."""

import pytest

MODEL = {"models/m.sql": "select 1 as id"}
SOURCE = "sources:\n- name: raw\n  tables: [{name: t}]\n  config:\n    loaded_at_field: at\n"
TESTED = "models:\n- name: m\n  data_tests:\n  - "
NOTES = {
    "a stray end tag": (
        {"macros/a.sql": "\n{% endmacro %}"},
        "macros/a.sql:2: This {% endmacro %} closes no",
    ),
    "an unknown filter": (
        {"macros/a.sql": "{% macro a() %}\n{{ 1 | shout }}{% endmacro %}"},
        "macros/a.sql:2: This is not valid Jinja: No filter named 'shout'",
    ),
    "a definition in a node's file": (
        {"tests/t.sql": "select 1\n{% test t(model) %}{% endtest %}"},
        "tests/t.sql:2: This test block defines nothing here",
    ),
    "a config with no quotes": (
        {"models/m.sql": "{{ config(unique_key=id) }} select 1"},
        "models/m.sql:1: The value of `unique_key` in config() is undefined",
    ),
    "a misspelt limit": (
        {"models/s.yml": SOURCE + "    freshness: {eror_after: {count: 1, period: day}}"},
        "models/s.yml:6: Freshness has no key 'eror_after' here. Did you mean 'error_after'?",
    ),
    "a block's odd name": (
        {"models/d.md": "{% docs a-b %}{% enddocs %}"},
        "models/d.md:1: dbt names this docs block 'a', and dbtlite 'a-b'",
    ),
    "a seed and a model of one name": (
        {"seeds/m.csv": "id\n1", "models/m.sql": "{{ config(alias='other') }} select 1"},
        "ref('m') gives the seed",
    ),
    "a switch that is lost beside config": (
        {"models/s.yml": TESTED + "unique: {column_name: id, enabled: false, config: {tags: a}}"},
        "models/s.yml:4: As in dbt, this `enabled` is lost",
    ),
    "vars.yml without `vars`": ({"vars.yml": "rate: 2"}, "vars.yml:1: No var is read from here"),
    "an OSI document": ({"osi/sales.json": "{}"}, "osi/sales.json: OSI documents are not supported"),
    "a name with a space": ({"models/net sales.sql": "select 1"}, "dbt refuses this: a model's name"),
    "a public ephemeral model": (
        {"models/m.sql": "{{ config(materialized='ephemeral', access='public') }} select 1"},
        "models/m.sql:1: dbt refuses this: an ephemeral model cannot be public",
    ),
    "a hook in both spellings": (
        {"models/m.sql": "{{ config({'pre_hook': 'select 1', 'pre-hook': 'select 2'}) }} select 1"},
        "models/m.sql:1: dbt refuses this: `pre_hook` is given in both spellings",
    ),
    "a word that is no colour": (
        {"models/m.sql": "{{ config(docs={'node_color': 'reddish'}) }} select 1"},
        "models/m.sql:1: dbt refuses this: the `node_color` 'reddish'",
    ),
    "names that differ only in case": (
        {"models/b.sql": "{{ config(alias='M') }} select 2"},
        "differ only in case. Give one another `alias`",
    ),
    "an empty load time": (
        {"models/s.yml": "sources:\n- name: raw\n  tables: [{name: t, loaded_at_field: ''}]"},
        "models/s.yml:3: dbt refuses this: `loaded_at_field` is empty",
    ),
    "a colour that is none": (
        {"models/m.sql": "{{ config(docs={'node_color': '#12'}) }} select 1"},
        "models/m.sql:1: dbt refuses this: the `node_color` '#12'",
    ),
}


@pytest.mark.parametrize(("files", "said"), NOTES.values(), ids=NOTES)
def test_a_note_is_shown_from_the_cache_too_and_is_never_an_error(duckdb_project, files, said):
    duckdb_project.write(MODEL | files)
    for _ in range(2):
        assert said in duckdb_project.run("parse --warn-error")


def test_a_test_with_a_wrong_argument_fails_alone_and_check_names_it(duckdb_project):
    duckdb_project.write(MODEL | {"models/s.yml": TESTED + "unique: {column: id}"})
    duckdb_project.run("run")
    for command in ("check", "test"):
        assert "'test_unique' takes no keyword argument 'column'" in duckdb_project.run(command, fails=True)


SEEDS = {
    "a total": (
        "id,n\n1,5\n2,6\nTotal,11\n",
        "seeds/s.csv:4: Column 'id' is loaded as text, because of 'Total'",
    ),
    "units": ("id,n\n,kg\n1,5\n2,6\n", "seeds/s.csv:2: Column 'n' is loaded as text, because of 'kg'"),
    "n/a": ("id,n\n1,n/a\n2,n/a\n3,6\n", "seeds/s.csv:2: Column 'n' is loaded as text, because of 'n/a'"),
    "a formula's error": ("id,n\n1,5.5\n2,#DIV/0!\n", "seeds/s.csv:3: Column 'n' is loaded as text"),
    "slashes": (
        "id,n\n1,2024/03/04\n",
        "seeds/s.csv:2: Column 'n' is loaded as text: dbt reads no date like",
    ),
    "a late gap": ("id,n\n" + "1,5\n" * 500 + "2,-\n", "seeds/s.csv:502: Column 'n' is loaded as text"),
}


@pytest.mark.parametrize(("text", "said"), SEEDS.values(), ids=SEEDS)
def test_a_seed_column_that_falls_back_to_text_is_named_until_it_is_declared(duckdb_project, text, said):
    duckdb_project.write({"seeds/s.csv": text})
    assert said in duckdb_project.run("seed --warn-error")
    name = said.split("'")[1]
    assert duckdb_project.sql(f"select distinct typeof({name}) from app.s") == ["VARCHAR"]
    duckdb_project.configure(f"seeds: {{+column_types: {{{name}: text}}}}")
    assert "loaded as text" not in duckdb_project.run("seed")


def test_a_column_of_codes_or_words_is_no_mistake(duckdb_project):
    rows = "".join(f"{code},word\n" for code in ("10", "11", "12", "13", "14", "1A", "2B", "3C", "4D"))
    duckdb_project.write({"seeds/s.csv": "code,name\n" + rows})
    assert "WARN " not in duckdb_project.run("seed")


def test_a_line_of_the_env_file_that_sets_nothing_is_named(duckdb_project):
    duckdb_project.write({".env": "REGION=north\nRATE 2\n", "models/m.sql": "{{ env_var('REGION') }}"})
    output = duckdb_project.start("compile --select m").communicate()[0]
    assert ".env:2: This is not NAME=value" in output
    assert "north" in output
