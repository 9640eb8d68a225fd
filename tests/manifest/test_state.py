"""`state:`, `result:` and `source_status:`, with our own artifacts and with dbt's."""

import json
import shutil
from pathlib import Path

import pytest
import yaml

FILES = {
    "seeds/codes.csv": "id\n1\n",
    "macros/m.sql": "{% macro inner() %}1{% endmacro %}{% macro outer() %}{{ inner() }}{% endmacro %}",
    "models/a.sql": "select {{ outer() }} as id",
    "models/b.sql": "{{ config(materialized='table' if target.schema == 'app' else 'view') }} select 1 as id",
    "models/c.sql": "select * from {{ ref('b') }}, {{ source('raw', 'orders') }}",
    "models/marts/d.sql": "select 1 as id",
    "models/docs.md": "{% docs key %}The key.{% enddocs %}",
    "functions/twice.sql": "select x * 2",
    "functions/f.yml": "functions: [{name: twice, arguments: [{name: x, data_type: int}], returns: {data_type: int}}]",
    "models/s.yml": """
sources: [{name: raw, schema: "{{ target.schema }}_raw", tables: [{name: orders}]}]
models:
  - name: a
    description: Not kept in the warehouse.
    columns: [{name: id, description: "{{ doc('key') }}", data_tests: [{unique: {config: {severity: warn}}}]}]
  - {name: b, description: Kept., config: {persist_docs: {relation: true}}}
  - {name: d, config: {contract: {enforced: true}}, columns: [{name: id, data_type: int}]}
exposures: [{name: board, type: dashboard, owner: {name: Sales}, depends_on: ["ref('c')"]}]
unit_tests: [{name: one, model: a, given: [], expect: {rows: [{id: 1}]}}]
""",
}
CONFIG = 'models: {shop: {marts: {+schema: "{{ target.name }}", +tags: [x]}}}\n'
# For each edit: the file, the text before and after, the `state:modified.*` that sees it, and what is modified.
EDITS = {
    "a body": ("models/c.sql", "select *", "select 1", "body", ["c"]),
    "a seed's rows": ("seeds/codes.csv", "1", "2", "body", ["codes"]),
    "a function": ("functions/twice.sql", "2", "3", "body", ["twice"]),
    "a macro that a macro calls": ("macros/m.sql", "%}1", "%}2", "macros", ["a"]),
    "a test's config": ("models/s.yml", "warn", "error", "configs", ["unique_a_id"]),
    "a folder's config": (
        "dbt_project.yml",
        "+tags: [x]",
        "+tags: [x], +materialized: table",
        "configs",
        ["d"],
    ),
    "a schema": ("dbt_project.yml", "target.name }}", "target.name }}_x", "relation", ["d"]),
    "a persisted description": ("models/s.yml", "Kept.", "Changed.", "persisted_descriptions", ["b"]),
    "a contract": (
        "models/s.yml",
        "data_type: int}",
        "data_type: int}, {name: e, data_type: int}",
        "contract",
        ["d"],
    ),
    "a source's table": (
        "models/s.yml",
        "{name: orders}",
        "{name: orders, identifier: o}",
        "relation",
        ["orders"],
    ),
    "an exposure": ("models/s.yml", "Sales", "Finance", None, ["board"]),
    "a unit test": ("models/s.yml", "[{id: 1}]", "[{id: 2}]", None, ["one"]),
    "a function's argument": (
        "functions/f.yml",
        "x, data_type: int",
        "x, data_type: bigint",
        None,
        ["twice"],
    ),
    "another description": ("models/s.yml", "Not kept", "Never kept", None, []),
    "a tag": ("dbt_project.yml", "[x]", "[y]", None, []),
    "line ends": ("models/s.yml", "\n", "\r\n", None, []),
}
LS = "ls -q --output name --resource-type all"


@pytest.fixture
def shop(project):
    project.write(FILES)
    project.configure(CONFIG)
    project.run("parse --target-path prod")
    return project


def edit(project, path, before, after):
    text = (project.dir / path).read_text()
    assert before in text
    project.write({path: text.replace(before, after)})


def names(output):
    return sorted(line.rpartition(".")[2] for line in output.split())


def chosen(project, selection, state="prod"):
    return names(project.run(f"{LS} --state {state} -s {selection}"))


def by_dbt(project, dbt, command):
    process = project.start(command, dbt)
    output = process.communicate()[0]
    assert process.returncode == 0, output
    return output


@pytest.mark.parametrize(("path", "before", "after", "method", "expected"), EDITS.values(), ids=EDITS)
def test_an_edit_modifies_its_own_nodes(shop, path, before, after, method, expected):
    edit(shop, path, before, after)
    assert chosen(shop, "state:modified --indirect-selection empty") == expected
    if method:
        assert chosen(shop, f"state:modified.{method} --indirect-selection empty") == expected


def test_another_target_modifies_nothing_and_a_new_model_is_new(shop):
    shop.write_profile(schema="pull_7")
    shop.write({"models/e.sql": "select 1"})
    assert chosen(shop, "state:modified") == chosen(shop, "state:new") == ["e"]
    assert (
        chosen(shop, "state:old")
        == chosen(shop, "state:unmodified")
        == chosen(shop, "fqn:* source:* exposure:* --exclude e")
    )


def test_a_broken_contract_warns_and_in_a_version_stops(shop):
    edit(shop, "models/s.yml", "data_type: int}", "data_type: text}")
    assert "the column id went from int to text" in shop.run("ls -s state:modified --state prod")
    edit(shop, "models/s.yml", "{name: d, ", "{name: d, versions: [{v: 1}], ")
    shop.run("parse --target-path prod")
    edit(shop, "models/s.yml", "{name: id, data_type: text}", "{name: key, data_type: text}")
    assert "the column id was removed" in shop.run("ls -s state:modified --state prod", fails=True)


def test_result_and_source_status_read_the_other_run(project):
    rule = "config: {loaded_at_field: at, freshness: {warn_after: {count: 9, period: day}}}"
    project.write(
        {
            "models/s.yml": f"sources: [{{name: raw, {rule}, tables: [{{name: busy}}, {{name: idle}}]}}]",
            "models/good.sql": "select * from {{ source('raw', 'busy') }}",
            "models/bad.sql": "select nothing from {{ source('raw', 'idle') }}",
            "models/after.sql": "select * from {{ ref('bad') }}",
        }
    )
    project.sql(
        "create schema raw; create table raw.busy as select now() as at; create table raw.idle as table raw.busy"
    )
    project.run("run --target-path prod", fails=True)
    project.run("source freshness --target-path prod")
    assert chosen(project, "result:error result:skipped") == ["after", "bad"]
    assert "source freshness" in project.run("ls --state prod -s source_status:fresher", fails=True)
    project.sql("insert into raw.busy values (now())")
    project.run("source freshness")
    assert chosen(project, "source_status:fresher+") == ["busy", "good"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "There is no manifest.json in prod"),
        ("", "not a whole manifest.json"),
        ('{"metadata": {"dbt_schema_version": "x/manifest/v12.json"}, "nod', "not a whole manifest.json"),
        ('{"metadata": {"dbt_schema_version": "x/manifest/v4.json"}}', "dbt 1.3 or later"),
    ],
)
def test_a_state_that_cannot_be_read_stops_the_command(shop, content, message):
    shutil.rmtree(shop.dir / "prod")
    shop.write({} if content is None else {"prod/manifest.json": content})
    assert message in shop.run("build -s state:modified --state prod", fails=True)
    assert shop.exit_code == 2


def test_a_state_selector_needs_a_state_and_a_known_value(shop):
    assert "--state" in shop.run("ls -s state:modified", fails=True)
    assert "modified.body" in shop.run("ls -s state:modifed --state prod", fails=True)


def test_a_manifest_without_unrendered_configs_is_compared_by_value(shop):
    """Releases that followed dbt 1.11 left them empty."""
    manifest = json.loads((shop.dir / "prod/manifest.json").read_bytes())
    manifest["metadata"]["dbt_version"] = "1.11.0"
    for node in manifest["nodes"].values():
        node["unrendered_config"] = {}
    shop.write({"prod/manifest.json": json.dumps(manifest)})
    assert chosen(shop, "state:modified") == []
    edit(shop, "dbt_project.yml", "+tags: [x]", "+materialized: table")
    assert chosen(shop, "state:modified") == ["d"]


def test_either_engine_s_manifest_serves_the_other(shop, dbt):
    by_dbt(shop, dbt, "parse --target-path theirs")
    modified = "state:modified --indirect-selection empty"
    assert chosen(shop, modified, "theirs") == []
    # dbt compares its built-in macros with ours, so it finds a built-in test modified.
    assert names(by_dbt(shop, dbt, f"{LS} --state prod -s {modified}")) == ["unique_a_id"]

    for path, before, after, *_ in EDITS.values():
        if before != "[x]":
            edit(shop, path, before, after)
    expected = names(by_dbt(shop, dbt, f"{LS} --state theirs -s {modified}"))
    assert expected == sorted({name for *_, found in EDITS.values() for name in found})
    assert chosen(shop, modified, "theirs") == expected
    assert names(by_dbt(shop, dbt, f"{LS} --state prod -s {modified}")) == expected


def test_a_project_with_every_kind_of_node_is_unmodified_against_dbt_s_manifest(project, dbt):
    project.write(yaml.safe_load((Path(__file__).parents[1] / "projects/language.yml").read_bytes()))
    by_dbt(project, dbt, "parse --target-path theirs")
    assert chosen(project, "state:modified", "theirs") == []
    theirs, ours = (
        json.loads((project.dir / "theirs/manifest.json").read_bytes()),
        project.artifact("manifest.json"),
    )
    for field in ("unrendered_config", "doc_blocks"):
        assert {key: node[field] for key, node in ours["nodes"].items()} == {
            key: node[field] for key, node in theirs["nodes"].items()
        }


def test_a_seed_too_large_to_compare_is_named(duckdb_project):
    duckdb_project.write({"seeds/big.csv": "id\n" + "1\n" * 600_000})
    duckdb_project.run("parse --target-path prod")
    assert "'big' is over 1 MiB" in duckdb_project.run("ls -s state:modified --state prod")
