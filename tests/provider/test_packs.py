"""`pack=True`, and a selection in one task."""

import os
import random

import pytest

from tests.support.project import Project

pytest_plugins = ["tests.support.airflow"]
SOURCES = """
sources:
  - name: raw
    config: {loaded_at_field: at, freshness: {error_after: {count: 1, period: day}}}
    tables: [{name: fresh}, {name: stale}]
"""
RAW = """create schema raw; create table raw.fresh as select 1 as id, now() as at;
    create table raw.stale as select 1 as id, now() - interval '9 days' as at"""
FRESH, STALE = "{{ source('raw', 'fresh') }}", "{{ source('raw', 'stale') }}"
POOLED = "meta={'dbtlite': {'pool': 'default_pool'}}"


def model(parents, config="", sql="select 1 as id"):
    return f"{{{{ config(materialized='table', {config}) }}}} {sql} -- {' '.join(parents)}"


def ref(name):
    return f"{{{{ ref('{name}') }}}}"


def events(airflow):
    return [uri.rpartition("/")[2].lower() for uri in airflow.asset_events()]


def random_project(seed):
    chance, files, names = random.Random(seed), {"models/raw.yml": SOURCES}, []
    for name in (f"m{number}" for number in range(9)):
        parents = [*map(ref, chance.sample(names, min(len(names), chance.randrange(3))))]
        parents += chance.choices([[], [FRESH], [STALE]], [6, 3, 1])[0]
        config = chance.choices(["", POOLED, "wap=true", "on_error='continue'"], [3, 2, 1, 2])[0]
        files[f"models/{name}.sql"] = model(
            parents, config, f"select 1 / {int(chance.random() > 0.15)} as id"
        )
        if chance.random() < 0.5:
            read = " ".join(map(ref, {name, chance.choice([name, *names])}))
            files[f"tests/of_{name}.sql"] = f"select 1 where {chance.random() < 0.3} -- {read}"
        names.append(name)
    return files, chance.choice(["", "freshness=FreshnessGate(timeout=0.01),"])


@pytest.mark.parametrize("seed", range(int(os.environ.get("DBTLITE_TEST_SEEDS", "3"))))
def test_packs_build_block_and_emit_what_one_task_a_node_does(airflow, postgres_server, tmp_path, seed):
    files, gate = random_project(seed)
    found = []
    for pack in (False, True):
        with postgres_server.fresh() as database:
            project = Project(tmp_path / str(pack), database)
            project.write(files)
            project.sql(RAW)
            airflow.deploy(project, f"dag = DbtLiteDag(DAG_ID, pack={pack}, threads=3, {gate} **PROJECT)")
            run = airflow.run()
            tables = project.sql("select tablename from pg_tables where tablename ~ '^m[0-9]' order by 1")
            found.append((run.state, run.statuses(), run.statuses("sources.json"), tables, events(airflow)))
    assert found[0] == found[1]
    assert "pack" in run.states


def test_a_gate_that_waits_and_a_node_with_a_pool_keep_their_tasks(airflow, project):
    files = {
        "a": model([FRESH]),
        "b": model([STALE]),
        "own": model([ref("a")], POOLED),
        "c": model([ref("own")]),
    }
    project.write({"models/raw.yml": SOURCES} | {f"models/{name}.sql": sql for name, sql in files.items()})
    airflow.deploy(
        project, "dag = DbtLiteDag(DAG_ID, pack=True, freshness=FreshnessGate(timeout=60), **PROJECT)"
    )
    upstream = airflow.load().upstream
    del upstream["run_end"]
    assert upstream == {
        "run_start": set(),
        "freshness.raw.fresh": {"run_start"},
        "freshness.raw.stale": {"run_start"},
        "pack.after.freshness.raw.fresh": {"freshness.raw.fresh"},
        "pack.after.freshness.raw.stale": {"freshness.raw.stale"},
        "model.own": {"pack.after.freshness.raw.fresh"},
        "pack.after.model.own": {"model.own"},
    }


FLAKY = {
    "models/log.sql": "{{ config(materialized='incremental') }} select 1 as id",
    "models/flaky.sql": model([ref("log")], sql="select 1 / (nextval('attempts') - 1) as id"),
    "models/last.sql": model([ref("flaky")]),
    "tests/has_rows.sql": "select * from {{ ref('log') }} where id is null",
}
RETRY = "dict(retries=1, retry_delay=timedelta(0))"


@pytest.mark.parametrize(
    "code",
    [
        f"dag = DbtLiteDag(DAG_ID, pack=True, operator_args={RETRY}, **PROJECT)",
        f"with DAG(DAG_ID, schedule=None) as dag: DbtLiteOperator(task_id='pack', select='log+', **{RETRY}, **PROJECT)",
    ],
    ids=["pack", "selection"],
)
def test_a_retry_runs_only_what_is_unfinished(airflow, project, code):
    project.write(FLAKY)
    project.sql("create sequence attempts")
    airflow.deploy(project, code)
    run = airflow.run()
    assert (run.state, run.tries["pack"]) == ("success", 2)
    assert project.sql("select count(*) from app.log, app.last") == ["1"]
    assert "4 of 4 SUCCESS model.shop.last" in run.log
    assert project.sql("select count(*) from app.dbtlite_build_record") == ["0"]
    assert events(airflow) == (["flaky", "last", "log"] if "run_end" in run.states else [])


def test_a_pack_that_fails_after_its_last_step_appends_nothing_again(airflow, project):
    project.write({"models/log.sql": FLAKY["models/log.sql"]})
    airflow.write(
        project,
        """
        def fail_once(context, result=None):
            assert context["ti"].try_number > 1

        with DAG(DAG_ID, schedule=None) as dag:
            DbtLiteOperator(
                task_id="pack", select="log", retries=1, retry_delay=timedelta(0), **PROJECT
            ).post_execute = fail_once
        """,
    )
    run = airflow.run()
    assert (run.state, run.tries["pack"], project.sql("table app.log")) == ("success", 2, ["1"])
    assert project.sql("select count(*) from app.dbtlite_build_record") == ["0"]


def test_a_run_may_select_among_a_packs_nodes(airflow, project):
    files = {
        "a": model([], sql="select 1 / 0 as id"),
        "own": model([ref("a")], POOLED),
        "c": model([ref("own")]),
    }
    project.write({f"models/{name}.sql": sql for name, sql in (files | {"d": model([])}).items()})
    airflow.deploy(project, "dag = DbtLiteDag(DAG_ID, pack=True, **PROJECT)")
    run = airflow.run(conf={"select": "a c d"})
    assert run.statuses() == {"model.shop.a": "error", "model.shop.c": "skipped", "model.shop.d": "success"}
    assert events(airflow) == ["d"]
    assert airflow.run(conf={"select": "c"}).statuses() == {"model.shop.c": "success"}


def test_a_pack_with_reuse_and_wap(airflow, any_project, tmp_path):
    files = {
        "models/m.sql": model([], "wap=true"),
        "tests/has_id.sql": "select * from {{ ref('m') }} where id is null",
    }
    any_project.write(files | {"models/child.sql": model([ref("m")])})
    options = f"pack=True, reuse=True, artifacts_path={str(tmp_path / 'runs')!r}"
    airflow.deploy(any_project, f"dag = DbtLiteDag(DAG_ID, {options}, **PROJECT)")
    assert set(airflow.run().statuses().values()) == {"success", "pass"}
    assert list(airflow.run().statuses().values()) == ["reused"] * 3
    assert events(airflow) == ["child", "m"]
    assert all("has_id" in file.read_text() for file in (tmp_path / "runs").rglob("report.html"))


def test_a_failed_run_start_blocks_every_pack(airflow, project):
    project.configure("on-run-start: select 1 / 0")
    project.write({"models/a.sql": model([]), "models/own.sql": model([ref("a")], POOLED)})
    airflow.deploy(project, "dag = DbtLiteDag(DAG_ID, pack=True, **PROJECT)")
    assert airflow.run().state == "failed"
    assert project.sql("select to_regclass('app.a'), to_regclass('app.own')") == ["~|~"]


@pytest.mark.parametrize(
    ("code", "said"),
    [
        ("dag = DbtLiteDag(DAG_ID, pack=True, threads=0, **PROJECT)", "threads=0 must be a whole number"),
        ("dag = DbtLiteDag(DAG_ID, reuse='false', **PROJECT)", "must be True or False"),
        ("DbtLiteOperator(task_id='t', node='a', select='b', **PROJECT)", "both a node and a selection"),
    ],
)
def test_a_wrong_option_is_named(airflow, project, code, said):
    airflow.write(project, code)
    assert said in airflow.load().error


def test_tasks_on_the_longest_path_come_first_unless_a_priority_is_set(airflow, project):
    files = {"a": model([]), "b": model([ref("a")]), "c": model([ref("b")]), "short": model([])}
    files["own"] = model([], "meta={'dbtlite': {'priority_weight': 77}}")
    project.write({f"models/{name}.sql": sql for name, sql in files.items()})
    check = """
        dag = DbtLiteDag(DAG_ID, **PROJECT)
        assert [dag.get_task(f"model.{n}").priority_weight for n in ("a", "b", "short", "own")] == [4, 3, 2, 77]
        other = DbtLiteDag("other", default_args={"priority_weight": 9}, **PROJECT)
        assert {task.priority_weight for task in other.tasks} == {9, 77}"""
    airflow.deploy(project, check)
    assert airflow.load().error is None
