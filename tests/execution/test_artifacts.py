import pytest
from dbt_artifacts_parser.parser import parse_manifest, parse_run_results, parse_sources

from tests.manifest.test_selection import FILES as EVERY_KIND_OF_NODE

FILES = {
    "seeds/codes.csv": "id\n1\n",
    "models/staging/a.sql": "select id, '{{ var('note', '') }}' as note from {{ ref('codes') }}",
    "models/broken.sql": "select nope from {{ ref('a') }}",
    "models/after.sql": "select * from {{ ref('broken') }}",
    "models/schema.yml": """
        models: [{name: a, columns: [{name: id, data_tests: [unique]}]}]
        sources:
          - name: raw
            freshness: {error_after: {count: 1, period: day}}
            tables:
              - {name: fresh, loaded_at_query: select now()}
              - {name: empty, loaded_at_query: "select null::timestamp"}
              - {name: missing, loaded_at_field: loaded_at}
        """,
}


@pytest.fixture
def shop(project):
    project.write(FILES)
    return project


def test_a_manifest_with_every_kind_of_node_loads(duckdb_project):
    duckdb_project.write(EVERY_KIND_OF_NODE)
    duckdb_project.run("parse")
    manifest = parse_manifest(duckdb_project.artifact("manifest.json"))
    assert manifest.parent_map["model.shop.revenue"] == ["model.shop.customers", "model.shop.orders"]
    assert manifest.child_map["source.shop.raw.customers"] == ["model.shop.stg_customers"]
    assert "model.shop.revenue" in manifest.group_map["money"]
    assert list(manifest.disabled) == ["model.shop.retired"]


def test_a_build_writes_results_and_compiled_code(shop, monkeypatch):
    monkeypatch.setenv("DBT_ENV_CUSTOM_ENV_job", "42")
    shop.configure("on-run-end: [select 1]")
    shop.run("build", fails=True)
    run = parse_run_results(shop.artifact("run_results.json"))
    manifest = parse_manifest(shop.artifact("manifest.json"))
    assert run.metadata.invocation_id == manifest.metadata.invocation_id
    assert run.metadata.env == {"job": "42"}
    assert sorted(shop.statuses().values()) == ["error", "pass", "skipped", "success", "success", "success"]
    code = (shop.dir / "target/compiled/shop/models/staging/a.sql").read_text()
    assert '"app"."codes"' in code
    assert manifest.nodes["model.shop.a"].compiled_code == code
    assert (shop.dir / "target/compiled/shop/models/schema.yml/unique_a_id.sql").exists()


def test_freshness_lists_every_check_even_one_that_could_not_run(shop):
    shop.run("source freshness", fails=True)
    assert len(parse_sources(shop.artifact("sources.json")).results) == 3
    assert shop.statuses("sources.json") == {
        "source.shop.raw.fresh": "pass",
        "source.shop.raw.empty": "error",
        "source.shop.raw.missing": "runtime error",
    }
    assert not (shop.dir / "target/run_results.json").exists()


@pytest.mark.parametrize("secret", ['hunter"2\\é', "20240131"])
def test_a_secret_in_vars_reaches_no_file_and_no_output(shop, monkeypatch, secret):
    monkeypatch.setenv("DBT_ENV_SECRET_NOTE", secret)
    output = shop.run(f"build --debug -s +a --vars 'note: {secret}'")
    assert shop.sql("select note from app.a") == [secret]
    written = [path.read_text() for path in (shop.dir / "target").rglob("*") if path.is_file()]
    assert not any(secret[:6] in text for text in [output, *written])


def test_the_target_path_moves_artifacts_and_write_json_leaves_them_out(shop):
    shop.run("seed --no-write-json")
    assert not list(shop.dir.glob("target/*.json"))
    shop.run("seed --target-path out")
    assert sorted(path.name for path in shop.dir.glob("out/*.json")) == ["manifest.json", "run_results.json"]


def test_an_unwritable_target_path_stops_the_command_before_it_builds(shop):
    shop.write({"target": "a file in the way"})
    assert "--target-path" in shop.run("seed", fails=True)
    assert shop.sql("select to_regclass('app.codes')") == ["~"]
