"""With a password and a secret variable planted, everything that can fail does. Neither shows anywhere."""

import json

from airflow_dbtlite.manifest.cache import cache_dir
from tests.support.postgres import free_port

pytest_plugins = ["tests.support.airflow"]
PASSWORD, SECRET = "hush-hush-password", "hush-hush-secret"
# The warehouse holds both, so that its errors and rows repeat them.
SET_UP = f"create table leak as select '{PASSWORD} {SECRET}' as text"
LEAK = "{% set leak = run_query('select text from leak')[0][0] if execute else '' %}"
BAD_CAST = "select text::int as id from leak"
FAULTS = {
    "models/query.sql": "{{ config(materialized='table') }}" + BAD_CAST,
    "models/hook.sql": f"{{{{ config(post_hook='{BAD_CAST}') }}}} select 1 as id",
    "models/raised.sql": LEAK + "{{ exceptions.raise_compiler_error('Found ' ~ leak) if execute }}",
    "models/python.sql": LEAK + "{{ modules.datetime.date.fromisoformat(leak) if execute }}",
    "models/printed.sql": LEAK + "{{ log(leak, info=true) }}{{ print(leak) }}{{ exceptions.warn(leak) }}"
    "select '{{ leak }}' as text, '{{ target | tojson }} {{ invocation_args_dict | length }}' as shown",
    "models/mocked.sql": LEAK + "select '{{ leak }}' as text",
    "models/all.yml": """
sources:
  - name: raw
    schema: public
    config: {loaded_at_field: "text::timestamp", freshness: {error_after: {count: 1, period: day}}}
    tables: [{name: leak}]
unit_tests: [{name: differs, model: mocked, given: [], expect: {rows: [{text: other}]}}]
""",
    "models/gated.sql": "select 1 as id from {{ source('raw', 'leak') }}",
    "tests/finds.sql": LEAK + "select '{{ leak }}' as text",
    "tests/breaks.sql": BAD_CAST,
    "snapshots/s.sql": "{% snapshot s %}{{ config(strategy='check', check_cols='all', unique_key='id') }}"
    f"{BAD_CAST}{{% endsnapshot %}}",
    "macros/m.sql": f"{{% macro fail() %}}{{{{ run_query('{BAD_CAST}') }}}}{{% endmacro %}}",
}
FAILING = {
    *(f"model.shop.{name}" for name in ("query", "hook", "raised", "python")),
    *("unit_test.shop.mocked.differs", "test.shop.finds", "test.shop.breaks", "snapshot.shop.s"),
    "operation.shop.shop-on-run-end-0",
}


def plant(project):
    project.sql(SET_UP)
    project.configure(f"on-run-end: ['{BAD_CAST}']")
    project.write(FAULTS)


def failed(statuses):
    return {key for key, status in statuses.items() if status in ("error", "fail")}


def leaks_in(*folders):
    files = [file for folder in folders for file in folder.rglob("*") if file.is_file()]
    assert files
    return [str(file) for file in files if b"hush-hush" in file.read_bytes()]


def test_on_the_command_line(project, monkeypatch, tmp_path):
    monkeypatch.setenv("DBTLITE_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("DBT_ENV_SECRET_KEY", SECRET)
    plant(project)
    project.write_profile(password=PASSWORD)
    printed = [project.run("--debug build", fails=True)]
    assert failed(project.statuses()) == FAILING
    assert "Found ***** *****" in printed[0]
    assert leaks_in(project.dir / "target", cache_dir()) == []

    for command in (
        "retry",
        "source freshness",
        "run-operation fail",
        "compile",
        "run --warn-error -s printed",
    ):
        printed.append(project.run(command, fails=True))
        assert leaks_in(project.dir / "target") == []
    secret = "{{ env_var('DBT_ENV_SECRET_KEY') }}"
    for wrong in (
        {"port": free_port()},
        {"dbname": secret},
        {"user": secret},
        {"port": secret},
        {"type": secret},
    ):
        project.write_profile(password=PASSWORD, **wrong)
        printed.append(project.run("--debug run", fails=True))
    for kind in ("git", "tarball"):
        package = {kind: f"http://user:{secret}@127.0.0.1:{free_port()}/kit", "name": "kit"}
        project.write({"packages.yml": json.dumps({"packages": [package]})})
        printed.append(project.run("--debug deps", fails=True))
    assert [text for text in printed if "hush-hush" in text] == []
    assert leaks_in(project.dir / "target", cache_dir()) == []


def test_in_airflow(airflow, project, tmp_path):
    plant(project)
    airflow.write(project, f"dag = DbtLiteDag(DAG_ID, artifacts_path='{tmp_path}/published', **PROJECT)")
    url = project.database.url.replace("unused", PASSWORD)
    planted = {"DBT_ENV_SECRET_KEY": SECRET, "DBTLITE_CACHE_DIR": str(tmp_path / "cache")}
    run = airflow.run(AIRFLOW_CONN_WAREHOUSE=f"{url}?cursor=dictcursor", **planted)
    assert failed(run.statuses()) == FAILING
    assert "invalid input syntax" in run.xcoms["model.query", "results"]["results"][0]["message"]
    assert run.states["freshness.raw.leak"] == "failed"
    assert "hush-hush" not in run.log + repr(run.xcoms)
    assert leaks_in(tmp_path / "published", tmp_path / "cache") == []
    assert list(tmp_path.glob("published/*/*/report.html"))

    airflow.write(project, "dag = DbtLiteDag(DAG_ID, select='query', **PROJECT)")
    closed = url.replace(str(project.database.port), str(free_port()))
    run = airflow.run(AIRFLOW_CONN_WAREHOUSE=closed, **planted)
    assert "Could not connect" in run.log
    assert "hush-hush" not in run.log + repr(run.xcoms)


def test_a_password_that_is_an_ordinary_word_leaves_the_sql_whole(project):
    project.write({"models/m.sql": "select 'postgres' as x"})
    project.write_profile(password="postgres")
    project.run("run")
    assert (project.dir / "target/compiled/shop/models/m.sql").read_text() == "select 'postgres' as x"
