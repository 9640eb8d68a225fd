"""What has been released stays. public_surface.yml records it: add to that file, and never take from it."""

import json
from pathlib import Path

import pytest
import yaml

from tests.support import surface

pytest_plugins = ["tests.support.airflow"]
RELEASED = yaml.safe_load(Path(__file__).with_name("public_surface.yml").read_bytes())


@pytest.fixture
def present(airflow, duckdb_project):
    duckdb_project.write(surface.FILES)
    return airflow.worker.submit(surface.describe, str(duckdb_project.dir)).result()


def test_names_arguments_and_flags_are_all_still_there(present):
    def public(parameters):
        return [text for text in parameters if not text.startswith("_")]

    assert {name: public(found) for name, found in present["signatures"].items()} == RELEASED["signatures"]
    shared = set(RELEASED["flags of every command"].split())
    assert {name: set(found) for name, found in present["flags"].items()} == {
        name: set(own.split()) | (set() if name in ("demo", "docs", "source") else shared)
        for name, own in RELEASED["flags"].items()
    }


def test_ids_uris_and_run_parameters_are_as_released(present):
    for part in ("task ids", "group ids", "asset URIs", "run parameters"):
        assert present[part] == RELEASED[part]


def test_a_trigger_that_airflow_has_stored_still_opens(airflow):
    classpath, watch = RELEASED["trigger"]["classpath"], RELEASED["trigger"]["watch"]
    found = airflow.worker.submit(
        surface.stored_trigger_reopens, classpath, {"watch": json.dumps(watch)}
    ).result()
    assert (found[0], json.loads(found[1]["watch"])) == (classpath, watch)
