"""What needs a real scheduler. The tests share one, since starting it costs more than any of them."""

import json
import os
import shutil
import signal
from datetime import UTC, datetime

import pytest

from tests.support import airflow_deployment, airflow_shop
from tests.support.airflow import AIRFLOW_2, connection, dag_file
from tests.support.airflow_deployment import EDITED, HeldRun
from tests.support.airflow_scheduler import Scheduler
from tests.support.airflow_shop import ORDERS_BRANCH, load
from tests.support.examples import deployed, raw_data
from tests.support.project import Project

pytestmark = pytest.mark.cluster
FILES = airflow_shop.FILES | {
    "models/late.yml": """
sources:
  - name: late
    schema: raw
    config: {loaded_at_field: loaded_at, freshness: {error_after: {count: 1, period: day}}}
    tables: [{name: parcels}]
""",
    "models/parcels.sql": "select id from {{ source('late', 'parcels') }}",
    "models/first.sql": "{{ config(materialized='table') }} select 1 as id",
    "models/last.sql": "-- {{ ref('between') }}\nselect * from app.first",
    "models/between.sql": "select * from {{ ref('first') }}",
    "models/checked.sql": "select 1 as id",
    "models/appended.sql": "{{ config(materialized='incremental') }} select 1 as id",
    "models/blocker.sql": "{{ config(materialized='table') }} -- {{ ref('appended') }}\nselect 1 / n as id from raw.divisor",
    "models/pooled.sql": "{{ config(materialized='incremental', meta={'dbtlite': {'pool': 'default_pool'}}) }}"
    " select * from {{ ref('appended') }}",
    "models/unrelated.sql": "{{ config(materialized='table') }} select 1 / 0 as id",
    # Each waits for the other, so that their tasks end together.
    **{f"tests/{name}.sql": "select * from {{ ref('checked') }} where not meet()" for name in ("one", "two")},
    "models/slow.sql": "{{ config(materialized='table') }} select seconds from raw.pause, pg_sleep(seconds)",
    "models/events.sql": "{{ config(materialized='ephemeral', event_time='at') }} select * from raw.events",
    "models/resumed.sql": """
{{ config(materialized='incremental', incremental_strategy='microbatch', unique_key='id',
          event_time='at', batch_size='day', begin='2025-01-01', lookback=2) }}
{% set day = model.batch.id if model.batch %}
select {{ day }} as id, now() as at, nextval('raw.batches') as attempt,
  1 / (select count(*) from raw.complete where day = '{{ day }}') as n""",
    "models/yearly.sql": """
{{ config(materialized='incremental', incremental_strategy='microbatch', unique_key='id',
          event_time='at', batch_size='year', begin='2023-01-01', lookback=0) }}
select {{ model.batch.id if model.batch }} as id, now() as at""",
    "models/daily.sql": """
{{ config(materialized='incremental', incremental_strategy='microbatch', unique_key='id',
          event_time='at', batch_size='day', begin='2025-01-01', lookback=0) }}
select id, at, '{{ var("day", "") }}' as day from {{ ref('events') }} where '{{ var("key", "") }}' is not null""",
}
DAGS = """
from datetime import UTC, datetime
from airflow_dbtlite.provider.compat.sdk import Asset
from airflow.timetables.interval import CronDataIntervalTimetable

gate = FreshnessGate(deferrable=True, timeout=600, poke_interval=1)
deferred = DbtLiteDag("deferred", schedule=None, select="parcels", freshness=gate, **PROJECT)
with DAG("impatient", schedule=None, default_args={"retries": 1}) as impatient:
    shared = dict(source="raw.people", deferrable=True, poke_interval=1, **PROJECT)
    SourceFreshnessSensor(task_id="brief", timeout=10, **shared)
    SourceFreshnessSensor(task_id="unanswered", timeout=600, **shared)
killed = DbtLiteDag("killed", schedule=None, select="slow", **PROJECT)
selected = DbtLiteDag("selected", schedule=None, select="+report +people +last", **PROJECT)
for name in ("first", "between", "people"):
    selected.get_task(f"model.{name}").outlets.append(Asset(f"built_{name}"))
resumed = DbtLiteDag("resumed", schedule="@once", start_date=datetime(2025, 1, 3, tzinfo=UTC), select="resumed",
    is_paused_upon_creation=True, **PROJECT)
yearly = DbtLiteDag("yearly", schedule="@once", start_date=datetime(2024, 6, 1, tzinfo=UTC), select="yearly",
    is_paused_upon_creation=True, params={"full_refresh": True}, **PROJECT)
parallel = DbtLiteDag("parallel", schedule=None, select="checked unrelated", tests="each", **PROJECT)
packed = DbtLiteDag("packed", schedule=None, select="appended+", pack=True, **PROJECT)
reusing = DbtLiteDag("reusing", schedule=None, select="first between", reuse=True, **PROJECT)
with DAG("shell", schedule=None) as shell:
    import sys
    command = f"{sys.executable} -m airflow_dbtlite run -s first --project-dir {PROJECT['project_dir']} --conn-id "
    for name in ("warehouse", "stored"):
        task.bash(task_id=name)(lambda line: line)(command + name)
backfilled = DbtLiteDag(
    "backfilled",
    schedule=CronDataIntervalTimetable("@daily", "UTC"),
    start_date=datetime(2025, 1, 1, tzinfo=UTC),
    end_date=datetime(2025, 1, 9, tzinfo=UTC),
    select="daily",
    vars={"day": "{{ ds }}", "key": "{{ var.value.api_key }}"},
    **PROJECT,
)
"""
AUDITED_DAG = """
import os
from datetime import UTC, datetime

dag = DbtLiteDag(
    DAG_ID,
    schedule="@once",
    start_date=datetime(2025, 1, 1, tzinfo=UTC),
    is_paused_upon_creation=True,
    artifacts_path=f"{os.environ['AIRFLOW_HOME']}/published",
    project_dir=PROJECT["project_dir"],
    target=Target(type="postgres", conn_id="audited", schema="app"),
)
"""
HOOKS = """
on-run-start: ["create table audit (id serial, succeeded int, run text)"]
on-run-end:
  - "insert into audit (succeeded, run) values (
     {{ results | selectattr('status', 'in', ['success', 'pass']) | list | length }},
     '{{ invocation_id }} {{ run_started_at }}')"
"""
EVENTS = "dataset_event" if AIRFLOW_2 else "asset_event"
JOBS = [f"shop_job_{name}" for name in ("freshness", "staging", "marts", "exposures")]


@pytest.fixture(scope="module")
def shop(postgres_server, tmp_path_factory):
    with postgres_server.fresh() as database:
        project = Project(tmp_path_factory.mktemp("operations") / "shop", database)
        project.write(FILES)
        project.sql("""
            create schema raw;
            create table raw.events as select n as id, timestamptz '2024-12-31 12:00Z' + n * interval '24 hours' as at from generate_series(1, 6) n
        """)
        yield project


@pytest.fixture(scope="module")
def audited(postgres_server, tmp_path_factory):
    with postgres_server.fresh() as database:
        project = Project(tmp_path_factory.mktemp("audited") / "shop", database)
        project.configure(HOOKS)
        project.write(airflow_shop.FILES)
        yield project


@pytest.fixture(scope="module")
def changing(postgres_server, tmp_path_factory):
    with postgres_server.fresh() as database:
        yield Project(tmp_path_factory.mktemp("changing") / "shop", database)


@pytest.fixture(scope="module")
def warehouse(postgres_server):
    """The database of the examples."""
    with postgres_server.fresh() as database:
        yield database


@pytest.fixture(scope="module")
def airflow(shop, audited, changing, warehouse, postgres_server, tmp_path_factory):
    home = tmp_path_factory.mktemp("airflow")
    (home / "dags").mkdir()
    (home / "dags/shop.py").write_text(dag_file(shop, "unused", DAGS))
    (home / "dags/audited.py").write_text(dag_file(audited, "shop", AUDITED_DAG))
    airflow_deployment.install(changing, home)
    settings = connection(shop) | {
        "AIRFLOW_CONN_DEPLOYED": changing.database.url,
        "AIRFLOW_CONN_AUDITED": audited.database.url,
        "AIRFLOW_CONN_SHOP_WAREHOUSE": warehouse.url,
        "SHOP_WAREHOUSE_TYPE": "postgres",
        "AIRFLOW_VAR_API_KEY": "blue-bell",
        "AIRFLOW__SCHEDULER__TRIGGER_TIMEOUT_CHECK_INTERVAL": "1",
    }
    with (
        deployed(home / "dags", "shop_jobs_dag.py", "domains_dag.py"),
        postgres_server.fresh() as metadata,
        Scheduler(home, metadata, settings).running(triggerer=True) as scheduler,
    ):
        scheduler.wait_until(
            lambda: metadata.sql("select count(distinct dag_id) from serialized_dag") == ["19"]
        )
        yield scheduler


def test_clearing_the_failed_tasks_finishes_a_run_that_a_stale_source_blocked(airflow, audited):
    load(audited, "orders", 1, hours_ago=50)
    load(audited, "people", 1, hours_ago=0)
    unaffected = {"run_start", "freshness.raw.people", "model.people"}

    airflow.airflow("dags", "unpause", "shop")
    assert airflow.finished_run("shop") == "failed"
    assert airflow.tasks("shop") == {
        **dict.fromkeys(unaffected, "success"),
        **dict.fromkeys(ORDERS_BRANCH, "upstream_failed"),
        **dict.fromkeys(["freshness.raw.orders", "run_end"], "failed"),
    }
    assert "1 day" in airflow.log_of("shop", "freshness.raw.orders")
    before = airflow.tasks("shop", "start_date")
    (folder,) = airflow.home.glob("published/shop/*")
    assert "Blocked 4" in (folder / "report.html").read_text()

    load(audited, "orders", 2, hours_ago=0)
    airflow.airflow("tasks", "clear", "shop", "--only-failed", "--yes")
    assert airflow.finished_run("shop") == "success"
    assert set(airflow.tasks("shop").values()) == {"success"}
    assert {
        key for key, start in airflow.tasks("shop", "start_date").items() if start == before[key]
    } == unaffected
    assert "select count(*) as n from" in airflow.log_of("shop", "model.report")
    assert "SELECT 1 in" in airflow.log_of("shop", "model.report")

    assert list(airflow.home.glob("published/shop/*")) == [folder]
    assert "Blocked" not in (folder / "report.html").read_text()
    assert "Blocked 4" in (folder / "report-1.html").read_text()
    for name, count in (("run_results.json", 7), ("sources.json", 2)):
        statuses = [result["status"] for result in json.loads((folder / name).read_text())["results"]]
        assert len(statuses) == count and set(statuses) <= {"success", "pass"}
    assert audited.sql("select n from app.report") == ["2"]
    assert audited.sql("select succeeded from audit order by id") == ["1", "5"]
    assert audited.sql("select count(distinct run) from audit") == ["1"]


def wait_until_deferred(airflow, dag_id, task_id):
    """Airflow fails a task that is queued again before the scheduler has heard that its process ended."""
    airflow.wait_until(lambda: airflow.tasks(dag_id).get(task_id) == "deferred")
    ended = f"state success for task instance TaskInstanceKey(dag_id='{dag_id}', task_id='{task_id}'"
    airflow.wait_until(lambda: ended in (airflow.home / "scheduler.log").read_text())


def test_a_deferred_gate_opens_when_data_arrives(airflow, shop):
    load(shop, "parcels", 1, hours_ago=50)
    airflow.airflow("dags", "trigger", "deferred")
    wait_until_deferred(airflow, "deferred", "freshness.late.parcels")
    load(shop, "parcels", 2, hours_ago=0)
    assert airflow.finished_run("deferred") == "success"
    assert shop.sql("select count(*) from app.parcels") == ["2"]
    assert "The source has been loaded." in airflow.log_of("deferred", "freshness.late.parcels")


def test_a_deferred_gate_times_out_without_retries(airflow, shop):
    load(shop, "people", 1, hours_ago=50)
    airflow.airflow("dags", "trigger", "impatient")
    wait_until_deferred(airflow, "impatient", "unanswered")
    # Airflow's own limit passes, as it would with no triggerer.
    airflow.metadata.sql("update task_instance set trigger_timeout = now() where task_id = 'unanswered'")
    assert airflow.finished_run("impatient") == "failed"
    assert airflow.tasks("impatient", "try_number") == {"brief": "1", "unanswered": "1"}
    assert "Waited 0:00:10" in airflow.log_of("impatient", "brief")
    assert "trigger gave no answer" in airflow.log_of("impatient", "unanswered")


def test_a_run_builds_what_it_selects_unless_a_stale_source_blocks_it(airflow, shop):
    load(shop, "orders", 1, hours_ago=50)
    load(shop, "people", 1, hours_ago=50)
    airflow.airflow("dags", "trigger", "selected", "--conf", json.dumps({"select": "first last report"}))
    assert airflow.finished_run("selected") == "failed"
    assert airflow.tasks("selected") == {
        **dict.fromkeys(["run_start", "model.first", "model.between", "model.last"], "success"),
        **dict.fromkeys(["freshness.raw.people", "model.people"], "skipped"),
        **dict.fromkeys(ORDERS_BRANCH, "upstream_failed"),
        **dict.fromkeys(["freshness.raw.orders", "run_end"], "failed"),
    }
    assert shop.sql("select id, to_regclass('app.between') from app.last") == ["1|~"]
    announced = airflow.metadata.sql(
        f"select distinct source_task_id from {EVENTS} where source_dag_id = 'selected'"
    )
    assert sorted(announced) == ["model.first", "model.last"]


def test_of_two_tests_that_end_together_one_emits_the_event_though_the_run_is_red(airflow, shop):
    shop.sql("""create sequence arrivals; create function meet() returns bool language plpgsql as 'begin
        perform nextval(''arrivals'');
        while (select last_value from arrivals) < 2 loop perform pg_sleep(0.01); end loop;
        return true; end'""")
    airflow.airflow("dags", "trigger", "parallel")
    assert airflow.finished_run("parallel") == "failed"
    events = f"select source_task_id from {EVENTS} where source_dag_id = 'parallel'"
    assert airflow.metadata.sql(events) in (["test.one"], ["test.two"])


def test_a_cleared_pack_applies_no_append_twice_and_repeats_no_event(airflow, shop):
    shop.sql("create table raw.divisor as select 0 as n")
    events = f"select count(*) from {EVENTS} where source_dag_id = 'packed'"
    airflow.airflow("dags", "trigger", "packed")
    assert airflow.finished_run("packed") == "failed"
    assert (airflow.tasks("packed")["model.pooled"], airflow.metadata.sql(events)) == ("success", ["2"])

    shop.sql("update raw.divisor set n = 1")
    airflow.airflow("tasks", "clear", "packed", "--task-regex", "pack", "--downstream", "--yes")
    assert airflow.finished_run("packed") == "success"
    assert shop.sql("select count(*) from app.appended, app.pooled, app.blocker") == ["1"]
    assert airflow.metadata.sql(events) == ["3"]
    notes = "select count(*) from app.dbtlite_build_record where node_key = 'model.shop.appended'"
    airflow.wait_until(lambda: shop.sql(notes) == ["0"])


def test_run_start_skips_what_is_unchanged(airflow, shop):
    shop.run("build --reuse --select first between")
    airflow.airflow("dags", "trigger", "reusing")
    assert airflow.finished_run("reusing") == "success"
    ran = {key for key, state in airflow.tasks("reusing").items() if state != "skipped"}
    assert ran == {"run_start", "run_end"}


def test_the_command_line_in_a_task_finds_its_connection_or_says_why_not(airflow, shop):
    airflow.airflow("connections", "add", "stored", "--conn-uri", shop.database.url)
    airflow.airflow("dags", "trigger", "shell")
    airflow.finished_run("shell")
    assert airflow.tasks("shell") == {"warehouse": "success", "stored": "success" if AIRFLOW_2 else "failed"}
    log = airflow.log_of("shell", "stored")
    assert AIRFLOW_2 or ("cannot read Airflow's database" in log and "Traceback" not in log)


def test_a_task_killed_in_its_query_leaves_nothing_and_can_be_cleared(airflow, shop):
    sleeping = (
        "select pid from pg_stat_activity where wait_event = 'PgSleep' and datname = current_database()"
    )
    shop.sql("create table raw.pause as select 600 as seconds")
    airflow.airflow("dags", "trigger", "killed")
    airflow.wait_until(lambda: shop.sql(sleeping))
    os.kill(int(airflow.tasks("killed", "pid")["model.slow"]), signal.SIGTERM)
    assert airflow.finished_run("killed") == "failed"
    airflow.wait_until(lambda: not shop.sql(sleeping))
    assert shop.sql("select relname from pg_class where relname like 'slow%'") == []

    shop.sql("update raw.pause set seconds = 0")
    airflow.airflow("tasks", "clear", "killed", "--only-failed", "--yes")
    assert airflow.finished_run("killed") == "success"
    assert shop.sql("select seconds from app.slow") == ["0"]


def test_a_cleared_task_runs_the_batches_that_failed_unless_its_upstream_ran_again(airflow, shop):
    def clear(*options):
        before = shop.sql("select id, attempt from app.resumed")
        airflow.airflow("tasks", "clear", "resumed", "--yes", *options)
        state = airflow.finished_run("resumed")
        return state, sorted(
            row[7] for row in shop.sql("select id, attempt from app.resumed") if row not in before
        )

    shop.sql("create sequence raw.batches; create table raw.complete as select '20250101' as day")
    # A first build is all or nothing.
    shop.sql("""create schema if not exists app;
        create table app.resumed (id int, at timestamptz, attempt bigint, n bigint)""")
    airflow.airflow("dags", "unpause", "resumed")
    assert airflow.finished_run("resumed") == "failed"
    shop.sql("insert into raw.complete values ('20250102')")
    assert clear() == ("failed", ["1", "2"])
    shop.sql("insert into raw.complete values ('20250103')")
    assert clear("--only-failed") == ("success", ["3"])


def test_a_backfill_builds_the_batch_of_each_of_its_days(airflow, shop):
    if AIRFLOW_2:
        airflow.forking_command("dags", "backfill", "backfilled", "-s", "2025-01-02", "-e", "2025-01-04")
    else:
        days = ("--from-date", "2025-01-02", "--to-date", "2025-01-04")
        airflow.airflow("backfill", "create", "--dag-id", "backfilled", *days)
    ended = "select state from dag_run where run_type = 'backfill' and state in ('success', 'failed')"
    airflow.wait_until(lambda: len(airflow.metadata.sql(ended)) == 3)
    assert airflow.metadata.sql(ended) == ["success"] * 3
    # Whichever run comes first also loads the days from `begin` to its own.
    rows = shop.sql("select id, day from app.daily order by id")
    assert [row[0] for row in rows] == ["1", "2", "3", "4"]
    assert rows[-1] == "4|2025-01-04"
    log = airflow.log_of("backfilled", "model.daily")
    assert "where '***' is not null" in log and "blue-bell" not in log


def test_a_first_run_loads_from_begin_and_a_past_full_refresh_keeps_later_batches(airflow, shop):
    years = "select id from app.yearly order by id"
    airflow.airflow("dags", "unpause", "yearly")
    assert (airflow.finished_run("yearly"), shop.sql(years)) == ("success", ["2023", "2024"])
    assert "This first build of yearly ends at 2025-01-01" in airflow.log_of("yearly", "model.yearly")

    shop.sql("insert into app.yearly values (2025, now())")
    airflow.airflow("tasks", "clear", "yearly", "--yes")
    assert airflow.finished_run("yearly") == "success"
    assert shop.sql(years) == [str(year) for year in range(2023, datetime.now(UTC).year + 1)]


def runs(airflow, prefix):
    query = f"select dag_id, state from dag_run where starts_with(dag_id, '{prefix}') order by id"
    return airflow.metadata.sql(query)


def wait_for_end(airflow, prefix, last):
    ended = (f"{last}|success", "|failed")
    airflow.wait_until(lambda: any(run.endswith(ended) for run in runs(airflow, prefix)))
    return runs(airflow, prefix)


def test_four_jobs_stop_at_a_stale_source_and_run_through_once_it_is_fresh(airflow, warehouse):
    warehouse.sql(raw_data(hours_late=30))
    airflow.airflow("dags", "trigger", JOBS[0])
    assert wait_for_end(airflow, "shop_job", JOBS[-1]) == [f"{JOBS[0]}|failed"]

    warehouse.sql(raw_data(hours_late=0))
    airflow.airflow("tasks", "clear", JOBS[0], "--only-failed", "--yes")
    assert wait_for_end(airflow, "shop_job", JOBS[-1]) == [f"{job}|success" for job in JOBS]
    assert warehouse.sql("select sum(revenue) from shop_jobs.revenue_by_country") == ["208.65"]
    assert "would call the dashboard's API" in airflow.log_of(JOBS[-1], "exposure.revenue_dashboard")
    # A first run that had started the next job would have built before the gate's second try.
    order = "select task_id from task_instance where task_id ~ 'payments' order by start_date"
    assert airflow.metadata.sql(order) == [
        "freshness.raw.payments",
        "model.stg_payments",
        "test.stg_payments",
    ]


def test_a_project_runs_when_the_public_model_that_it_reads_has_passed_its_tests(airflow, warehouse):
    airflow.airflow("dags", "trigger", "domain_billing")
    assert wait_for_end(airflow, "domain", "domain_finance")[1:] == ["domain_finance|success"]
    assert warehouse.sql("select revenue from finance.revenue") == ["200"]


def test_a_deployment_in_flight_leaves_the_run_its_version_and_a_broken_one_fails_the_next(airflow, changing):
    run = HeldRun(airflow, changing)
    changing.write(EDITED | {"models/broken.sql": "select * from {{ ref('nowhere') }}"})
    airflow.reparse("deployed")
    if not AIRFLOW_2:  # as on a new worker, which has only artifacts_path
        run.forget("*")
    assert run.release() == "success"
    assert changing.sql("select * from app.child") == ["1|1"]
    assert run.artifact("manifest.json")["nodes"]["model.shop.parent"]["raw_code"] == "select 1 as p"
    (kept,) = run.published.glob(".versions/*")
    assert {kept.name} == {f"version-{version}" for version in run.versions().values()}

    run.trigger()
    assert (airflow.finished_run("deployed"), run.failed()) == ("failed", {"run_start", "run_end"})
    assert "ref('nowhere') matches no model" in run.log("run_start")


def test_a_deployment_with_no_copy_fails_only_what_changed_and_a_clear_takes_it(airflow, changing):
    run = HeldRun(airflow, changing)
    changing.write({"models/parent.sql": EDITED["models/parent.sql"], "models/added.sql": "select 1 as id"})
    airflow.reparse("deployed")
    run.forget("version-*")
    run.forget("files-*")
    shutil.rmtree(run.published)
    assert (run.release(), run.failed()) == ("failed", {"model.child", "run_end"})
    assert "The project has changed since model.parent ran" in run.log("model.child")
    assert run.artifact("manifest.json")["nodes"]["model.shop.parent"]["raw_code"] == ""
    assert changing.sql("select to_regclass('app.child'), to_regclass('app.added')") == ["~|~"]

    airflow.airflow("tasks", "clear", "deployed", "--task-regex", "model.parent", "--downstream", "--yes")
    assert airflow.finished_run("deployed") == "success"
    assert changing.sql("select * from app.child") == ["2|1"]
    versions = run.versions()
    assert versions["held"] != versions["parent"] == versions["child"]


def test_a_clear_amid_a_deployment_spares_the_other_tasks_and_a_rollback_is_noticed(airflow, changing):
    def clear(task_id, *options):
        airflow.airflow("tasks", "clear", "deployed", "--task-regex", task_id, "--yes", *options)

    run = HeldRun(airflow, changing, {"models/bad.sql": "select 1 / 0 as id"})
    airflow.wait_until(lambda: "model.bad" in run.failed())
    changing.write({"models/bad.sql": "select 1 as id", "models/parent.sql": EDITED["models/parent.sql"]})
    clear("model.bad")
    assert (run.release(), changing.sql("select * from app.child")) == ("success", ["1|1"])

    clear("model.parent")
    airflow.finished_run("deployed")
    changing.write(airflow_deployment.FILES | {"models/bad.sql": "select 1 / 0 as id"})
    clear("model.child")
    airflow.finished_run("deployed")
    assert run.failed() == {"model.child"}
    assert "The project has changed since model.parent ran" in run.log("model.child")


def test_a_deployment_that_removes_a_cleared_task_leaves_the_run_red(airflow, changing):
    run = HeldRun(airflow, changing)
    assert run.release() == "success"
    changing.sql("delete from released")
    airflow.airflow("tasks", "clear", "deployed", "--task-regex", "model.held", "--downstream", "--yes")
    run.wait_until_held()
    (changing.dir / "models/aside.sql").unlink()
    airflow.reparse("deployed")
    airflow.wait_until(lambda: airflow.tasks("deployed")["model.aside"] == "removed")
    assert (run.release(), run.failed()) == ("failed", {"run_end"})


def test_a_deployment_that_removes_a_failed_or_a_waiting_task_leaves_the_run_red(airflow, changing):
    run = HeldRun(airflow, changing, {"models/bad.sql": "select 1 / 0 as id"})
    airflow.wait_until(lambda: "model.bad" in run.failed())
    (changing.dir / "models/bad.sql").rename(changing.dir / "models/renamed.sql")
    changing.write({"models/aside.sql": ""})  # half copied
    airflow.reparse("deployed")
    airflow.wait_until(lambda: airflow.tasks("deployed")["model.aside"] == "removed")
    assert (run.release(), run.failed()) == ("failed", {"run_end"})
    for task_id in ("model.bad", "model.aside"):
        assert f"The task {task_id} has left the DAG" in run.log("run_end")
    statuses = {r["unique_id"]: r["status"] for r in run.artifact("run_results.json")["results"]}
    assert [statuses[f"model.shop.{name}"] for name in ("bad", "aside", "child")] == [
        "error",
        "error",
        "success",
    ]
