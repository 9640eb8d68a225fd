"""Random histories leave the same tables with `--reuse` as without. DBTLITE_TEST_SEEDS runs more."""

import os
import random
import signal
from contextlib import suppress

import pytest

from tests.execution.reuse.shop import X, Y, prepared
from tests.support import faults

MODELS = {
    "staged": f"{{{{ config(materialized='view') }}}} select id, n + {{{{ bonus() }}}} as n from {X}",
    "inlined": f"{{{{ config(materialized='ephemeral') }}}} select id, n * @ as n from {Y}",
    "joined": "select id, a.n + b.n + @ as n from {{ ref('staged') }} a join {{ ref('inlined') }} b using (id)",
    "merged": "{{ config(materialized='incremental', unique_key='id') }} select id, n + @ as n from {{ ref('staged') }}",
    "appended": f"{{{{ config(materialized='incremental') }}}} select id, n + @ as n from {Y}"
    " {% if is_incremental() %} where id > (select coalesce(max(id), 0) from {{ this }}) {% endif %} order by id limit 2",
    "hooked": """{{ config(post_hook="update {{ this }} set n = n + {{ var('v', 0) }}") }}"""
    " select id, n from {{ ref('joined') }} union all select id, n from {{ ref('codes') }}",
    "total": "select 1 as id, sum(n) + @ as n from (select n from {{ ref('merged') }}"
    " union all select n from {{ ref('appended') }} union all select n from {{ ref('hooked') }}) u",
}
TABLES = ("joined", "merged", "appended", "hooked", "total", "codes", "history")
SNAPSHOT = "{%% snapshot history %%}{{ config(unique_key='id', strategy='check', check_cols='all') }} select * from %s {%% endsnapshot %%}"
SCHEMAS = {"app": "--reuse", "plain": ""}


class History:
    def __init__(self, project, seed):
        self.project, self.random, self.vars, self.next_id = project, random.Random(seed), 0, 3
        files = {f"models/{name}.sql": sql.replace("@", "1") for name, sql in MODELS.items()}
        files |= {
            "snapshots/history.sql": SNAPSHOT % X,
            "tests/small.sql": "select * from {{ ref('joined') }} where n > 14",
        }
        prepared(project, files)
        self.edit_macro()
        self.edit_seed()

    def number(self):
        return self.random.randrange(4)

    def load(self):
        self.next_id += 1
        for name in self.random.choice(["x", "y", "xy"]):
            self.project.sql(f"insert into raw.{name} values ({self.next_id}, {self.number()})")

    def change_rows(self):
        change = self.random.choice(
            ["update raw.{} set n = {} where id % 2 = {}", "delete from raw.{} where n = {} and id > {}"]
        )
        self.project.sql(change.format(self.random.choice("xy"), self.number(), self.number() % 2))

    def edit_model(self):
        name = self.random.choice(list(MODELS))
        self.project.write({f"models/{name}.sql": MODELS[name].replace("@", str(self.number()))})

    def edit_macro(self):
        self.project.write({"macros/bonus.sql": f"{{% macro bonus() %}}{self.number()}{{% endmacro %}}"})

    def edit_seed(self):
        self.project.write({"seeds/codes.csv": f"id,n\n1,{self.number()}\n"})

    def change_var(self):
        self.vars = self.number()

    def tamper(self):
        name = self.random.choice(TABLES[:-1])
        change = self.random.choice(["drop table if exists {}", "delete from {} where id = 1"])
        for schema in SCHEMAS:
            if self.rows(schema, name) is not None:
                self.project.sql(change.format(f"{schema}.{name}"))

    def build_plainly(self):
        self.build(f"--select {self.random.choice(TABLES)}+", dict.fromkeys(SCHEMAS, ""))

    def kill(self):
        """The plain side gets no such run, so it is of a model that the next run builds anew there."""
        self.project.write_profile(schema="app")
        with faults.around_statements(self.project, faults.kill_after(self.random.randrange(1, 60))):
            code = faults.exit_code_of_fork(
                lambda: self.project.run("run --reuse --select joined hooked", fails=None)
            )
        assert code in (0, -signal.SIGKILL)
        self.build("--select joined hooked codes --exclude small")

    def build(self, flags="", schemas=SCHEMAS):
        statuses = []
        for schema, reuse in schemas.items():
            self.project.write_profile(schema=schema)
            self.project.run(f"build {reuse} {flags} --vars 'v: {self.vars}'", fails=None)
            statuses.append(self.project.statuses())
        for name in TABLES:
            assert self.rows("app", name) == self.rows("plain", name), name
        good = ("success", "pass", "reused")
        assert len({frozenset((key, s in good or s) for key, s in each.items()) for each in statuses}) == 1
        return list(statuses[0].values()).count("reused")

    def rows(self, schema, name):
        with suppress(Exception):
            return self.project.sql(f"select id, n from {schema}.{name} order by 1, 2")
        return None


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*use of fork")
@pytest.mark.parametrize("fixture", ["project", "duckdb_project"])
@pytest.mark.parametrize("seed", range(int(os.environ.get("DBTLITE_TEST_SEEDS", "1"))))
def test_a_random_history(request, fixture, seed):
    history = History(request.getfixturevalue(fixture), f"{fixture} {seed}")
    events = [history.load, history.change_rows, history.edit_model, history.edit_macro, history.edit_seed]
    events += [history.change_var, history.tamper, history.build_plainly, history.kill, lambda: None]
    reused = history.build()
    assert history.rows("app", "total")
    for event in history.random.sample(events, len(events)):
        event()
        reused += history.build()
    assert reused > 10
