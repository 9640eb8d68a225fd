"""Which edits change a node, when two versions of a project are compared."""

import pytest

from airflow_dbtlite.compiler.load import load_manifest
from airflow_dbtlite.manifest.fingerprints import Fingerprints
from airflow_dbtlite.manifest.target import TargetProfile

TARGET = TargetProfile(type="duckdb", name="dev", database="warehouse", schema="app")
FILES = {
    "vars.yml": "vars: {'tax:rate': 1, unused: 1}",
    "macros/outer.sql": "{% macro outer() %}{{ adapter.dispatch('inner')() if execute }}{% endmacro %}",
    "macros/inner.sql": "{% macro default__inner() %}{{ var('tax:rate') }}{% endmacro %}",
    "macros/own.sql": "{% materialization own, default %}1{% endmaterialization %}",
    "macros/unused.sql": "{% macro unused() %}1{% endmacro %}",
    "models/inlined.sql": "{{ config(materialized='ephemeral') }} select 1",
    "models/other.sql": "select 1",
    "models/m.sql": "{{ config(materialized='own') }} select {{ outer() }} from {{ ref('inlined') }}",
}
EDITS = {
    "its SQL": ("models/m.sql", FILES["models/m.sql"] + " limit 1", True),
    "its config": ("models/m.yml", "models: [{name: m, config: {unique_key: id}}]", True),
    "a dispatched macro": ("macros/inner.sql", FILES["macros/inner.sql"].replace("}}", "}} + 1"), True),
    "a macro's var": ("vars.yml", "vars: {'tax:rate': 2, unused: 1}", True),
    "its materialization": ("macros/own.sql", FILES["macros/own.sql"].replace("1", "2"), True),
    "an ephemeral parent": ("models/inlined.sql", FILES["models/inlined.sql"] + " + 1", True),
    "a built-in macro": ("macros/new.sql", "{% macro default__create_schema(r) %}{% endmacro %}", True),
    "its description": ("models/m.yml", "models: [{name: m, description: Orders}]", False),
    "another model": ("models/other.sql", "select 2", False),
    "another macro": ("macros/unused.sql", FILES["macros/unused.sql"].replace("1", "2"), False),
    "a var named like a config": ("vars.yml", "vars: {'tax:rate': 1, unused: 1, lookback: 2}", False),
    "another var": ("vars.yml", "vars: {'tax:rate': 1, unused: 2}", False),
}


@pytest.mark.parametrize(("path", "text", "changes"), EDITS.values(), ids=EDITS)
def test_an_edit_changes_a_node_only_if_it_reaches_it(duckdb_project, path, text, changes):
    found = set()
    for files in (FILES, {path: text}):
        duckdb_project.write(files)
        found.add(Fingerprints(load_manifest(duckdb_project.dir, TARGET)).of("model.shop.m"))
    assert len(found) == 1 + changes
