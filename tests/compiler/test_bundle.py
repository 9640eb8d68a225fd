"""A bundle spares a cold worker the compile, and is used only while it matches."""

import shutil

import pytest

from airflow_dbtlite.compiler.load import load_manifest
from airflow_dbtlite.manifest import cache
from airflow_dbtlite.provider.target import Target, profile_of

FLAGS = "--type postgres --database analytics --schema app --target prod --vars '{suffix: a, unread: 1}'"
TARGET = {
    "type": "postgres",
    "conn_id": "warehouse",
    "database": "analytics",
    "schema": "app",
    "name": "prod",
}


@pytest.fixture
def deployed(duckdb_project, tmp_path, monkeypatch):
    """A copy of a bundled project in another place, on a machine with an empty cache."""
    name = "var('suffix') ~ env_var('REGION', 'eu') ~ target.name"
    duckdb_project.write(
        {"models/m.sql": f"{{{{ log('compiling', true) }}}}{{{{ config(alias={name}) }}}} select 1"}
    )
    assert "prod.dbtlite" in duckdb_project.run(f"bundle {FLAGS}")
    monkeypatch.setenv("DBTLITE_CACHE_DIR", str(tmp_path / "cold"))
    return shutil.copytree(duckdb_project.dir, tmp_path / "deployed", copy_function=shutil.copyfile)


def load(folder, caplog, suffix="a", **target):
    """Return the model's alias, and whether the project was compiled."""
    with caplog.at_level("INFO"):
        manifest = load_manifest(folder, profile_of(Target(**TARGET | target)), {"suffix": suffix})
    return manifest.node("model.shop.m").alias, "compiling" in caplog.messages


def test_a_cold_worker_uses_the_bundle_whatever_the_project_does_not_read(deployed, caplog):
    assert load(deployed, caplog, host="db.example.com") == ("aeuprod", False)


def test_a_bundle_made_from_a_profile_serves_a_dag_too(project, tmp_path, monkeypatch, caplog):
    project.write({"models/m.sql": "{{ log('compiling', true) }} select 1"})
    project.run("bundle")
    monkeypatch.setenv("DBTLITE_CACHE_DIR", str(tmp_path / "cold"))
    caplog.clear()
    assert load(project.dir, caplog, database=project.database.name) == ("m", False)


@pytest.mark.parametrize(
    ("change", "alias", "reason"),
    [
        ({"suffix": "b"}, "beuprod", "the var suffix was different"),
        ({"name": "dev"}, "aeudev", "target.name was different"),
        ({"schema": "other"}, "aeuprod", "target.schema was different"),
    ],
)
def test_a_bundle_for_other_settings_is_not_used(deployed, caplog, change, alias, reason):
    assert load(deployed, caplog, **change) == (alias, True)
    assert f"prod.dbtlite is not used, because {reason}" in caplog.text


def test_a_bundle_for_other_files_or_another_environment_is_not_used(deployed, caplog, monkeypatch):
    monkeypatch.setenv("REGION", "us")
    assert load(deployed, caplog) == ("ausprod", True)
    assert "the environment variable REGION" in caplog.text
    monkeypatch.delenv("REGION")
    (deployed / "models/m.sql").write_text("{{ config(alias='edited') }} select 1")
    assert load(deployed, caplog)[0] == "edited"
    assert "the project's files have changed" in caplog.text


@pytest.mark.parametrize(
    ("content", "reason"),
    [(cache.sealed(b"dbtlite bundle 1 0123\nanything"), "another version"), (b"dbtlite bundle 1", "damaged")],
)
def test_a_bundle_of_another_release_or_a_damaged_one_costs_only_a_compile(deployed, caplog, content, reason):
    (deployed / "prod.dbtlite").write_bytes(content)
    assert load(deployed, caplog) == ("aeuprod", True)
    assert reason in caplog.text
