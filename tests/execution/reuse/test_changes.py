"""What `reuse` takes for a change, and what it leaves alone."""

import pytest

from tests.execution.reuse.shop import X, Y, built, prepared
from tests.support import faults

pytestmark = pytest.mark.slow
FILES = {
    "models/staged.sql": f"{{{{ config(materialized='view') }}}} select * from {X}",
    "models/inlined.sql": "{{ config(materialized='ephemeral') }} select * from {{ ref('staged') }}",
    "models/total.sql": "select sum(n) * {{ factor() }} as n from {{ ref('inlined') }}",
    "models/other.sql": f"with y as (select * from {Y}) select id, n from y join {{{{ ref('codes') }}}} using (id)",
    "macros/factor.sql": "{% macro factor() %}{{ var('factor', 1) }}{% endmacro %}",
    "seeds/codes.csv": "id\n1\n2\n",
    "snapshots/history.sql": "{% snapshot history %}{{ config(unique_key='id', strategy='check', check_cols='all') }}"
    f" select * from {Y} {{% endsnapshot %}}",
    "tests/positive.sql": "select * from {{ ref('total') }} where n < 0",
}


def test_only_what_a_change_reaches_is_built(any_project):
    shop = prepared(any_project, FILES)
    assert set(built(shop).values()) == {"no build of it is recorded"}
    assert built(shop) == {}
    assert "Reused 6 nodes, which had taken" in (shop.dir / "target/report.html").read_text()
    for change in (
        "insert into raw.x values (3, 3)",
        "update raw.x set n = 5 - n",
        "delete from raw.x where id = 1",
    ):
        shop.sql(change)
        assert built(shop).keys() == {"staged", "total", "positive"}
    assert shop.sql("select cast(n as int) from app.total") == ["5"]

    shop.sql("truncate table raw.y")
    assert built(shop) == dict.fromkeys(("other", "history"), "source.shop.raw.y has changed")
    shop.write({"seeds/codes.csv": "id\n1\n"})
    assert built(shop).keys() == {"codes", "other"}
    assert built(shop, "--vars 'factor: 2'").keys() == {"total", "positive"}
    shop.write({"macros/factor.sql": "{% macro factor() %}3{% endmacro %}"})
    assert built(shop)["total"] == "its code or config has changed"
    assert "REUSED=6 TOTAL=6" in shop.run("build --reuse")
    assert built(shop, "--full-refresh").keys() >= {"staged", "total", "other", "codes", "history"}


def test_a_change_counts_through_a_view_that_is_not_selected(any_project):
    shop = prepared(any_project, FILES)
    built(shop)
    shop.sql("update raw.x set n = 9")
    assert built(shop, "--select total")["total"] == "model.shop.staged has changed"
    assert shop.sql("select cast(n as int) from app.total") == ["18"]


@pytest.mark.parametrize(
    "change",
    ["drop table app.other", "delete from app.other where id = 1", "alter table app.other add column z int"],
)
def test_a_relation_that_something_else_has_changed_is_built_again(any_project, change):
    shop = prepared(any_project, FILES)
    built(shop)
    shop.sql(change)
    assert built(shop).keys() == {"other"}
    assert shop.sql("select * from app.other order by id") == ["1|1", "2|2"]


def test_so_is_one_that_a_plain_run_has_built_from_other_code(any_project):
    shop = prepared(any_project, FILES)
    built(shop)
    shop.run("run --select total --vars 'factor: 7'")
    assert built(shop)["total"] == "something else has changed its relation"


def test_a_lost_or_unknown_record_costs_a_build(any_project):
    shop = prepared(any_project, {"models/m.sql": f"select * from {X}"})
    for damage in ("drop table {}", "update {} set body = 'x'", "update {} set format_version = 2"):
        built(shop)
        shop.sql(damage.format("app.dbtlite_build_record"))
        assert built(shop) == {"m": "no build of it is recorded"}
    built(shop, "--full-refresh")
    assert shop.sql("select format_version from app.dbtlite_build_record order by 1") == ["1", "2"]


def test_a_test_runs_until_it_passes_and_keeps_blocking(duckdb_project):
    shop = prepared(duckdb_project, FILES | {"models/child.sql": "select * from {{ ref('total') }}"})
    shop.sql("update raw.x set n = -1")
    built(shop, fails=True)
    assert built(shop, fails=True).keys() == {"positive", "child"}
    assert shop.statuses()["model.shop.child"] == "skipped"
    shop.write({"tests/positive.sql": "{{ config(severity='warn') }}" + FILES["tests/positive.sql"]})
    built(shop)
    assert built(shop) == {"positive": "it warned"}


@pytest.mark.parametrize(
    ("hook", "flags", "environment"),
    [
        ("update {{ this }} set n = {{ var('n', 1) }}", "--vars 'n: 2'", {}),
        ("update {{ this }} set n = {{ env_var('REUSE_N', '1') }}", "", {"REUSE_N": "2"}),
        (
            "update {{ this }} set n = {{ context['one' if not var('two', 0) else 'two']() }}",
            "--vars 'two: 1'",
            {},
        ),
    ],
)
def test_what_a_hook_uses_is_code(duckdb_project, monkeypatch, hook, flags, environment):
    macros = "{% macro one() %}1{% endmacro %}{% macro two() %}2{% endmacro %}"
    files = {"models/m.sql": f'{{{{ config(post_hook="{hook}") }}}} select 0 as n', "macros/m.sql": macros}
    shop = prepared(duckdb_project, files)
    built(shop)
    assert built(shop) == {}
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    assert built(shop, flags).keys() == {"m"}
    assert shop.sql("select n from app.m") == ["2"]


INCREMENTAL = (
    "{{ config(materialized='incremental'%s) }} select * from "
    + X
    + " {%% if is_incremental() %%}%s{%% endif %%}"
)
NEWER = " where id > (select max(id) from {{ this }})"


@pytest.mark.parametrize(
    ("config", "rest"),
    [
        ("", NEWER),
        ("", " where id > {{ run_query('select max(id) from ' ~ this)[0][0] }}"),
        (", unique_key='id'", NEWER.replace(">", ">=", 1)),
    ],
)
def test_an_incremental_model_that_has_caught_up_is_reused(any_project, config, rest):
    shop = prepared(any_project, {"models/m.sql": INCREMENTAL % (config, rest)})
    built(shop)
    assert built(shop) == {}
    shop.sql("insert into raw.x values (3, 3)")
    assert (built(shop).keys(), built(shop), built(shop)) == ({"m"}, {}, {})
    assert shop.sql("select id from app.m order by id") == ["1", "2", "3"]


def check_backlog(project, config="", read=""):
    shop = prepared(project, {"models/m.sql": INCREMENTAL % (config, NEWER + read) + " order by id limit 1"})
    shop.sql("insert into raw.x values (3, 3)")
    assert [len(built(shop)) for _ in range(4)] == [1, 1, 1, 0]
    assert shop.sql("select id from app.m order by id") == ["1", "2", "3"]


def test_one_with_a_backlog_goes_on_until_that_is_done(any_project):
    check_backlog(any_project)


@pytest.mark.parametrize("read", [" and current_date is not null", " and id not in (select -id from raw.y)"])
def test_so_does_one_that_is_assumed_to_be_deterministic(duckdb_project, read):
    check_backlog(duckdb_project, ", assume_deterministic=true", read)


@pytest.mark.parametrize(
    "config", ["state={'lag_tolerance': '4h'}", "freshness={'build_after': {'count': 1, 'period': 'day'}}"]
)
def test_new_data_waits_for_the_tolerance_and_new_code_does_not(duckdb_project, config):
    files = {
        "models/p.sql": f"select n from {X}",
        "models/m.sql": f"{{{{ config({config}) }}}} from {{{{ ref('p') }}}}",
    }
    shop = prepared(duckdb_project, files)
    built(shop)
    shop.sql("update raw.x set n = 5")
    assert built(shop).keys() == {"p"}
    shop.write({"models/p.sql": f"select n + {{{{ var('more', 1) }}}} as n from {X}"})
    assert (built(shop, "--select m").keys(), built(shop).keys()) == ({"m"}, {"p", "m"})
    assert built(shop, "--vars 'more: 2'").keys() == built(shop).keys() == {"p", "m"}
    shop.sql(
        """update raw.x set n = 7; update app.dbtlite_build_record set body = json_merge_patch(body, '{"at": 1}')"""
    )
    assert built(shop).keys() == {"p", "m"}


def test_an_edited_seed_does_not_wait_for_the_tolerance(duckdb_project):
    model = "{{ config(state={'lag_tolerance': '4h'}) }} from {{ ref('codes') }}"
    shop = prepared(duckdb_project, {"seeds/codes.csv": "id\n1\n", "models/m.sql": model})
    built(shop)
    shop.write({"seeds/codes.csv": "id\n2\n"})
    shop.run("seed")
    assert (built(shop, "--select m").keys(), shop.sql("from app.m")) == ({"m"}, ["2"])


def test_the_selection_that_a_hook_reads_is_code(duckdb_project):
    hook = "update {{ this }} set n = {{ selected_resources | length }}"
    files = {
        "models/m.sql": f"{{{{ config(post_hook='{hook}') }}}} select 0 as n",
        "models/k.sql": "select 1",
    }
    shop = prepared(duckdb_project, files)
    built(shop, "--select m")
    assert (built(shop).keys(), built(shop), shop.sql("from app.m")) == ({"m", "k"}, {}, ["2"])


def test_a_default_collation_on_duckdb_hides_no_change(duckdb_project):
    shop = prepared(duckdb_project, {"models/m.sql": f"select * from {X}"})
    shop.write_profile(settings={"default_collation": "nocase"})
    shop.sql("create or replace table raw.x as select 'bob' as name")
    built(shop)
    shop.sql("update raw.x set name = 'Bob'")
    assert (built(shop).keys(), shop.sql("from app.m")) == ({"m"}, ["Bob"])


def test_updates_on_all_waits_for_every_input(duckdb_project):
    config = "{{ config(freshness={'build_after': {'count': 0, 'period': 'day', 'updates_on': 'all'}}) }}"
    shop = prepared(
        duckdb_project, {"models/m.sql": f"{config} select * from {X} union all select * from {Y}"}
    )
    built(shop)
    shop.sql("update raw.x set n = 5")
    assert built(shop) == {}
    shop.sql("update raw.y set n = 5")
    assert built(shop).keys() == {"m"}


@pytest.mark.parametrize(
    ("state", "said"),
    [("lag_tolerance: soon", "Give a number and a unit"), ("pre_clone: always", "not supported")],
)
def test_a_setting_that_cannot_be_honoured_is_named(duckdb_project, state, said):
    files = {
        "models/m.sql": "select 1",
        "models/m.yml": f"models: [{{name: m, config: {{state: {{{state}}}}}}}]",
    }
    assert said in prepared(duckdb_project, files).run("build --reuse", fails=True)


def test_a_source_that_only_grows_is_only_counted_also_through_a_view(project):
    shop = prepared(project, FILES, "sources: {+meta: {append_only: true}}")
    built(shop)
    output = shop.run("build --reuse --debug")
    assert "select count(*) from raw.x" in output
    assert "0)) from raw.x" not in output
    shop.sql("insert into raw.x values (0, 0)")
    assert "total" in built(shop)


@pytest.mark.parametrize("kind", ["hugeint", "decimal(38, 0)", "int[]"])
def test_values_with_one_hash_on_duckdb_still_differ(duckdb_project, kind):
    shop = prepared(duckdb_project, {"models/m.sql": f"select * from {X}"})
    first, second = ("[]", "null") if "[" in kind else (0, -1)
    shop.sql(f"create or replace table raw.x as select cast({first} as {kind}) as n")
    built(shop)
    shop.sql(f"update raw.x set n = {second}")
    assert built(shop).keys() == {"m"}


def test_an_enums_new_label_is_a_change(project):
    shop = prepared(project, {"models/m.sql": f"select state::text from {X}"})
    shop.sql("create type state as enum ('a'); alter table raw.x add state state default 'a'")
    built(shop)
    shop.sql("alter type state rename value 'a' to 'z'")
    assert built(shop).keys() == {"m"}


def test_an_increment_that_would_replace_rows_has_not_caught_up(duckdb_project):
    sql = INCREMENTAL.replace("select *", "select 1 as k, id") % (
        ", unique_key='k'",
        NEWER.replace(">", ">=", 1),
    )
    shop = prepared(duckdb_project, {"models/m.sql": sql})
    assert [len(built(shop)) for _ in range(3)] == [1, 1, 0]


def test_a_shared_scan_does_not_vouch_for_rows_that_came_after_it(project):
    tests = (
        "[{name: id, data_tests: [{not_null: {name: a}}]}, {name: n, data_tests: [{not_null: {name: z}}]}]"
    )
    sources = f"sources: [{{name: raw, tables: [{{name: x, columns: {tests}}}]}}]"
    shop = prepared(project, {"models/raw.yml": sources})
    shop.write({"models/m.sql": "{{ config(post_hook='insert into raw.x values (1, null)') }} select 1"})
    runner, warehouse = faults.runner_for(shop, reuse=True)
    shop.run("parse")
    first, last = sorted(key for key in shop.artifact("manifest.json")["nodes"] if key.startswith("test."))
    with warehouse, runner.running([first, "model.shop.m", last]):
        assert [runner.run(key).status for key in (first, "model.shop.m", last)] == [
            "pass",
            "success",
            "fail",
        ]


def test_with_wap_a_withheld_build_is_tried_again_and_a_published_one_is_reused(any_project):
    files = {"models/m.sql": f"{{{{ config(wap=true) }}}} select * from {X}"}
    shop = prepared(any_project, files | {"tests/positive.sql": "select * from {{ ref('m') }} where n < 0"})
    built(shop)
    assert built(shop) == {}
    shop.sql("update raw.x set n = -1")
    for _ in range(2):
        assert built(shop, fails=True).keys() == {"m", "positive"}
    assert shop.sql("select min(n) from app.m") == ["1"]


def test_partitions_count_and_vacuum_does_not(project):
    shop = prepared(project, {"models/m.sql": f"select * from {X}"})
    shop.sql("""
        drop table raw.x; create table raw.x (n int) partition by list (n);
        create table raw.one partition of raw.x for values in (1); create table raw.two (n int);
        insert into raw.one values (1); insert into raw.two values (2)""")
    built(shop)
    shop.sql("vacuum freeze raw.x")
    shop.sql("select pg_stat_reset()")
    assert built(shop) == {}
    shop.sql("alter table raw.x detach partition raw.one; alter table raw.x attach partition raw.two default")
    assert (built(shop).keys(), shop.sql("table app.m")) == ({"m"}, ["2"])


def test_a_row_that_came_during_a_build_and_went_after_it_is_not_missed(project):
    load = "{% if not run_query('select count(*) from raw.y where id = 9')[0][0] %}{{ load() }}{% endif %}"
    macro = "{% macro load() %}insert into raw.x values (9, 9); insert into raw.y values (9, 9){% endmacro %}"
    config = f"""{{{{ config(assume_deterministic=true, pre_hook="{load}") }}}}"""
    shop = prepared(project, {"models/m.sql": f"{config} select * from {X}", "macros/load.sql": macro})
    built(shop)
    shop.sql("delete from raw.x where id = 9")
    assert (built(shop).keys(), shop.sql("select max(id) from app.m")) == ({"m"}, ["2"])


def test_a_role_that_cannot_keep_the_record_builds_everything(project, builder):
    shop = prepared(project, {"models/m.sql": "select 1 as n"})
    shop.sql(f"create schema app authorization {builder}; create table app.dbtlite_build_record ()")
    shop.write_profile(user=builder)
    for _ in range(2):
        assert "Nothing can be reused" in shop.run("build --reuse")
    assert shop.statuses() == {"model.shop.m": "success"}
