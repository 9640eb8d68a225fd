"""What a failure gives whoever is on call: rows, owners, exposures, one alert, and the other tables' events."""

import json

import pytest

from tests.support import airflow_assets
from tests.support.airflow import AIRFLOW_2
from tests.support.report import Report

pytest_plugins = ["tests.support.airflow"]
FILES = {
    "models/orders.sql": "select 1 as id, 'lost ' || 'parcel' as note union all select null, 'blue-bell'",
    "models/totals.sql": "{{ config(materialized='table') }} select count(*) as n from {{ ref('orders') }}",
    "models/people.sql": "{{ config(materialized='table') }} select 1 as id union all select 2",
    "tests/noted.sql": "select * from {{ ref('orders') }} where note is not null",
    "models/schema.yml": """
models:
  - {name: orders, config: {meta: {owner: Logistics}}, columns: [{name: id, data_tests: [unique]}]}
  - name: people
    columns: [{name: id, data_tests: [unique, {accepted_values: {arguments: {values: [1]}, config: {severity: warn}}}]}]
unit_tests:
  - {name: two, model: people, given: [], expect: {rows: [{id: 1}, {id: 2}]}}
exposures:
  - {name: board, type: dashboard, owner: {name: Sales, email: sales@example.com}, depends_on: ["ref('orders')"]}
  - {name: forecast, type: ml, owner: {name: Finance}, depends_on: ["ref('totals')"]}
""",
}
ALERTING = """
import json

def alert(context):
    with open({file!r}, "a") as file:
        print(json.dumps([context["ti"].task_id, context["dbt_failures"]]), file=file)

dag = DbtLiteDag(DAG_ID, default_args={{"on_failure_callback": alert}}, {arguments}, **PROJECT)
"""


@pytest.fixture
def shop(project):
    project.write(FILES)
    return project


def alerts(airflow, shop, arguments, **options):
    (file := shop.dir.parent / "alerts").write_text("")
    airflow.write(shop, ALERTING.format(file=str(file), arguments=arguments))
    if AIRFLOW_2:
        airflow.worker.submit(airflow_assets.register).result()
    run = airflow.run(**options)
    return run, dict(map(json.loads, file.read_text().splitlines()))


def test_a_failed_test_reaches_the_log_the_report_and_the_callback(airflow, shop, tmp_path):
    run, sent = alerts(airflow, shop, f"artifacts_path='{tmp_path}/out'", DBT_ENV_SECRET_KEY="blue-bell")
    own_log = run.log.partition("PASS test.shop.unique_orders_id")[2].partition("Traceback")[0]
    assert "| 1    | 'lost parcel' |" in own_log and "| null | '*****'       |" in own_log

    (page,) = tmp_path.glob("out/*/*/report.html")
    report = Report(page)
    assert "id note 1 'lost parcel' null '*****'" in report.text
    assert report.section("Read by", "Failures and").split() == [
        *("model.orders", f'"{shop.database.name}"."app"."orders"', "noted", "Logistics"),
        *["board", "(Sales)", "forecast", "(Finance)", "through", "other", "tables"],
    ]

    assert list(sent) == ["test.orders", "run_end"]
    assert sent["test.orders"] == sent["run_end"]
    (failure,) = sent["run_end"]
    assert (failure["unique_id"], failure["tables"], failure["owners"]) == (
        "test.shop.noted",
        ["model.shop.orders"],
        ["Logistics"],
    )
    assert [(e["name"], e["email"], e["is_direct"]) for e in failure["exposures"]] == [
        ("board", "sales@example.com", True),
        ("forecast", None, False),
    ]
    assert "lost parcel" not in repr(sent) + repr(run.xcoms["run_end", "run_results.json"])


def test_the_run_alone_alerts_and_parallel_tests_emit_their_tables_event_despite_a_failure(airflow, shop):
    run, sent = alerts(airflow, shop, "failure_alerts='run', tests='each'")
    assert {task: [f["unique_id"] for f in found] for task, found in sent.items()} == {
        "run_end": ["test.shop.noted"]
    }
    assert "lost parcel" in run.log and "'lost parcel'" not in repr(run.xcoms)

    kind = "dataset" if AIRFLOW_2 else "asset"
    (extra,) = map(json.loads, airflow.metadata(f"{kind}_event", "extra", "true", "source_dag_id"))
    assert extra.pop("data_interval_start") <= extra.pop("data_interval_end")
    assert extra == {"unique_id": "model.shop.people", "status": "warn", "rows_affected": 2}


def test_the_task_alone_alerts_unless_run_end_has_a_failure_of_its_own(airflow, shop):
    shop.write({"models/orders.sql": "{{ config(on_error='continue') }}" + FILES["models/orders.sql"]})
    arguments = "failure_alerts='task', select='orders+'"
    assert list(alerts(airflow, shop, arguments)[1]) == ["test.orders"]
    shop.configure("on-run-end: ['select 1 / 0']")
    sent = alerts(airflow, shop, arguments)[1]
    assert [f["unique_id"] for f in sent["run_end"]] == [
        "test.shop.noted",
        "operation.shop.shop-on-run-end-0",
    ]


def test_the_runs_one_alert_names_what_kept_a_task_from_a_result(airflow, shop):
    (failure,) = alerts(airflow, shop, "failure_alerts='run'", connected=False)[1]["run_end"]
    assert failure["unique_id"] == "run_start" and "Airflow has no connection" in failure["message"]


def test_a_task_that_fails_without_a_result_stands_for_its_node(airflow, shop, tmp_path):
    airflow.write(
        shop,
        """
        with DAG(DAG_ID, schedule=None) as dag:
            own = DbtLiteOperator(task_id="own", node="orders", **PROJECT)
            own.on_failure_callback = lambda context: print("ALERT", *context["dbt_failures"])
        """,
    )
    (line,) = (line for line in airflow.run(connected=False).log.splitlines() if "ALERT {" in line)
    assert all(
        part in line for part in ("model.shop.orders", "Airflow has no connection", "Logistics", "board")
    )


def test_an_operation_gets_rendered_arguments_as_values(airflow, project):
    project.write(
        {
            "macros/note.sql": """{% macro note(text) %}
            {% do run_query("create table noted as select " ~ dbt.string_literal(text ~ " " ~ flags.WHICH ~ var('mark'))) %}
            {% do adapter.commit() %}{% endmacro %}"""
        }
    )
    airflow.write(
        project,
        """
        with DAG(DAG_ID, schedule=None, default_args={"retries": 1}) as dag:
            given = dict(args={"text": "{{ dag_run.conf.text }}"}, vars={"mark": "!"}, **PROJECT)
            DbtLiteRunOperationOperator(task_id="known", macro="note", **given)
            DbtLiteRunOperationOperator(task_id="misspelt", macro="noet", **given)
        """,
    )
    run = airflow.run(conf={"text": "{{ 1 + 1 }}"})
    assert (run.states, run.tries["misspelt"]) == ({"known": "success", "misspelt": "failed"}, 1)
    assert project.sql("select * from noted") == ["{{ 1 + 1 }} run-operation!"]
    assert "There is no macro 'noet'. Did you mean 'note'?" in run.log
