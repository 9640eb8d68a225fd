"""Freshness on Snowflake: by column, by query, and from the catalog."""

import json
import time

import pytest

LIMITS = "{warn_after: {count: 1, period: hour}, error_after: {count: 1, period: day}}"


@pytest.fixture
def project(snowflake_project, in_tokyo):
    snowflake_project.sql("create schema raw")
    return snowflake_project


@pytest.fixture
def in_tokyo(snowflake_emulator):
    """Neither the session nor this machine is in UTC."""
    from tests.support.snowflake_emulator import JSONResponse, fake

    run = fake.query_request

    async def run_in_zone(request):
        answer = json.loads((await run(request)).body)
        answer["data"]["parameters"] = [{"name": "TIMEZONE", "value": "Asia/Tokyo"}]
        return JSONResponse(answer)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(fake, "query_request", run_in_zone)
        patch.setenv("TZ", "Asia/Tokyo")
        time.tzset()
        yield
    time.tzset()


def check(project, tables, fails=False):
    source = f"{{name: raw, config: {{freshness: {LIMITS}}}, tables: {tables}}}"
    project.write({"models/sources.yml": f"sources: [{source}]"})
    output = project.run("source freshness", fails=fails)
    results = project.artifact("sources.json")["results"]
    return {result["unique_id"].rpartition(".")[2]: result for result in results}, output


def test_every_timestamp_type_gives_the_same_moment(project):
    project.sql("create table raw.t (ntz timestamp_ntz, ltz timestamp_ltz, tz timestamp_tz)")
    project.sql(
        "insert into raw.t values "
        "('2020-01-01 03:00:00', '2020-01-01 12:00:00+09:00', '2019-12-31 22:00:00-05:00')"
    )
    fields = [f"{{name: {name}, identifier: t, loaded_at_field: {name}}}" for name in ("ntz", "ltz", "tz")]
    query = "{name: query, identifier: t, loaded_at_query: 'select max(tz) from {{ this }}'}"
    results, _ = check(project, f"[{', '.join(fields)}, {query}]", fails=True)

    moments = {name: result["max_loaded_at"][:19] for name, result in results.items()}
    assert moments == dict.fromkeys(("ntz", "ltz", "tz", "query"), "2020-01-01T03:00:00")


def test_without_a_field_the_catalog_gives_the_load_time(project):
    project.sql("create table raw.orders (id int)")
    project.sql('create table raw."Mixed" (id int)')
    tables = """[{name: orders}, {name: quoted, identifier: Mixed, quoting: {identifier: true}},
        {name: written, identifier: '"Mixed"'}, {name: mixed}, {name: nope},
        {name: lower, identifier: orders, quoting: {identifier: true}}]"""
    results, output = check(project, tables, fails=True)

    missing = {name for name, result in results.items() if result["status"] == "runtime error"}
    assert missing == {"mixed", "nope", "lower"}
    assert "raw.nope does not exist" in output
    (altered,) = project.sql(
        "select last_altered::date from information_schema.tables where table_name = 'ORDERS'"
    )
    assert results["orders"]["max_loaded_at"].startswith(altered)
    assert "loaded_at_field" not in project.run("check")


def test_a_filter_without_a_field_gets_a_warning(project):
    _, output = check(project, "[{name: t, config: {freshness: {filter: id > 1}}}]", fails=True)
    assert "`filter` needs `loaded_at_field`" in output


def test_a_project_can_replace_the_catalog_query(project):
    macro = """{% macro snowflake__get_relation_last_modified(information_schema, relations) %}
        {% call statement('mine', fetch_result=true) %}
          select 'RAW' as schema, 'T' as identifier, dateadd(hour, -3, {{ current_timestamp() }}) as last_modified,
            {{ current_timestamp() }} as snapshotted_at
        {% endcall %}
        {{ return(load_result('mine')) }}{% endmacro %}"""
    project.write({"macros/modified.sql": macro})
    assert "raw.t is late: it is 3 hours old" in check(project, "[{name: t}]")[1]


def test_a_load_time_in_the_sessions_zone_keeps_its_moment(project, monkeypatch):
    """Snowflake sends a TIMESTAMP_LTZ, such as last_altered, as an instant without an offset."""
    from fakesnow import rowtype

    monkeypatch.setitem(rowtype.duckdb_to_sf_type, "TIMESTAMP", "timestamp_ltz")
    project.sql("create table raw.t as select '2020-01-01 03:00:00'::timestamp_ntz as loaded")
    assert project.sql("select loaded from raw.t") == ["2020-01-01 12:00:00+09:00"]

    results, _ = check(project, "[{name: t, loaded_at_field: loaded}]", fails=True)
    assert results["t"]["max_loaded_at"].startswith("2020-01-01T03:00:00")
