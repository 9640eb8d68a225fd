"""What templates keep in `graph` reaches later tasks."""

pytest_plugins = ["tests.support.airflow"]
HOOKS = """
on-run-start: ["{% do graph.update(seen=[], by_node={}, since=modules.datetime.date(2024, 1, 31)) %}"]
on-run-end:
  - "create or replace table app.audit as select '{{ graph.seen | sort | join(',') if execute }}' as seen,
     '{{ graph.by_node.values() | map(attribute='identifier') | sort | join(',') if execute }}' as built"
"""
NOTED = """
{% if execute %}{% do graph.seen.append(this.name) %}{% do graph.by_node.update({model.unique_id: this}) %}{% endif %}
select '{{ graph.since.year if execute }}' as since"""


def test_the_end_hook_sees_what_parallel_nodes_added(airflow, duckdb_project):
    duckdb_project.configure(HOOKS)
    duckdb_project.write(
        {
            "models/a.sql": NOTED,
            "models/b.sql": NOTED,
            "models/failed.sql": NOTED + " from nowhere",
            "models/c.sql": "-- {{ ref('a') }}\nselect {{ 'a' in graph.get('seen', []) }} as saw_a",
        }
    )
    query = "select * from app.audit, app.b, app.c"
    duckdb_project.run("build", fails=True)
    assert duckdb_project.sql(query) == ["a,b,failed|a,b,failed|2024|t"]

    duckdb_project.duckdb_file.unlink()
    airflow.write(duckdb_project)
    assert airflow.run().tasks("failed") == {"model.failed", "run_end"}
    assert duckdb_project.sql(query) == ["a,b,failed|a,b,failed|2024|t"]


def test_a_project_that_writes_nothing_stores_nothing(airflow, duckdb_project):
    duckdb_project.write(
        {"models/a.sql": "select {{ graph.nodes | length if execute }} as n, '{{ graph.get('mine') }}' as m"}
    )
    airflow.write(duckdb_project)
    assert airflow.run().state == "success"
    assert airflow.metadata("xcom", "task_id", "key = 'graph'") == []


def test_a_count_that_parallel_tasks_would_lose_fails_the_run(airflow, duckdb_project):
    duckdb_project.configure(
        "on-run-start: ['{% do graph.update(n=0) %}']\non-run-end: ['select {{ graph.get(\"n\") }}']"
    )
    counts = "{% do graph.update(n=graph.get('n', 0) + 1) %} select 1 as id"
    duckdb_project.write({"models/a.sql": counts, "models/b.sql": counts})
    airflow.write(duckdb_project)
    run = airflow.run()
    assert run.tasks("failed") == {"run_end"}
    assert 'both set graph["n"]' in run.log


def test_tasks_beside_each_other_share_a_default_and_keep_equal_items(airflow, duckdb_project):
    duckdb_project.configure(
        "on-run-end: ['create table app.total as select {{ graph.rows | sum if execute }}']"
    )
    adds = "{% do graph.setdefault('rows', [1]).append(10) %} select {{ graph.setdefault('days', 30) }} as n"
    duckdb_project.write({"models/a.sql": adds, "models/b.sql": adds})
    duckdb_project.write({"models/c.sql": "-- {{ ref('a') }} {{ ref('b') }}\n" + adds})
    airflow.write(duckdb_project)
    assert airflow.run().state == "success"
    assert duckdb_project.sql("select * from app.total, app.c") == ["31|30"]


def test_a_secret_kept_in_graph_reaches_later_tasks_and_no_xcom(airflow, duckdb_project):
    duckdb_project.configure("on-run-start: [\"{% do graph.update(key='x' ~ 'blue-bell-77') %}\"]")
    duckdb_project.write({"models/a.sql": "select '{{ graph.get('key') }}' as key"})
    airflow.write(duckdb_project)
    assert airflow.run(DBT_ENV_SECRET_KEY="blue-bell-77").state == "success"
    assert duckdb_project.sql("select * from app.a") == ["xblue-bell-77"]
    (value,) = airflow.metadata("xcom", "cast(value as text)", "key = 'graph'")
    assert "DBT_ENV_SECRET_KEY" in value
    assert "blue-bell" not in value
