"""After any edits, what comes from the cache equals a cold compile."""

import json
import random
from collections import Counter
from unittest.mock import patch

import pytest

from airflow_dbtlite.compiler.load import load_manifest
from airflow_dbtlite.errors import CompileError
from airflow_dbtlite.execution.artifacts.documents import encode
from airflow_dbtlite.execution.artifacts.manifest_json import manifest_document
from airflow_dbtlite.manifest.selection.criteria import Selection
from airflow_dbtlite.manifest.target import TargetProfile
from airflow_dbtlite.planning.load import load_plan
from airflow_dbtlite.planning.options import PlanOptions
from airflow_dbtlite.templating.invocation import Invocation
from tests.support.project import Project

TARGET = TargetProfile(type="postgres", name="dev", database="db", schema="app")
MODELS = "abcdef"
SOURCES = "sources: [{name: raw, tables: [{name: t}, {name: u}]}]\ngroups: [{name: g, owner: {name: team}}]"
LINES = [
    "select 1",
    "-- a remark",
    "{{ source('raw', 't') }}",
    '{{ source("raw", "u") }}',
    "{{ helper() }}",
    "{{ org.shared() }}",
    "{{ ref('org', 'terms') }}",
    "{{ config(materialized='table') }}",
    "{{ config(tags=[var('tag', 'none')]) }}",
    "{{ config(meta={'stage': env_var('STAGE', 'none')}) }}",
    "{{ config(post_hook='select {{ helper() }}') }}",
    "{% if var('tag', '') == 'x' %}{{ source('raw', 'u') }}{% endif %}",
    "{% set name = 't' %}{{ source('raw', name) }}",
]
# These reach other nodes, or the warnings.
WIDE_LINES = [
    "{{ config(alias='other') }}",
    "{{ config(schema=var('tag', 'none')) }}",
    "{{ config(materialized='ephemeral') }}",
    "{{ config(materialized='unknown') }}",
    "{{ config(enabled=false) }}",
    "{{ config(group='g') }}",
    "{{ config(group='g', access='private') }}",
    "{{ exceptions.warn('careful') }}",
    "{{ var('missing') }}",
    "{{ ref('nothing') }}",
    "{{ broken",
    *(f"{{{{ ref('{name}') }}}}" for name in MODELS),
]
BODIES = ["1", "{{ source('raw', 'u') }}", "{{ config(tags='helped') }}", "{{ env_var('STAGE', '') }}"]
PROPERTIES = [
    {},
    {"description": "{{ doc('about') }}"},
    {"config": {"tags": ["from_yaml"]}},
    {"deprecation_date": "2031-01-01"},
    {"columns": [{"name": "id", "data_tests": ["unique", "not_null"]}]},
    {"columns": [{"name": "id", "data_tests": [{"relationships": {"to": "ref('a')", "field": "id"}}]}]},
    {"constraints": [{"type": "foreign_key", "columns": ["id"], "to": "ref('a')", "to_columns": ["id"]}]},
]


class History:
    def __init__(self, project, seed, monkeypatch):
        self.project, self.random, self.monkeypatch, self.vars = project, random.Random(seed), monkeypatch, {}
        project.write({"models/raw.yml": SOURCES, "dbt_packages/org/dbt_project.yml": "name: org"})
        project.write({f"models/{name}.sql": "select 1" for name in MODELS})
        for edit in (self.macro, self.package, self.properties, self.docs):
            edit()

    def model(self):
        choose = self.random
        for position in choose.sample(range(len(MODELS)), choose.choice([1, 1, 2])):
            earlier = [f"{{{{ ref('{name}') }}}}" for name in MODELS[:position]]
            lines = choose.sample(LINES + earlier * 2, 3) + choose.sample(WIDE_LINES, choose.random() < 0.4)
            self.project.write({f"models/{MODELS[position]}.sql": "\n".join(lines)})

    def macro(self):
        body = self.random.choice(BODIES)
        self.project.write({"macros/helper.sql": f"{{% macro helper() %}}{body}{{% endmacro %}}"})

    def package(self):
        macro, model = (self.random.choice(BODIES) for _ in range(2))
        self.project.write({"dbt_packages/org/models/terms.sql": model})
        if self.random.random() < 0.5 or not (self.project.dir / "dbt_packages/org/macros").exists():
            text = f"{{% macro shared() %}}{macro}{{% endmacro %}}"
            self.project.write({"dbt_packages/org/macros/shared.sql": text})

    def properties(self):
        models = [{"name": name} | self.random.choice(PROPERTIES) for name in MODELS]
        self.project.write({"models/models.yml": json.dumps({"models": models})})

    def docs(self):
        self.project.write({"models/docs.md": f"{{% docs about %}}{self.random.random()}{{% enddocs %}}"})

    def settings(self):
        tag, kind = self.random.choice("xy"), self.random.choice(["view", "table"])
        self.project.configure(f"vars: {{tag: {tag}}}\nmodels: {{+materialized: {kind}}}")

    def presence(self):
        path = self.project.dir / "models/more/extra.sql"
        path.unlink() if path.exists() else self.project.write({path: "{{ ref('b') }}"})

    def given_vars(self):
        self.vars = self.random.choice([{}, {"tag": "x"}])

    def environment(self):
        self.monkeypatch.setenv("STAGE", self.random.choice(["dev", "prod"]))

    def edit(self):
        others = (self.macro, self.package, self.properties, self.docs, self.settings, self.presence)
        self.random.choice([*[self.model] * 16, *others, self.given_vars, self.environment])()

    def compiled(self, cache):
        self.monkeypatch.setenv("DBTLITE_CACHE_DIR", str(cache))
        try:
            manifest = load_manifest(self.project.dir, TARGET, self.vars)
        except CompileError as error:
            return None, str(error)
        document = json.loads(encode(manifest_document(manifest, Invocation(which="parse"))))
        try:
            plan = load_plan(manifest, PlanOptions(selection=Selection()))
        except CompileError as error:
            plan = str(error)
        return manifest, (manifest.nodes, manifest.settings, document | {"metadata": None}, plan)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.slow
def test_the_cache_equals_a_cold_compile_after_random_edits(duckdb_project, tmp_path, monkeypatch, seed):
    history, ways = History(duckdb_project, seed, monkeypatch), Counter()
    for _ in range(50):
        files = {path: path.read_bytes() for path in duckdb_project.dir.rglob("*.sql")}
        history.edit()
        # All but the built-in macros, which no edit reaches and which are slow to read.
        for path in tmp_path.glob("cold/*/*"):
            if b"macros/common" not in path.read_bytes()[:300] and not path.name.startswith("code"):
                path.unlink()
        (manifest, warm), (_, cold) = (history.compiled(tmp_path / cache) for cache in ("warm", "cold"))
        assert warm == cold
        ways["error" if manifest is None else "revised" if manifest.header.reparsed else "whole"] += 1
        if manifest is None:
            duckdb_project.write(files)
    assert ways.keys() == {"error", "revised", "whole"}


def test_a_new_checkout_starts_from_the_last_one_and_changes_nothing_of_it(tmp_path):
    def parsed(folder, sql):
        project = Project(tmp_path / folder)
        project.write_profile(path=str(tmp_path / "warehouse.duckdb"))
        project.write({"models/kept.sql": "select 0", "models/edited.sql": sql})
        project.run("parse")
        return project.artifact("manifest.json")["nodes"]["model.shop.edited"]["raw_code"]

    assert parsed("first", "select 1") == "select 1"
    with patch("airflow_dbtlite.compiler.project.compile_project", side_effect=AssertionError):
        for folder, sql in (("same", "select 1"), ("second", "select 2"), ("first", "select 1")):
            assert parsed(folder, sql) == sql


def test_a_config_that_holds_the_projects_folder_is_not_taken_from_another_checkout(tmp_path):
    for folder in ("first", "second"):
        project = Project(tmp_path / folder)
        project.write_profile(path=str(tmp_path / "warehouse.duckdb"))
        project.write({"models/m.sql": "{{ config(meta={'root': adapter.config.project_root}) }} select 1"})
        project.run("parse")
        assert project.artifact("manifest.json")["nodes"]["model.shop.m"]["config"]["meta"]["root"] == str(
            project.dir
        )
