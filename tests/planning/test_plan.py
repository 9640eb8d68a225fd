"""The tasks that a project becomes. None of this needs Airflow."""

import re
import subprocess
import sys

import pytest

from airflow_dbtlite.compiler.load import load_manifest
from airflow_dbtlite.manifest.selection.criteria import Selection
from airflow_dbtlite.manifest.target import TargetProfile
from airflow_dbtlite.planning.load import load_plan
from airflow_dbtlite.planning.options import PlanOptions

TARGET = TargetProfile(type="postgres", name="dev", database="analytics", schema="app")
SOURCES = """
sources:
  - name: raw
    config: {loaded_at_field: loaded_at, freshness: {error_after: {count: 1, period: day}}}
    tables:
      - name: orders
      - name: unused
      - {name: static, config: {freshness: null}}
"""
TESTED = {
    "models/customers.sql": "select 1 as id",
    "models/orders.sql": "select 1 as id",
    "models/of_orders.sql": "select * from {{ ref('orders') }}",
    "models/of_both.sql": "select * from {{ ref('orders') }}, {{ ref('customers') }}",
    "tests/agree.sql": "select * from {{ ref('orders') }} except select * from {{ ref('customers') }}",
    "models/schema.yml": "models: [{name: orders, columns: [{name: id, data_tests: [unique, not_null]}]}]",
}


@pytest.fixture
def plan(duckdb_project):
    def make(files, select=(), exclude=(), **options):
        duckdb_project.write(files)
        manifest = load_manifest(duckdb_project.dir, TARGET)
        return load_plan(manifest, PlanOptions(selection=Selection(select, exclude), **options))

    return make


def edges(plan):
    """Each task's upstream tasks, without run_start and run_end."""
    tasks = {key: task for key, task in plan.tasks.items() if task.kind in ("gate", "nodes")}
    return {key: set(task.upstream) - {"run_start"} for key, task in tasks.items()}


def folders(plan):
    return {key: "/".join(task.folder) for key, task in plan.tasks.items() if task.folder}


def test_a_models_tests_share_a_task_and_a_shared_test_blocks_only_common_descendants(plan):
    made = plan(TESTED)
    assert edges(made) == {
        "model.customers": set(),
        "model.orders": set(),
        "test.orders": {"model.orders"},
        "test.agree": {"model.orders", "model.customers"},
        "model.of_orders": {"model.orders", "test.orders"},
        "model.of_both": {"model.orders", "model.customers", "test.orders", "test.agree"},
    }
    assert len(made.tasks["test.orders"].nodes) == 2
    assert made.tasks["model.orders"].upstream == ("run_start",)
    assert set(made.tasks["run_end"].upstream) == set(made.tasks) - {"run_end"}


@pytest.mark.parametrize(
    ("mode", "tasks"),
    [
        ("each", {"test.agree", "test.unique_orders_id", "test.not_null_orders_id"}),
        ("inline", {"test.agree"}),
        ("none", set()),
    ],
)
def test_the_other_ways_to_place_tests(plan, mode, tasks):
    made = plan(TESTED, tests=mode)
    assert {key for key in made.tasks if key.startswith("test.")} == tasks
    kinds = [key.split(".")[0] for key in made.tasks["model.orders"].nodes]
    assert kinds == (["model", "test", "test"] if mode == "inline" else ["model"])


def test_order_is_kept_through_ephemeral_and_unselected_models(plan):
    files = {
        "models/a.sql": "select 1 as id",
        "models/b.sql": "{{ config(materialized='ephemeral') }} select * from {{ ref('a') }}",
        "models/c.sql": "select * from {{ ref('b') }}",
        "models/d.sql": "select * from {{ ref('c') }}",
        "models/schema.yml": "models: [{name: b, columns: [{name: id, data_tests: [unique]}]}]",
    }
    expected = {"model.a": set(), "test.b": {"model.a"}, "model.d": {"model.a", "test.b"}}
    assert edges(plan(files, exclude=("c",))) == expected
    assert edges(plan(files, exclude=("c",), tests="inline")) == expected


def test_a_source_gets_a_gate_when_it_has_freshness_and_a_selected_descendant(plan):
    files = {
        "models/sources.yml": SOURCES,
        "models/staged.sql": "select * from {{ source('raw', 'orders') }}",
        "models/report.sql": "select * from {{ ref('staged') }}",
        "models/lookup.sql": "select * from {{ source('raw', 'static') }}",
    }
    assert edges(plan(files, exclude=("staged",))) == {
        "freshness.raw.orders": set(),
        "model.report": {"freshness.raw.orders"},
        "model.lookup": set(),
    }
    assert edges(plan(files, select=("lookup",))) == {"model.lookup": set()}
    assert "freshness.raw.orders" not in plan(files, gates=False).tasks
    assert edges(plan(files, block_all=True))["model.lookup"] == {"freshness.raw.orders"}


def test_ids_of_every_kind_of_node(plan):
    made = plan(
        {
            "packages.yml": "packages: [{local: dbt_packages/crm}]",
            "dbt_packages/crm/dbt_project.yml": "name: crm",
            "dbt_packages/crm/models/leads.sql": "select 1 as id",
            "seeds/codes.csv": "id\n1\n",
            "models/orders_v1.sql": "select 1 as id",
            "models/orders_v2.sql": "select 1 as id",
            "tests/alone.sql": "select 1 where false",
            "models/schema.yml": """
models: [{name: orders, versions: [{v: 1}, {v: 2}], columns: [{name: id, data_tests: [unique]}]}]
seeds: [{name: codes, columns: [{name: id, data_tests: [unique]}]}]
sources: [{name: raw, tables: [{name: events, columns: [{name: id, data_tests: [unique]}]}]}]
exposures: [{name: board, type: dashboard, owner: {name: me}, depends_on: ["ref('orders')"]}]
""",
        }
    )
    assert set(edges(made)) == {
        "model.crm.leads",
        "model.orders.v1",
        "model.orders.v2",
        "test.orders.v1",
        "test.orders.v2",
        "seed.codes",
        "test.codes",
        "test.raw.events",
        "test.alone",
        "exposure.board",
    }


def test_a_unit_test_runs_before_its_model(plan):
    files = {
        "models/a.sql": "select 1 as id",
        "models/b.sql": "select * from {{ ref('a') }}",
        "models/schema.yml": """
unit_tests:
  - {name: copies, model: b, given: [{input: "ref('a')", rows: [{id: 2}]}], expect: {rows: [{id: 2}]}}
""",
    }
    assert edges(plan(files)) == {
        "model.a": set(),
        "unit_test.b": {"model.a"},
        "model.b": {"model.a", "unit_test.b"},
    }
    assert "unit_test.b.copies" in plan(files, tests="each").tasks
    assert plan(files, tests="inline").tasks["model.b"].nodes == ("unit_test.shop.b.copies", "model.shop.b")


def test_tests_with_one_name_get_digests_that_other_tests_do_not_change(plan):
    schema = """
models:
  - {name: a, columns: [{name: b_c, data_tests: [unique]}]}
  - {name: a_b, columns: [{name: c, data_tests: [unique%s]}]}
"""
    files = {"models/a.sql": "select 1 as b_c", "models/a_b.sql": "select 1 as c"}
    before = {
        key for key in plan(files | {"models/s.yml": schema % ""}, tests="each").tasks if "unique" in key
    }
    assert len(before) == 2
    assert all(re.fullmatch(r"test\.unique_a_b_c-[0-9a-f]{8}", key) for key in before)
    assert before < set(plan({"models/s.yml": schema % ", not_null"}, tests="each").tasks)


def test_a_models_tests_keep_their_id_when_a_singular_test_has_the_models_name(plan):
    made = plan(TESTED | {"tests/orders.sql": "select 1 where false"})
    assert len(made.tasks["test.orders"].nodes) == 2
    assert [task.nodes for key, task in made.tasks.items() if key.startswith("test.orders-")] == [
        ("test.shop.orders",)
    ]


def test_names_that_airflow_refuses_are_made_to_fit(plan):
    long = "é" * 110
    files = {f"tests/{name}.sql": "select 1" for name in ("a & b", "a + b", f"{long}1", f"{long}2")}
    ids = set(edges(plan(files, prefix="g" * 50 + ".")))
    assert len(ids) == 4
    assert all(re.fullmatch(r"[\w.-]+", key) and len(key.encode()) + 51 <= 247 for key in ids)


def test_folders_become_groups_unless_two_wait_for_each_other(plan):
    files = {
        "models/staging/web/a.sql": "select 1 as id",
        "models/staging/b.sql": "select * from {{ ref('a') }}",
        "models/marts/c.sql": "select * from {{ ref('b') }}",
        "models/s.yml": """
models:
  - {name: b, columns: [{name: id, data_tests: [relationships: {to: "ref('c')", field: id, name: link}]}]}
""",
    }
    grouped = {"model.a": "staging/web", "model.b": "staging"}
    assert folders(plan(files)) == grouped | {"model.c": "marts", "test.link": "marts"}
    tangled = plan({"models/staging/d.sql": "select * from {{ ref('c') }}"})
    assert folders(tangled) == grouped | {"model.c": "marts", "test.link": "marts"}
    assert "model.d" in tangled.tasks


def test_a_warm_plan_needs_neither_networkx_nor_the_nodes_and_never_airflow(plan, duckdb_project):
    plan(TESTED)
    script = f"""
import sys
from pathlib import Path
from airflow_dbtlite.compiler.load import load_manifest
from airflow_dbtlite.manifest.selection.criteria import Selection
from airflow_dbtlite.manifest.target import TargetProfile
from airflow_dbtlite.planning.options import PlanOptions
from airflow_dbtlite.planning.load import load_plan
manifest = load_manifest(Path({str(duckdb_project.dir)!r}), {TARGET!r})
plan = load_plan(manifest, PlanOptions(selection=Selection()))
print(len(plan.tasks), "nodes" in vars(manifest), sorted({{"networkx", "airflow"}} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "8 False []"
