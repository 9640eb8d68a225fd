"""The log file, and dbt's structured events."""

import json

import pytest

FILES = {
    "seeds/codes.csv": "id\n1\n",
    "models/good.sql": "{{ log('hello', info=true) if execute }} select 1 as id",
    "models/bad.sql": "select nothing",
    "models/after.sql": "select * from {{ ref('bad') }}",
    "models/s.yml": "models: [{name: good, columns: [{name: id, data_tests: [unique]}]}]",
}
COMMAND = "build --log-format json --log-level debug"
READ_BY_TOOLS = {
    "NodeStart",
    "NodeFinished",
    "LogModelResult",
    "LogSeedResult",
    "LogTestResult",
    "JinjaLogInfo",
}


def events(output):
    return [json.loads(line) for line in output.splitlines()]


def about_nodes(found):
    kept = (
        "unique_id",
        "node_name",
        "node_path",
        "resource_type",
        "materialized",
        "node_relation",
        "node_checksum",
    )
    return sorted(
        json.dumps(
            [
                info["name"],
                info["code"],
                info["level"],
                sorted(info),
                sorted(node),
                [node[key] for key in kept],
            ],
            sort_keys=True,
        )
        for event in found
        if (info := event["info"])["name"] in READ_BY_TOOLS and (node := event["data"]["node_info"])
    )


def test_each_line_is_an_event_and_each_node_finishes(duckdb_project):
    duckdb_project.write(FILES)
    found = events(duckdb_project.run(COMMAND, fails=True))
    ends = [event["data"]["node_info"] for event in found if event["info"]["name"] == "NodeFinished"]
    assert {node["unique_id"]: node["node_status"] for node in ends} == duckdb_project.statuses()
    invocation = duckdb_project.artifact("run_results.json")["metadata"]["invocation_id"]
    assert {event["info"]["invocation_id"] for event in found} == {invocation}


def test_a_fault_in_the_project_is_an_event_too(duckdb_project):
    duckdb_project.write({"models/m.sql": "{% if"})
    found = events(duckdb_project.run("run --log-format json", fails=True).partition("\nError: ")[0])
    assert [event["info"]["name"] for event in found if event["info"]["level"] == "error"] == [
        "MainEncounteredError"
    ]


def test_the_events_of_nodes_are_dbt_s(project, dbt):
    project.write({path: text for path, text in FILES.items() if "after" not in path})
    theirs = about_nodes(events(project.start(COMMAND, dbt).communicate()[0]))
    assert len(theirs) == 13
    assert about_nodes(events(project.run(COMMAND, fails=True))) == theirs


@pytest.mark.parametrize("form", ["text", "json"])
def test_the_log_file_has_the_statements_and_no_secret(project, monkeypatch, form):
    monkeypatch.setenv("DBT_ENV_SECRET_KEY", 'tiger"lilé')
    project.write_profile(password="snap-dragon")
    project.write({"models/m.sql": "select '{{ var('key') }}' as marker"})
    output = project.run(f"""run --debug --log-format {form} --vars '{{key: tiger"lilé}}'""")
    text = (project.dir / "logs/dbt.log").read_text("utf-8")
    assert "'*****' as marker" in text
    assert "tiger" not in text + output and "snap-dragon" not in text + output


def test_the_log_file_can_be_moved_rotated_or_left_out(duckdb_project):
    duckdb_project.write({"models/m.sql": "select 1", "taken": ""})
    duckdb_project.run("run --log-level-file none")
    duckdb_project.run("run --log-path elsewhere --log-file-max-bytes 500")
    assert (duckdb_project.dir / "elsewhere/dbt.log.1").exists() and not (
        duckdb_project.dir / "logs"
    ).exists()
    assert "There is no log file" in duckdb_project.run("run --log-path taken")


def test_a_var_that_is_named_as_a_secret_is_one(duckdb_project):
    duckdb_project.write(
        {"models/m.sql": "{{ config(materialized='table') }} select '{{ var('DBT_ENV_SECRET_KEY') }}'::int"}
    )
    output = duckdb_project.run(r"""run --debug --vars 'DBT_ENV_SECRET_KEY: "snake\x2droot"'""", fails=True)
    files = [duckdb_project.dir / "logs/dbt.log", *(duckdb_project.dir / "target").glob("*.*")]
    assert "'*****'" in output
    assert "snake" not in output + "".join(file.read_text("utf-8") for file in files)
