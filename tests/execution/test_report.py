"""The HTML report, and the hook that logs freshness, on the command line."""

import re
import shutil
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from airflow_dbtlite.execution.artifacts.timeline import timeline_of
from airflow_dbtlite.execution.results import Result, Timing
from tests.support import airflow_shop
from tests.support.airflow_shop import load
from tests.support.examples import raw_data
from tests.support.report import Report

EXAMPLES = Path(__file__).parents[2] / "dags/examples"


def test_a_failed_test_shows_its_count_its_query_and_what_it_blocked(duckdb_project):
    project = duckdb_project
    project.write(airflow_shop.FILES)
    for table in ("orders", "orders", "people"):
        load(project, table, 7, hours_ago=0)
    printed = project.run("build", fails=True)

    report = Report(project.dir / "target/report.html")
    assert "1 failed 1 skipped 3 succeeded" in report.text
    failure = report.section("Failures and warnings", "Timeline")
    assert "test.unique_orders_id" in failure and "Got 1 result" in failure
    assert failure.strip().endswith("Blocked 1 model.report")
    assert project.sql(report.section("The query that shows the rows", "Blocked")) == ["7|2"]
    assert project.sql((project.dir / re.search(r"target/compiled/\S+\.sql", printed)[0]).read_text()) == [
        "7|2"
    ]

    project.run("build --store-failures", fails=True)
    report = Report(project.dir / "target/report.html")
    assert project.sql(report.section("See them with:", "unique_field n_records 7 2")) == ["7|2"]


def test_sources_are_shown_against_their_limits(duckdb_project):
    duckdb_project.write(airflow_shop.FILES)
    load(duckdb_project, "orders", 1, hours_ago=50)
    duckdb_project.run("source freshness", fails=True)
    sources = Report(duckdb_project.dir / "target/report.html").section("Sources", "Timeline")
    assert "source.raw.orders 50 hours 1 hour 1 day" in sources
    assert "source.raw.people runtime error" in sources


def test_project_text_stays_text_and_secrets_stay_out(duckdb_project, monkeypatch):
    monkeypatch.setenv("DBT_ENV_SECRET_KEY", "tiger<&>lily")
    markup = '</pre><script src="x.js"></script><img src=x onerror=go()>'
    duckdb_project.write({"models/<b onclick=go()>.sql": f"select cast('tiger<&>lily {markup}' as integer)"})
    duckdb_project.write({"dbt_project.yml": "name: shop\nprofile: shop\nmodels: {+materialized: table}"})
    duckdb_project.run("run", fails=True)

    report = Report(duckdb_project.dir / "target/report.html")
    assert markup in report.text and "<b onclick=go()>" in report.text
    assert not report.tags & {"script", "img", "link", "a"}
    assert not report.attributes & {"src", "href", "onclick", "onerror"}
    assert "tiger" not in report.text


def ran(key, start, end):
    moments = (datetime(2026, 1, 1, tzinfo=UTC) + timedelta(seconds=n) for n in (start, end))
    return Result(unique_id=key, status="success", timing=(Timing("execute", *moments),))


def test_the_critical_path_follows_what_finished_last_and_a_long_pause_is_left_out():
    results = [ran("quick", 0, 1), ran("slow", 0, 9), ran("alone", 0, 11), ran("cleared", 7200, 7204)]
    timeline = timeline_of(results, {"quick": [], "slow": [], "alone": [], "cleared": ["quick", "slow"]})
    assert [span.result.unique_id for span in timeline.critical] == ["slow", "cleared"]
    assert (timeline.seconds, timeline.paused_seconds) == (15, 7189)


def test_the_example_hook_logs_source_freshness_and_nothing_in_a_build(any_project):
    shutil.copytree(EXAMPLES / "shop", any_project.dir, dirs_exist_ok=True)
    any_project.sql(raw_data(hours_late=30))
    any_project.run("source freshness", fails=True)
    any_project.run("build")
    query = "select source, status, cast(round(age_seconds / 3600.0) as integer) from app.freshness_log order by 1"
    assert any_project.sql(query) == ["raw.customers|pass|0", "raw.payments|error|30"]


SAMPLED = {
    "models/people.sql": "select 'name ' || n as name, repeat('x', 500) as long from range(9) as t(n)",
    "models/buyers.sql": "select * from {{ ref('people') }}",
    "tests/nobody.sql": "select * from {{ ref('buyers') }}",
}


@pytest.mark.parametrize(
    ("settings", "rows"),
    [
        ("", 5),
        ("data_tests: {+store_failures: true}", 5),
        ("vars: {dbtlite_sample_rows: 7}", 7),
        ("vars: {dbtlite_sample_rows: \"{{ env_var('ROWS', '0') }}\"}", 0),
        ("vars: {dbtlite_sample_rows: 0}\ndata_tests: {+meta: {dbtlite_sample_rows: 3}}", 0),
        ("models: {shop: {people: {+meta: {dbtlite_sample_rows: 0}}}}", 0),
        ("vars: {dbtlite_sample_rows: false}", 0),
    ],
)
def test_a_failed_test_shows_as_many_rows_as_the_project_allows(duckdb_project, settings, rows):
    duckdb_project.write(SAMPLED)
    duckdb_project.configure(settings)
    printed = duckdb_project.run("build", fails=True)
    report = Report(duckdb_project.dir / "target/report.html").text
    assert [len(re.findall(r"'name \d'", text)) for text in (printed, report)] == [rows, rows]
    assert "x" * 200 not in printed
    assert duckdb_project.statuses()["test.shop.nobody"] == "fail"
    assert not re.search(r"name \d", (duckdb_project.dir / "target/run_results.json").read_text())


def test_a_test_whose_rows_cannot_be_read_keeps_its_outcome(project):
    project.write({"tests/counted.sql": "select 1 / n as never_computed from generate_series(0, 1) n"})
    assert "are not shown: division by zero" in project.run("test", fails=True)
    assert project.statuses() == {"test.shop.counted": "fail"}
