"""The manual's examples work as they are printed, and its links lead somewhere."""

import hashlib
import json
import re
from pathlib import Path

import pytest
import yaml

import airflow_dbtlite
from tests.support import airflow_worker
from tests.support.examples import EXAMPLES, deployed, raw_data

pytest_plugins = ["tests.support.airflow"]
ROOT = Path(__file__).parents[1]
FILES = (ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md")))
PAGES = {page.name: page for page in FILES}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGES[page].read_text(), re.M | re.S)


def block(page, language, holding=""):
    (found,) = (text for text in blocks(page, language) if holding in text)
    return found


def anchors(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def test_every_link_leads_somewhere_and_the_readme_lists_every_page():
    broken = []
    for page in FILES:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []
    readme = PAGES["README.md"].read_text()
    assert [page.name for page in FILES if f"({page.relative_to(ROOT)})" not in readme] == ["README.md"]


def test_no_two_pages_share_a_name():
    """The tests below find a page by its name, and would miss the examples of the other."""
    assert len(PAGES) == len(FILES)


def test_the_reference_lists_just_what_the_package_exports():
    section = PAGES["airflow.md"].read_text().partition("## What is public")[2].partition("\n## ")[0]
    assert sorted(re.findall(r"^\| \[?`(\w+)", section, re.M)) == sorted(airflow_dbtlite.__all__)


# What the examples leave to the reader. Their project becomes the shop of dags/examples.
AROUND = """
from datetime import datetime
from functools import partial
from airflow_dbtlite import DbtLiteDag as Dag
from airflow_dbtlite.provider.compat.sdk import BaseNotifier, BaseOperator

target, refresh = PROJECT["target"], print
load, export, notify = (BaseOperator(task_id=name) for name in ("load", "export", "notify"))

class SlackNotifier(BaseNotifier):
    def __init__(self, channel, text):
        super().__init__()

def DbtLiteDag(*args, **kwargs):
    return Dag("shop", **PROJECT, **kwargs) if args == (...,) else Dag(*args, **kwargs)

{example}
dag = DAG(DAG_ID, schedule=None)
"""
PYTHON = {f"{page}-{n}": text for page in PAGES for n, text in enumerate(blocks(page, "python"))}


@pytest.mark.parametrize("example", PYTHON.values(), ids=PYTHON)
def test_a_python_example_imports(airflow, duckdb_project, example):
    shop = EXAMPLES / "shop"
    duckdb_project.write(
        {file.relative_to(shop): file.read_bytes() for file in shop.rglob("*") if file.is_file()}
    )
    exposures = (shop / "models/marts/exposures.yml").read_text().replace("false", "true")
    duckdb_project.write({"models/orders.sql": "select 1 as id", "models/marts/exposures.yml": exposures})
    example = re.sub(r'project_dir="[^"]*"', f"project_dir={str(duckdb_project.dir)!r}", example)
    example = example.replace('    "dbt",', f"    {str(duckdb_project.dir.parent)!r},")
    airflow.write(duckdb_project, AROUND.format(example=example))
    assert airflow.load().error is None


def test_the_tutorials_dag_runs_to_green(airflow, duckdb_project):
    warehouse = {"conn_type": "duckdb", "host": str(duckdb_project.duckdb_file)}
    environment = {"AIRFLOW_CONN_SHOP_WAREHOUSE": json.dumps(warehouse)}
    duckdb_project.sql(raw_data(hours_late=0))
    airflow.file.unlink(missing_ok=True)
    with deployed(airflow.file.parent) as folder:
        (folder / "shop_dag.py").write_text(block("tutorial.md", "python"))
        run = airflow.worker.submit(airflow_worker.run, "shop_daily", environment).result()

    assert run.state == "success", run.log
    first_cells = re.findall(r"^\| (`.*?) \|", PAGES["tutorial.md"].read_text(), re.M)
    described = set(re.findall(r"`(.*?)`", " ".join(first_cells)))
    assert {"run_start", "run_end"} < described <= run.tasks("success")
    assert duckdb_project.sql("select count(*) from app.revenue_by_country") == ["3"]


def test_the_examples_of_project_files_build_together(project, monkeypatch):
    profile = (
        block("command-line.md", "yaml", "outputs:")
        .replace("localhost", "127.0.0.1")
        .replace("user: shop", "user: postgres")
    )
    monkeypatch.setenv("DBT_ENV_SECRET_PASSWORD", "unused")
    project.configure(
        "".join(block(page, "yaml") for page in ("seeds.md", "incremental.md", "airflow.md", "observing.md"))
    )
    project.write(
        {
            "profiles.yml": profile.replace("5432", str(project.database.port)).replace(
                "analytics", project.database.name
            ),
            "selectors.yml": block("command-line.md", "yaml", "selectors:"),
            "models/sources.yml": block("freshness.md", "yaml")
            + "  - {name: shop, schema: raw, tables: [{name: customers}]}",
            "models/unit.yml": block("tests.md", "yaml"),
            "models/marts/batched.sql": block("incremental.md", "sql"),
            "models/marts/dated.sql": block("airflow.md", "sql"),
            "snapshots/customers.yml": block("snapshots.md", "yaml"),
            "macros/hash.sql": block("compiling.md", "sql"),
            "macros/create.sql": block("materializations.md", "sql"),
            "macros/loose.sql": block("snapshots.md", "sql"),
            "macros/log.sql": (EXAMPLES / "shop/macros/log_freshness.sql").read_text(),
            "seeds/places.csv": "zip|Town\n00501|Holtsville\n",
            "models/orders.sql": "{{ config(materialized='table') }} select 1 as id, 8 as amount, {{ hash(1) }} as h",
            "models/priced.sql": "select id, (amount * {{ var('discount', 1) }})::int as total from {{ ref('orders') }}",
            "models/stg_orders.sql": "{{ config(event_time='placed_at') }} select 1 as id, date '2024-01-02' as placed_at",
            "models/events.sql": "select now() as at",
            "snapshots/loose.sql": "{% snapshot loose %}{{ config(strategy='loose', unique_key='id') }}"
            "select id, name from raw.customers{% endsnapshot %}",
        }
    )
    project.sql("""
        create schema raw;
        create table raw.payments as select now() as loaded_at;
        create table raw.customers as select 1 as id, 'Ann' as name, now()::timestamp as changed_at
    """)
    project.run("source freshness --select source:raw")
    assert project.statuses("sources.json") == {"source.shop.raw.payments": "pass"}
    project.run("build --select * --event-time-start 2024-01-01 --event-time-end 2024-01-04")
    assert project.statuses()["unit_test.shop.priced.discount_is_applied"] == "pass"
    project.sql("update raw.customers set name = 'ANN', changed_at = changed_at + interval '1 day'")
    project.run("snapshot --select *")

    counts = ", ".join(
        f"(select count(*) from app.{name})" for name in ("batched", "dated", "customers_history", "loose")
    )
    assert project.sql(f"select {counts}") == ["1|1|2|1"]
    assert project.sql("select zip, town from app.places") == ["00501|Holtsville"]
    assert project.sql("select h from app.orders") == [hashlib.sha256(b"1").hexdigest()]
    assert project.sql("select reloptions::text from pg_class where relname = 'orders'") == [
        "{fillfactor=80}"
    ]
    nightly = project.run("ls --quiet --output name --resource-type model")
    assert set(nightly.split()) == {"batched", "dated", "events", "stg_orders"}


def test_the_pull_request_job_builds_what_changed(project, monkeypatch):
    job = yaml.safe_load(block("pull-requests.md", "yaml"))["jobs"]["build"]
    project.write(
        {
            "functions/taxed.sql": block("functions.md", "sql"),
            "functions/taxed.yml": block("functions.md", "yaml"),
            "models/orders.sql": "select 10 as amount",
            "models/gross.sql": "select 0 as gross",
        }
    )
    project.run("build --target-path prod")
    project.write(
        {"models/gross.sql": "select {{ function('taxed') }}(amount)::int from {{ ref('orders') }}"}
    )
    target = project.output | {"schema": "{{ env_var('CI_SCHEMA') }}"}
    project.write({"profiles.yml": json.dumps({"shop": {"outputs": {"ci": target}}})})
    for name, value in (job["env"] | {"CI_SCHEMA": "pull_7", "DBT_STATE": "prod"}).items():
        monkeypatch.setenv(name, value)
    for step in job["steps"][2:]:
        project.run(step["run"].removeprefix("dbtlite "))
    assert list(project.statuses()) == ["model.shop.gross"]
    assert project.sql("select * from pull_7.gross") == ["12"]


def test_the_python_model_adds_what_is_new(duckdb_project):
    duckdb_project.write(
        {"models/m.py": block("python-models.md", "py"), "models/orders.sql": "select {{ var('id') }} as id"}
    )
    for number in (2, 3, 1):
        duckdb_project.run(f"run --vars 'id: {number}'")
    assert duckdb_project.sql("select * from app.m order by 1") == ["2", "3"]
