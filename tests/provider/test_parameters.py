"""Trigger-time parameters, and Airflow's templates in vars."""

from datetime import UTC, datetime

import pytest

from tests.support import airflow_shop
from tests.support.airflow_shop import load

pytest_plugins = ["tests.support.airflow"]
DAY = datetime(2025, 3, 4, tzinfo=UTC)
TABLE = "{{ config(materialized='table') }} "


def dag(arguments=""):
    return f"dag = DbtLiteDag(DAG_ID, schedule=None, **PROJECT, {arguments})"


def test_select_builds_its_nodes_in_order_and_reports_only_them(airflow, project):
    project.write(airflow_shop.FILES)
    project.write(
        {
            "models/first.sql": TABLE + "select 1 as id, '{{ selected_resources | length }}' as selected",
            "models/between.sql": "select * from {{ ref('first') }}",
            "models/last.sql": TABLE + "-- {{ ref('between') }}\nselect * from app.first",
        }
    )
    airflow.write(
        project,
        """
        with DAG(DAG_ID, schedule=None, params={"region": "eu"}) as dag:
            gate = FreshnessGate(block_all=True)
            DbtLiteTaskGroup("shop", freshness=gate, **PROJECT)

            @task
            def read(params):
                assert (params["region"], params["full_refresh"]) == ("eu", False)

            dag.get_task("shop.run_end") >> read()
        """,
    )
    run = airflow.run(conf={"select": "first last"})
    assert run.state == "success"
    assert run.statuses(task_id="shop.run_end") == {
        "model.shop.first": "success",
        "model.shop.last": "success",
    }
    assert run.statuses("sources.json", "shop.run_end") == {}
    assert run.tasks("skipped") == {f"shop.{key}" for key in (*airflow_shop.ORDERS_BRANCH, "model.people")}
    assert project.sql("select * from app.last") == ["1|2"]
    assert project.sql("select to_regclass('app.between')") == ["~"]


def test_a_selected_test_runs_without_the_others_of_its_task(airflow, project):
    project.write(airflow_shop.FILES)
    load(project, "orders", 1, hours_ago=0)
    project.sql(
        "create schema app; create table app.orders as values (1), (1); alter table app.orders rename column1 to id"
    )
    airflow.write(project, dag())
    run = airflow.run(conf={"select": ["not_null_orders_id"]})
    assert (run.state, list(run.statuses().values())) == ("success", ["pass"])


def test_a_deselected_task_does_not_skip_what_a_user_wired_after_it(airflow, project):
    project.write({"models/a.sql": "select 1 as id", "models/b.sql": "select 2 as id"})
    airflow.write(project, dag() + "\ndag.get_task('model.a') >> dag.get_task('model.b')")
    assert airflow.run(conf={"select": "b"}).statuses() == {"model.shop.b": "success"}


def test_full_refresh_rebuilds_and_reaches_config(airflow, project):
    config = "materialized='incremental', post_hook='insert into {{ this }} values (9)' if flags.FULL_REFRESH else []"
    project.write({"models/log.sql": f"{{{{ config({config}) }}}} select 1 as id"})
    project.sql("create schema app; create table app.log as select 0 as id")
    airflow.write(project, dag())
    airflow.run()
    assert project.sql("select id from app.log order by id") == ["0", "1"]
    airflow.run(conf={"full_refresh": True})
    assert project.sql("select id from app.log order by id") == ["1", "9"]


def test_each_kind_of_template_is_rendered_once_and_by_its_own_engine(airflow, project):
    names = ("day", "before", "schema", "table", "brought", "given")
    columns = ", ".join(f"$${{{{ var('{name}', '') }}}}$$ as {name}_" for name in names)
    project.write(
        {
            "models/base.sql": "select 1 as id",
            "models/m.sql": TABLE
            + f"select {columns}, "
            + "{{ modules.datetime.date.fromisoformat(var('day')).year }} as year, "
            + "'{{ airflow_run.logical_date.date() if airflow_run else airflow_run }}' as date",
        }
    )
    airflow.write(
        project,
        dag("""params={"note": ""}, vars={
            "day": "{{ ds }}", "before": "{{ macros.ds_add(logical_date | ds, -1) }}", "brought": "{{ params.note }}",
            "schema": "{{ target.schema }}", "table": "{{ ref('base').identifier }}"}"""),
    )
    conf = {"note": "{{ ds }} {{ 6 * 7 }}", "vars": {"given": "{{ ds }} {% broken"}}
    assert airflow.run(logical_date=DAY, conf=conf).state == "success"
    assert project.sql("select * from app.m") == [
        "2025-03-04|2025-03-03|app|base|{{ ds }} {{ 6 * 7 }}|{{ ds }} {% broken|2025|2025-03-04"
    ]
    project.run("run --vars '{day: \"2025-01-01\"}'")
    assert project.sql("select date from app.m") == ["None"]


def test_a_var_that_mixes_both_kinds_is_an_import_error(airflow, duckdb_project):
    airflow.write(duckdb_project, dag("vars={'both': '{{ target.name }}_{{ ds }}'}"))
    assert "The var 'both' reads Airflow's `ds` and also `target`" in airflow.load().error


def test_a_date_var_compiles_once_a_run_and_stores_nothing(airflow, project, tmp_path):
    project.write({f"models/{name}.sql": "select '{{ var('day') }}' as day" for name in "abc"})
    # Only a compilation of the whole project renders an analysis.
    project.write({"analyses/witness.sql": "{{ log('compiled for ' ~ var('day'), info=true) }}"})
    airflow.write(project, dag("vars={'day': '{{ ds }}'}"))
    cache = tmp_path / "cache"
    airflow.load(DBTLITE_CACHE_DIR=str(cache))
    stored = set(cache.glob("*/*"))
    run = airflow.run(logical_date=DAY, DBTLITE_CACHE_DIR=str(cache))
    assert project.sql("select day from app.c") == ["2025-03-04"]
    assert run.log.count("compiled for 2025-03-04") == 1
    # These are stored once for a version of the files, whatever the run.
    added = {file.name.partition("-")[0] for file in set(cache.glob("*/*")) - stored}
    assert added <= {"code", "fingerprints", "version"}


def test_vars_may_change_config_in_sql_and_in_yaml(airflow, project):
    project.write(
        {
            "models/m.sql": "{{ config(materialized=var('kind', 'view')) }} select 1 as id union all select null",
            "models/m.yml": """
models:
  - name: m
    columns: [{name: id, data_tests: [{not_null: {config: {where: "{{ var('rows', 'true') }}"}}}]}]
""",
        }
    )
    airflow.write(project, dag())
    assert airflow.run(conf={"vars": {"kind": "table"}}).tasks("failed") == {"test.m", "run_end"}
    assert project.sql("select relkind from pg_class where relname = 'm'") == ["r"]
    assert airflow.run(conf={"vars": {"rows": "id = 1"}}).state == "success"


@pytest.mark.parametrize(
    ("value", "sql", "explanation"),
    [
        (
            "b",
            "select * from {{ ref(var('x', 'a')) }}",
            "model.shop.m would read model.shop.b instead of model.shop.a",
        ),
        ("new", "{{ config(alias=var('x', 'old')) }} select 1", '"app"."new" instead of'),
        (False, "{{ config(enabled=var('x', true)) }} select 1", "model.shop.m would be disabled"),
        (
            "{{ 6 * 7 }}",
            "{{ config(post_hook='select ' ~ var('x', 1)) }} select 1",
            "`post_hook` would render it",
        ),
    ],
)
def test_a_var_that_cannot_apply_stops_the_run_before_anything_is_built(
    airflow, project, value, sql, explanation
):
    project.write(
        {"models/a.sql": "select {{ var('harmless', 1) }}", "models/b.sql": "select 1", "models/m.sql": sql}
    )
    airflow.write(project, dag())
    run = airflow.run(conf={"vars": {"harmless": 2, "x": value}})
    assert (run.state, run.tasks("success")) == ("failed", set())
    assert "This run cannot set the var x as it does." in run.log
    assert explanation in run.log


def test_a_users_own_param_of_the_same_name_is_kept_and_checked(airflow, project):
    project.write({"models/a.sql": "select 1 as id", "models/b.sql": "select 2 as id"})
    airflow.write(project, dag("params={'select': 'a', 'full_refresh': None}"))
    assert airflow.run().statuses() == {"model.shop.a": "success"}
    run = airflow.run(conf={"full_refresh": "false"})
    assert run.state == "failed"
    assert "`full_refresh` is 'false'" in run.log


def test_select_can_name_a_source_to_check_it_alone(airflow, project):
    project.write(airflow_shop.FILES)
    load(project, "orders", 1, hours_ago=50)
    load(project, "people", 1, hours_ago=0)
    airflow.write(project, dag())
    run = airflow.run(conf={"select": "source:raw.people"})
    assert (run.state, run.tasks("success")) == ("success", {"run_start", "freshness.raw.people", "run_end"})
    assert run.statuses("sources.json") == {"source.shop.raw.people": "pass"}
    assert "matches no node" not in run.log
    assert airflow.run(conf={"select": "source:raw"}).tasks("failed") == {"freshness.raw.orders", "run_end"}


def test_exclude_and_selector_narrow_a_run_and_a_misspelt_key_is_named(airflow, project):
    project.write(airflow_shop.FILES | {"selectors.yml": "selectors: [{name: folk, definition: people}]"})
    load(project, "orders", 1, hours_ago=50)
    load(project, "people", 1, hours_ago=0)
    airflow.write(project, dag("params={'selectors': 1}"))
    for conf in (
        {"exclude": "source:raw.orders+", "ful_refresh": True},
        {"selector": "folk", "selectors": 2},
    ):
        run = airflow.run(conf=conf)
        assert (run.state, run.statuses()) == ("success", {"model.shop.people": "success"})
        assert ("Did you mean 'full_refresh'?" in run.log) == ("ful_refresh" in conf)
        assert "conf has 'selectors'" not in run.log


def test_a_run_can_pass_the_gates_and_says_so(airflow, project):
    project.write(airflow_shop.FILES)
    load(project, "people", 1, hours_ago=50)
    airflow.write(project, dag("select='people'"))
    run = airflow.run(conf={"pass_gates": True})
    assert (run.state, run.statuses("sources.json")) == ("success", {"source.shop.raw.people": "warn"})
    assert run.xcoms["run_end", "run_results.json"]["args"]["pass_gates"] is True


def test_a_window_replaces_the_interval_of_a_microbatch_model(airflow, duckdb_project):
    duckdb_project.sql("create schema app; create table app.m (day timestamptz)")
    config = "incremental_strategy='microbatch', event_time='day', batch_size='day', begin='2024-01-01'"
    select = "select timestamptz '{{ model.batch.event_time_start if model.batch }}' as day"
    duckdb_project.write({"models/m.sql": f"{{{{ config(materialized='incremental', {config}) }}}} {select}"})
    airflow.write(duckdb_project, dag())
    window = {"event_time_start": "2024-03-01", "event_time_end": "2024-03-03"}
    assert airflow.run(conf=window).state == "success"
    days = "select strftime(timezone('UTC', day), '%m-%d') from app.m order by 1"
    assert duckdb_project.sql(days) == ["03-01", "03-02"]
    for wrong, said in (({"event_time_end": None}, "both ends"), ({"full_refresh": True}, "either that or")):
        run = airflow.run(conf=window | wrong)
        assert "run_start" in run.tasks("failed")
        assert said in run.log


def test_exclude_leaves_a_dag_of_gates_its_other_gates(airflow, duckdb_project):
    duckdb_project.write(airflow_shop.FILES)
    airflow_shop.load(duckdb_project, "orders", 1, hours_ago=50)
    airflow.write(duckdb_project, "dag = DbtLiteDag(DAG_ID, select='source:*', **PROJECT)")
    states = airflow.run(conf={"exclude": "source:raw.people"}).states
    assert (states["freshness.raw.orders"], states["freshness.raw.people"]) == ("failed", "skipped")
