"""What a pack's next attempt repeats, after a kill at any statement or after an edit."""

import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from copy import copy
from functools import partial

import pytest

from airflow_dbtlite.execution.executor import Concurrency
from airflow_dbtlite.execution.packs.attempt import PackAttempt
from airflow_dbtlite.execution.packs.progress import Progress
from tests.support import faults

FILES = {
    "models/parent.sql": "{{ config(materialized='table') }} select 1 as id",
    "models/newer.sql": "{{ config(materialized='incremental') }} select * from {{ ref('parent') }} {{ newer() }}",
    "macros/newer.sql": "{% macro newer() %}{{ 'where id > (select max(id) from %s)' % this if is_incremental() }}{% endmacro %}",
    "models/log.sql": "{{ config(materialized='incremental', post_hook='analyze {{ this }}') }} select * from {{ ref('parent') }}",
    "models/child.sql": "{{ config(materialized='table') }} select * from {{ ref('parent') }}",
}
PARENT, LOG, CHILD, NEWER = (f"model.shop.{name}" for name in ("parent", "log", "child", "newer"))


def attempt(project, run_key, waits):
    runner, warehouse = faults.runner_for(project)
    with closing(warehouse), ThreadPoolExecutor(1) as pool:
        with runner.operation() as context:
            progress = Progress(context, run_key, "", {})
        pack = PackAttempt(waits, waits, {}, context.run.manifest.node)
        pack.run(runner, progress, Concurrency(pool, 1), copy, str)
        with runner.operation() as context:
            progress.save(context.session, pack.results)
    assert not any(result.failed for result in pack.results)
    return set(waits) - progress.kept


@pytest.mark.faults
@pytest.mark.filterwarnings("ignore:.*use of fork")
@pytest.mark.parametrize("fixture", ["project", "duckdb_project"])
def test_no_kill_makes_an_append_happen_twice(request, fixture):
    project = request.getfixturevalue(fixture)
    project.write(FILES)
    project.run("run")
    attempt(project, "first", {LOG: []})
    with faults.around_statements(project, faults.no_fault) as sent:
        attempt(project, "count", {LOG: []})
    points = [n for n, sql in enumerate(sent, 1) if not str(sql).lstrip().lower().startswith("select")]
    repeated = set()
    for rows, point in enumerate(points, 4):
        with faults.around_statements(project, faults.kill_after(point)):
            killed = partial(attempt, project, str(point), {LOG: []})
            assert faults.exit_code_of_fork(killed) == -signal.SIGKILL
        repeated.add(bool(attempt(project, str(point), {LOG: []})))
        assert project.sql("select count(*) from app.log") == [str(rows)]
    assert repeated == {True, False}


def test_an_edited_node_runs_again_with_those_below_it_but_for_a_blind_append(duckdb_project):
    duckdb_project.write(FILES)
    waits = {PARENT: [], LOG: [PARENT], CHILD: [PARENT], NEWER: [PARENT]}
    assert attempt(duckdb_project, "run", waits) == set(waits)
    assert attempt(duckdb_project, "run", waits) == set()
    duckdb_project.write({"models/parent.sql": FILES["models/parent.sql"].replace("1", "2")})
    assert attempt(duckdb_project, "run", waits) == {PARENT, CHILD, NEWER}
    assert duckdb_project.sql("select * from app.log, app.child") == ["1|2"]
    assert attempt(duckdb_project, "another run", waits) == set(waits)
