"""What a DAG run leaves to look at: task pages, published artifacts and OpenLineage events."""

import json
import multiprocessing
import re
from concurrent.futures import ProcessPoolExecutor

import pytest
from markdown_it import MarkdownIt

from tests.support import airflow_pages, airflow_shop, airflow_worker
from tests.support.airflow import AIRFLOW_2, Airflow, settings
from tests.support.airflow_shop import load
from tests.support.report import Report

pytest_plugins = ["tests.support.airflow"]
FILES = {"manifest.json", "run_results.json", "sources.json", "report.html"}


def ask(airflow, question):
    return airflow.worker.submit(question, airflow.dag_id).result()


def test_a_page_has_the_description_as_text_and_the_owner(airflow, duckdb_project):
    description = "1. <img src=x> *Gross* [sales](http://x) & `net` {{ '{{ ds }}' }}"
    models = [
        {"name": "a", "description": description, "config": {"group": "money"}},
        {"name": "b", "description": "word " * 5000, "config": {"meta": {"owner": ["ann", "bo"]}}},
    ]
    models[0]["columns"] = [{"name": "id", "data_tests": ["unique"]}]
    schema = {"groups": [{"name": "money", "owner": {"name": "Finance"}}], "models": models}
    duckdb_project.write({f"models/{name}.sql": "select 1 as id" for name in "abc"})
    duckdb_project.write({"models/schema.yml": json.dumps(schema)})
    airflow.write(duckdb_project, "dag = DbtLiteDag(DAG_ID, default_args={'owner': 'platform'}, **PROJECT)")

    tasks = ask(airflow, airflow_pages.serialized)
    assert MarkdownIt().render(tasks["model.a"]["doc_md"]) == (
        "<p>1. &lt;img src=x&gt; *Gross* [sales](http://x) &amp; `net` {{ ds }}</p>\n<p>Owner: Finance</p>\n"
    )
    owners = [tasks[key]["owner"] for key in ("model.a", "test.a", "model.b", "model.c")]
    assert owners == ["Finance", "Finance", "ann, bo", "platform"]
    assert len(tasks["model.b"]["doc_md"]) < 600
    assert ask(airflow, airflow_pages.serialized) == tasks


def test_a_page_has_the_compiled_sql_after_a_failure_too(airflow, project):
    project.write(
        {
            "models/fine.sql": "select '{{ '{{ ds }}' }} tiger-lily' as text, 1 as id union all select '', 1",
            "models/broken.sql": "select '{{ '{{ nobody.knows }}' }}', {{ 1 + 1 }} from missing",
            "models/schema.yml": "models: [{name: fine, columns: [{name: id, data_tests: [not_null, unique]}]}]",
        }
    )
    retries = "operator_args={'retries': 1, 'retry_delay': timedelta(0)}"
    airflow.write(project, f"dag = DbtLiteDag(DAG_ID, schedule=None, {retries}, **PROJECT)")
    run = airflow.run(DBT_ENV_SECRET_KEY="tiger-lily")

    sql = ask(airflow, airflow_pages.compiled_sql)
    assert sql["model.fine"].startswith("select '{{ ds }} *****' as text")
    assert run.tries["model.broken"] == 2
    assert sql["model.broken"] == "select '{{ nobody.knows }}', 2 from missing"
    assert sql["test.fine"].startswith("-- FAIL test.shop.unique_fine_id")
    assert project.sql(sql["test.fine"].split("-- PASS")[0]) == ["1|2"]
    assert "Got 1 result" in run.log and "See the rows with:" in run.log


def test_each_run_publishes_its_artifacts_and_its_report(airflow, project, tmp_path):
    project.write(airflow_shop.FILES)
    project.write(
        {"models/staging/people.sql": "select '{{ var('key') }}' as key from {{ source('raw', 'people') }}"}
    )
    project.configure("""
on-run-end:
  - "create table seen as select '{{ results | map(attribute='node.resource_type') | unique | sort | join(' ') }}' as built,
     '{% for r in freshness_results %}{{ r.node.name }}={{ r.status }} {% endfor %}' as gates"
""")
    load(project, "orders", 1, hours_ago=50)
    load(project, "people", 1, hours_ago=0)
    airflow.write(
        project,
        f"""
        from {"airflow.utils.log.secrets_masker" if AIRFLOW_2 else "airflow.sdk.log"} import mask_secret
        mask_secret("snap-dragon")
        with DAG(DAG_ID, schedule=None) as dag:
            DbtLiteTaskGroup("shop", artifacts_path="file://store@{tmp_path}/out", vars={{"key": "snap-dragon"}}, **PROJECT)
        """,
    )
    run = airflow.run(AIRFLOW_CONN_STORE="fs://")

    (folder,) = (tmp_path / "out" / airflow.dag_id).glob("manual__*/shop")
    assert {file.name for file in folder.iterdir()} == FILES
    results = json.loads((folder / "run_results.json").read_text())["results"]
    assert {r["unique_id"]: r["status"] for r in results} == run.statuses(task_id="shop.run_end")
    manifest = json.loads((folder / "manifest.json").read_text())
    assert manifest["nodes"]["model.shop.people"]["compiled_code"].startswith("select '***")
    assert not [file.name for file in folder.iterdir() if "snap-dragon" in file.read_text()]
    report = Report(folder / "report.html")
    failure = report.section("error source.raw.orders", "Sources")
    assert "Blocked 4" in failure and "model.report" in failure and "model.people" not in failure
    assert project.sql("select built, trim(gates) from seen") == ["model test|orders=error people=pass"]


def test_secret_vars_reach_no_artifact_through_a_hook_or_the_arguments(airflow, project, tmp_path):
    project.configure("""on-run-end: ["select '{{ var('key') }}'", "select '{{ var('key') }}'::int"]""")
    given = {"key": "{{ var.value.api_key }}", "password": "fox-glove"}
    airflow.write(
        project, f"dag = DbtLiteDag(DAG_ID, artifacts_path='{tmp_path}/out', vars={given}, **PROJECT)"
    )
    run = airflow.run(AIRFLOW_VAR_API_KEY="blue-bell")
    assert list(run.statuses().values()) == ["success", "error"]
    texts = {file.name: file.read_text() for file in tmp_path.glob("out/*/*/*")}
    assert set(texts) == FILES
    texts["xcoms"] = repr(run.xcoms)
    assert [name for name, text in texts.items() if "blue-bell" in text or "fox-glove" in text] == []


def test_a_failure_to_publish_fails_run_end_after_its_hooks(airflow, project, tmp_path):
    project.configure("on-run-end: ['create table hooked as select 1 as n']")
    (tmp_path / "taken").write_text("a file, and no folder")
    airflow.write(project, f"dag = DbtLiteDag(DAG_ID, artifacts_path='{tmp_path}/taken', **PROJECT)")
    run = airflow.run()
    assert (run.state, run.tasks("failed")) == ("failed", {"run_end"})
    assert f"AirflowFailException: Cannot publish the artifacts to {tmp_path}/taken" in run.log
    assert project.sql("select n from hooked") == ["1"]


def test_a_run_that_could_not_start_is_reported_as_failed(airflow, duckdb_project, tmp_path):
    duckdb_project.write({"models/a.sql": "select 1"})
    airflow.write(
        duckdb_project,
        f"""
        from airflow_dbtlite.provider.compat.sdk import ObjectStoragePath
        dag = DbtLiteDag(DAG_ID, artifacts_path=ObjectStoragePath("file://{tmp_path}/out"), **PROJECT)
        """,
    )
    airflow.run(connected=False)
    (page,) = tmp_path.glob("out/*/*/report.html")
    assert re.search("error run_start .* Blocked 1 model.a", Report(page).text)


@pytest.mark.parametrize("path", ["reports", "s3://key:hunter2@bucket", "/data/{{ ds }}"])
def test_a_path_that_cannot_work_is_an_import_error(airflow, duckdb_project, path):
    airflow.write(
        duckdb_project, f"PATH = {path!r}\ndag = DbtLiteDag(DAG_ID, artifacts_path=PATH, **PROJECT)"
    )
    error = airflow.load().error
    assert "CompileError: artifacts_path" in error and "hunter2" not in error


def test_any_run_id_gets_a_folder_of_its_own(airflow):
    ids = [
        "nightly",
        "a:b",
        "a+b",
        "a/b",
        "a-b",
        "..",
        "../..",
        "a?b#c",
        "日本",
        "中国",
        "x" * 250,
        "x" * 249,
    ]
    names = airflow.worker.submit(airflow_pages.folder_names, ids).result()
    assert names[0] == "nightly" and len(set(names)) == len(ids)
    assert all(re.fullmatch(r"[\w-][\w.-]{0,220}", name, re.ASCII) for name in names)


@pytest.fixture
def lineage_airflow(tmp_path):
    """OpenLineage reads its settings once, so it gets an Airflow of its own."""
    (home := tmp_path / "airflow").mkdir()
    transport = {"type": "file", "log_file_path": str(tmp_path / "events.jsonl"), "append": True}
    environment = settings(home) | {
        "AIRFLOW__OPENLINEAGE__DISABLED": "False",
        "AIRFLOW__OPENLINEAGE__TRANSPORT": json.dumps(transport),
        "AIRFLOW__OPENLINEAGE__EXECUTION_TIMEOUT": "240",
    }
    spawn = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, spawn, airflow_worker.start, (environment,)) as worker:
        yield Airflow(home, worker)
        worker.submit(airflow_pages.stop_openlineage).result()


@pytest.mark.slow
def test_openlineage_gets_inputs_outputs_sql_and_test_results(lineage_airflow, project, tmp_path):
    project.write(airflow_shop.FILES)
    project.write(
        {
            "models/staging/between.sql": "{{ config(materialized='ephemeral') }} select id from {{ source('raw', 'orders') }}",
            "models/staging/orders.sql": "select id from {{ ref('between') }}",
        }
    )
    load(project, "orders", 1, hours_ago=0)
    load(project, "orders", 1, hours_ago=0)
    lineage_airflow.write(project, "dag = DbtLiteDag(DAG_ID, select='orders', freshness=None, **PROJECT)")
    lineage_airflow.run()

    events = map(json.loads, (tmp_path / "events.jsonl").read_text().splitlines())
    events = {(event["job"]["name"].partition(".")[2], event["eventType"]): event for event in events}
    namespace, database = f"postgres://127.0.0.1:{project.database.port}", project.database.name
    event = events["model.orders", "COMPLETE"]
    assert [(d["namespace"], d["name"]) for d in event["inputs"]] == [(namespace, f"{database}.raw.orders")]
    assert [(d["namespace"], d["name"]) for d in event["outputs"]] == [(namespace, f"{database}.app.orders")]
    assert f'from "{database}"."raw"."orders"' in event["job"]["facets"]["sql"]["query"]
    (tested,) = events["test.orders", "FAIL"]["inputs"]
    assertions = tested["inputFacets"]["dataQualityAssertions"]["assertions"]
    assert tested["name"] == f"{database}.app.orders"
    assert {(a["assertion"], a["column"], a["success"]) for a in assertions} == {
        ("not_null", "id", True),
        ("unique", "id", False),
    }
