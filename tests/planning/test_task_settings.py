"""Pool, queue, retries, timeout and priority from `meta`."""

import pytest

pytest_plugins = ["tests.support.airflow"]
TESTED = """
sources:
  - name: raw
    config: {meta: {dbtlite: {pool: gates}}, loaded_at_field: at, freshness: {error_after: {count: 1, period: day}}}
    tables: [{name: t}]
models:
  - name: orders
    columns:
      - name: id
        data_tests:
          - unique: {config: {meta: {dbtlite: {retries: 7, priority_weight: 2, pool: checks}}}}
          - not_null: {config: {meta: {dbtlite: {retries: 4, priority_weight: 3}}}}
"""


@pytest.mark.parametrize(
    ("tests", "task_id", "expected"),
    [
        ("grouped", "model.orders", "heavy big 5 0:01:30 3"),
        ("grouped", "model.plain", "default_pool default 1 None 2"),
        ("grouped", "test.orders", "checks default 7 None 3"),
        ("grouped", "freshness.raw.t", "gates default 1 None 3"),
        ("inline", "model.orders", "heavy big 5 0:01:30 3"),
    ],
)
def test_a_task_takes_the_meta_of_its_nodes(airflow, duckdb_project, tests, task_id, expected):
    duckdb_project.configure(
        "models: {shop: {marts: {+meta: {dbtlite: {pool: heavy, queue: big, retries: '5', execution_timeout: 90}}}}}"
    )
    duckdb_project.write(
        {
            "models/marts/orders.sql": "select 1",
            "models/plain.sql": "select * from {{ source('raw', 't') }}",
            "models/s.yml": TESTED,
        }
    )
    airflow.write(
        duckdb_project,
        f"""
        dag = DbtLiteDag(DAG_ID, schedule=None, tests={tests!r}, operator_args={{"retries": 1}}, **PROJECT)
        t = dag.get_task({task_id!r})
        found = f"{{t.pool}} {{t.queue}} {{t.retries}} {{t.execution_timeout}} {{t.priority_weight}}"
        assert found == {expected!r}, found
        """,
    )
    assert airflow.load().error is None


@pytest.mark.parametrize(
    ("meta", "message"),
    [
        ("{'retires': 1}", "has no setting 'retires'. Did you mean 'retries'?"),
        ("{'retries': -1}", "`dbtlite.retries` is -1. Give a whole number of zero or more."),
        ("{'execution_timeout': '1h'}", "Give a number of seconds above zero."),
        ("'heavy'", "Give a mapping"),
    ],
)
def test_a_wrong_value_is_an_import_error_with_the_file(airflow, duckdb_project, meta, message):
    duckdb_project.write({"models/m.sql": f"{{{{ config(meta={{'dbtlite': {meta} }}) }}}} select 1"})
    airflow.write(duckdb_project)
    error = airflow.load().error
    assert "models/m.sql:1" in error
    assert message in error
