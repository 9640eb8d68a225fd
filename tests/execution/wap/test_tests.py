"""Which tests decide, what a failure blocks, and where `wap` is refused."""

import pytest

from tests.execution.wap.stories import Shop

FILES = {
    "models/parent.sql": "{{ config(materialized='table') }} select * from raw.parents",
    "models/sibling.sql": "{{ config(materialized='table') }} select 1 as id",
    "models/m.sql": "{{ config(materialized='table', wap=true) }} select * from raw.t -- {{ ref('parent') }}",
    "models/inlined.sql": "{{ config(materialized='ephemeral') }} select * from {{ ref('m') }}",
    "models/child.sql": "{{ config(materialized='table') }} select * from {{ ref('m') }}",
    "tests/alone.sql": "select * from {{ ref('m') }} where id is null",
    "tests/inlines.sql": "select * from {{ ref('inlined') }} where id = 9",
    "tests/to_parent.sql": "select id from {{ ref('m') }} except select id from {{ ref('parent') }}",
    "tests/to_sibling.sql": "select id from {{ ref('m') }} except select id from {{ ref('sibling') }}",
    "tests/to_child.sql": "select id from {{ ref('m') }} except select id from {{ ref('child') }}",
}


def prepared(project):
    project.write(FILES)
    project.sql("""
        create schema raw; create table raw.t as select 1 as id;
        create table raw.parents as select unnest(array[1, 2, 9]) as id""")
    return project


def by_name(statuses):
    return {key.split(".")[2]: status for key, status in statuses.items()}


@pytest.fixture
def shop(duckdb_project):
    prepared(duckdb_project).run("build")
    return duckdb_project


def test_the_plan_says_which_tests_decide(shop):
    said = "It is published once these pass: alone, inlines, to_parent. These run afterwards: to_child, to_sibling."
    assert said in shop.run("check")
    assert said in shop.run("build")


@pytest.mark.parametrize(("id", "test"), [(3, "to_parent"), (9, "inlines")])
def test_a_test_of_what_is_built_already_withholds_and_blocks(shop, id, test):
    shop.sql(f"update raw.t set id = {id}")
    shop.run("build", fails=True)
    passed = dict.fromkeys(("alone", "inlines", "to_parent"), "pass")
    blocked = dict.fromkeys(("child", "to_child", "to_sibling"), "skipped")
    built = {"parent": "success", "sibling": "success", "m": "error"}
    assert by_name(shop.statuses()) == passed | blocked | built | {test: "fail"}
    assert shop.sql("select id from app.m") == ["1"]
    report = (shop.dir / "target/report.html").read_text()
    assert "Not published" in report
    assert "Live with rows that failed" not in report


def test_a_test_of_a_sibling_runs_afterwards_unless_the_run_leaves_that_alone(shop):
    shop.sql("update raw.t set id = 2")
    shop.run("build --select m", fails=True)
    assert (shop.sql("select id from app.m"), by_name(shop.statuses())["m"]) == (["1"], "error")
    shop.run("build", fails=True)
    assert (shop.sql("select id from app.m"), by_name(shop.statuses())["to_sibling"]) == (["2"], "fail")


def test_a_retry_repeats_the_tests_that_had_passed(shop):
    shop.sql("update raw.t set id = 3")
    shop.run("build", fails=True)
    shop.sql("update raw.t set id = 9")
    shop.run("retry", fails=True)
    assert (shop.sql("select id from app.m"), by_name(shop.statuses())["inlines"]) == (["1"], "fail")
    shop.sql("update raw.t set id = 1")
    shop.run("retry")


@pytest.mark.parametrize("flags", ["", "--fail-fast"])
def test_on_error_continue_lets_no_child_past_a_withheld_build(shop, flags):
    shop.configure("models: {shop: {m: {+on_error: continue}}}")
    shop.sql("update raw.t set id = 9")
    shop.run(f"build {flags}", fails=True)
    statuses = by_name(shop.statuses())
    assert (statuses["child"], statuses["inlines"]) == ("skipped", "fail")


@pytest.mark.parametrize("command", ["run", "build --exclude resource_type:test"])
def test_without_its_tests_a_node_is_published_and_says_so(shop, command):
    shop.sql("update raw.t set id = 3")
    assert "published untested" in shop.run(command)
    assert shop.sql("select id from app.m") == ["3"]
    assert "Published untested" in (shop.dir / "target/report.html").read_text()


def test_a_test_that_ends_duckdbs_transaction_withholds_the_build(duckdb_project):
    shop = Shop(duckdb_project, "merge")
    shop.build(1)
    duckdb_project.write({"tests/a_cast.sql": "select * from {{ ref('m') }} where cast('x' || n as int) = 0"})
    shop.build(2, fails=True)
    assert (shop.result("a_cast")["status"], shop.result("positive")["status"]) == ("error", "skipped")
    assert shop.rows() == ["1|1"]


@pytest.mark.parametrize(
    ("folder", "own", "is_on"),
    [
        ("+wap: true", "", True),
        ("+meta: {wap: true}", "", True),
        ("+wap: true", "meta={'wap': false}", False),
        ("+wap: false", "meta={'wap': true}", True),
        ("+meta: {wap: true}", "wap=false", False),
        ("+wap: \"{{ env_var('WAP', 'true') }}\"", "", True),
    ],
)
def test_the_nearest_setting_wins(duckdb_project, folder, own, is_on):
    duckdb_project.configure(f"models:\n  {folder}")
    duckdb_project.write(
        {
            "models/m.sql": f"{{{{ config(materialized='table', {own}) }}}} select 1 as id",
            "models/inlined.sql": "{{ config(materialized='ephemeral') }} select 1 as id",
            "tests/fails.sql": "select * from {{ ref('m') }}",
        }
    )
    duckdb_project.run("build", fails=True)
    assert duckdb_project.statuses()["model.shop.m"] == ("error" if is_on else "success")


@pytest.mark.parametrize(
    ("kind", "said"),
    [
        ("materialized_view", "'materialized_view' does not support `wap`"),
        ("ephemeral", "'ephemeral' publishes nothing"),
        ("own", "'own' does not support `wap`"),
        ("table", "'table' of shop replaces the built-in one"),
    ],
)
def test_a_materialization_that_cannot_hold_a_build_back_is_refused_at_parse(project, kind, said):
    block = "{%% materialization %s, default %%}{%% endmaterialization %%}"
    project.write(
        {
            "macros/own.sql": block % "own" + block % "table",
            "models/m.sql": f"{{{{ config(materialized='{kind}', wap=true) }}}} select 1",
        }
    )
    output = project.run("parse", fails=True)
    assert "models/m.sql:1" in output
    assert said in " ".join(output.split())


def test_a_setting_that_is_no_switch_is_warned_of(duckdb_project):
    duckdb_project.write({"models/m.sql": "{{ config(meta={'wap': 'always'}) }} select 1"})
    assert "`wap` is 'always', so it is off" in duckdb_project.run("parse")
