"""Materializations on Snowflake, as far as the emulator runs them."""

import pytest

RAW = "create schema raw; create table raw.t (id int, v varchar(3)); insert into raw.t values (1, 'a'), (2, 'b')"
CHANGE = "delete from raw.t; insert into raw.t values (2, 'B'), (3, 'c')"
EVENTS = """
    create schema raw; create table raw.events (id varchar, seen timestamp_ntz);
    insert into raw.events values ('1', '2024-03-01'), ('2', '2025-03-01')
"""
MICROBATCH = {
    "models/sources.yml": "sources: [{name: raw, tables: [{name: events, config: {event_time: seen}}]}]",
    "models/m.sql": """
        {{ config(materialized='incremental', incremental_strategy='microbatch', event_time='seen',
                  batch_size='year', begin='2024-01-01', pre_hook="select 'before {{ this.name }}'",
                  post_hook="select 'after {{ this.name }}'") }}
        select cast(id as int) as id, seen from {{ source('raw', 'events') }}
    """,
}
WINDOW = "--event-time-start 2024-01-01 --event-time-end 2026-01-01"


@pytest.fixture
def project(snowflake_project):
    return snowflake_project


def model(project, config, sql="select * from raw.t"):
    project.write({"models/m.sql": f"{{{{ config({config}) }}}}\n{sql}"})


def rows(project, columns="*", table="app.m"):
    return project.sql(f"select {columns} from {table} order by 1, 2")


def relations(project):
    shown = project.sql(f"show terse objects in schema {project.database_name}.app")
    return sorted("|".join(row.split("|")[1:3]) for row in shown)


@pytest.mark.parametrize("kind", ["view", "table"])
def test_a_rebuild_is_one_look_up_and_one_statement(project, kind):
    project.sql(RAW)
    model(project, f"materialized='{kind}'")
    project.run("run")
    project.sql(CHANGE)
    project.run("run")
    assert [text.split()[0] for text in project.statements] == ["show", "create"]
    assert rows(project) == ["2|B", "3|c"]


def test_a_model_changes_kind_and_a_failed_build_leaves_the_old_one(project):
    project.sql(RAW)
    for kind, stored in [("view", "VIEW"), ("incremental", "TABLE"), ("view", "VIEW"), ("table", "TABLE")]:
        model(project, f"materialized='{kind}'")
        project.run("run")
        for other in ("view", "table"):
            model(project, f"materialized='{other}'", "select missing from raw.t")
            project.run("run", fails=True)
        assert relations(project) == [f"M|{stored}"]
        assert rows(project) == ["1|a", "2|b"]


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        ("", ["1|a", "2|B", "2|b", "3|c"]),
        ("unique_key='id'", ["1|a", "2|B", "3|c"]),
        ("unique_key=['id'], tmp_relation_type='transient'", ["1|a", "2|B", "3|c"]),
        ("unique_key='id', merge_exclude_columns=['v']", ["1|a", "2|b", "3|c"]),
        ("unique_key='id', incremental_strategy='append'", ["1|a", "2|B", "2|b", "3|c"]),
        ("unique_key='id', incremental_strategy='delete+insert'", ["1|a", "2|B", "3|c"]),
        ("incremental_strategy='insert_overwrite'", ["2|B", "3|c"]),
        ("incremental_strategy='insert_overwrite', overwrite_columns=['id']", ["2|~", "3|~"]),
    ],
)
def test_strategies(project, config, expected):
    project.sql(RAW)
    model(project, f"materialized='incremental', {config}")
    project.run("run")
    project.sql(CHANGE)
    project.run("run")
    assert rows(project) == expected
    assert relations(project) == ["M|TABLE"]


def test_a_failed_insert_undoes_its_delete(project):
    project.sql(RAW)
    config = "materialized='incremental', incremental_strategy='delete+insert', unique_key='id'"
    model(project, config, "select id, 1 as n from raw.t")
    project.run("run")
    model(project, config, "select id, v as n from raw.t")
    project.run("run", fails=True)
    assert any(text.startswith("delete") for text in project.statements)
    assert rows(project) == ["1|1", "2|1"]


def test_columns_follow_the_model(project):
    project.sql(RAW)
    config = "materialized='incremental', unique_key='id', on_schema_change='sync_all_columns'"
    model(project, config)
    project.run("run")
    model(project, config, 'select id, 7 as "New one" from raw.t where id = 2')
    project.run("run")
    assert rows(project) == ["1|~", "2|7"]


def test_a_contract_gives_the_order_and_keeps_a_table_that_meets_it(project):
    project.sql(RAW)
    columns = "[{name: v, data_type: string, constraints: [{type: not_null}]}, {name: id, data_type: int}]"
    project.write({"models/m.yml": f"models: [{{name: m, columns: {columns}}}]"})
    config = (
        "materialized='incremental', unique_key='id', on_schema_change='fail', contract={'enforced': true}"
    )
    model(project, config)
    project.run("run")
    project.run("run")
    model(project, config, "select v, v as id from raw.t")
    assert "contract" in project.run("run", fails=True)
    assert rows(project) == ["a|1", "b|2"]


def test_quoting_keeps_the_case_of_names(project):
    project.sql(RAW)
    project.configure("quoting: {identifier: true}")
    model(project, "materialized='incremental', unique_key='id', alias='Mixed case'")
    project.run("run")
    project.sql(CHANGE)
    project.run("run")
    assert relations(project) == ["Mixed case|TABLE"]
    assert rows(project, table='app."Mixed case"') == ["1|a", "2|B", "3|c"]


def test_a_batch_replaces_its_window(project):
    project.sql(EVENTS)
    project.write(MICROBATCH)
    project.run(f"run {WINDOW}")
    project.sql("update raw.events set id = id || '0'")
    project.run("run --event-time-start 2025-01-01 --event-time-end 2026-01-01")
    assert rows(project, "id, year(seen)") == ["1|2024", "20|2025"]


def test_a_full_refresh_of_batches_is_all_or_nothing(project):
    project.sql(EVENTS)
    project.write(MICROBATCH)
    project.run(f"run {WINDOW}")
    project.sql("update raw.events set id = iff(id = '1', '10', 'bad')")
    assert "Batch 2025" in project.run(f"run --full-refresh {WINDOW}", fails=True)
    assert rows(project, "id, year(seen)") == ["1|2024", "2|2025"]

    project.sql("update raw.events set id = '20' where id = 'bad'")
    project.run(f"run --full-refresh {WINDOW}")
    hooks = [text for text in project.statements if text.startswith("select '")]
    assert hooks == ["select 'before m'", "select 'after m'"]
    assert rows(project, "id, year(seen)") == ["10|2024", "20|2025"]
    assert relations(project) == ["M|TABLE"]


def test_a_build_that_cannot_find_its_earlier_batches_stops(project):
    project.sql(EVENTS)
    project.write(MICROBATCH)
    project.run(f"run {WINDOW}")
    project.traffic.answers["like 'M__DBT_BATCHES'"] = "select 'x' as \"name\" where false"
    assert "earlier batches" in project.run(f"run --full-refresh {WINDOW}", fails=True)
    assert rows(project, "id, year(seen)") == ["1|2024", "2|2025"]


def test_an_ephemeral_is_spliced_in_after_snowflakes_own_comments(project):
    query = "with x as (select * from {{ ref('e') }}) select * from x /* the end */"
    project.write({
        "models/e.sql": "{{ config(materialized='ephemeral') }} select 1 as id",
        "models/a.sql": f"// with care\n{query}",
        "models/b.sql": f"/* see models/*.sql */\n{query}",
    })  # fmt: skip
    project.run("run")
    assert rows(project, table="app.a, app.b") == ["1|1"]


def test_a_snapshot_keeps_versions_and_deletions(project):
    project.sql(RAW)
    config = "unique_key='id', strategy='check', check_cols=['v'], hard_deletes='new_record'"
    text = f"{{% snapshot m %}}{{{{ config({config}) }}}} select * from raw.t {{% endsnapshot %}}"
    project.write({"snapshots/m.sql": text})
    project.run("snapshot")
    project.sql(CHANGE)
    project.run("snapshot")
    project.run("snapshot")
    history = project.sql("select id, v, dbt_is_deleted, dbt_valid_to is null from app.m order by 1, 4")
    assert history == ["1|a|False|f", "1|a|True|t", "2|b|False|f", "2|B|False|t", "3|c|False|t"]
    assert relations(project) == ["M|TABLE"]


def test_unit_tests_and_stored_failures(project):
    project.sql(RAW)
    model(project, "schema='new'", "select id, v || '!' as v from {{ source('raw', 't') }}")
    project.write({
        "models/m.yml": r"""
sources: [{name: raw, tables: [{name: t}]}]
models:
  - name: m
    columns: [{name: id, data_tests: [{accepted_values: {values: [1], config: {store_failures: true, alias: odd}}}]}]
unit_tests:
  - {name: u, model: m, given: [{input: "source('raw', 't')", rows: [{v: 'a\'}]}], expect: {rows: [{v: 'a\!'}]}}
"""
    })  # fmt: skip
    project.run("build", fails=True)
    assert sorted(project.statuses().values()) == ["fail", "pass", "success"]
    assert rows(project, table="app_dbt_test__audit.odd") == ["2|1"]


def test_macros_see_relations_and_columns(project):
    project.sql(RAW + "; create view raw.w as select 1 as n")
    project.write({
        "macros/look.sql": """{% macro look() %}
            {% for schema in ('raw', 'absent') %}
              {% set table = api.Relation.create(target.database, schema, 't') %}
              {% set found = adapter.list_relations_without_caching(table.without_identifier()) | sort(attribute='name') %}
              {{ print([
                schema, adapter.check_schema_exists(target.database, schema), schema | upper in adapter.list_schemas(target.database),
                found | map(attribute='type') | join(','), adapter.get_columns_in_relation(table) | map(attribute='data_type') | join(','),
              ] | join('|')) }}
            {% endfor %}
        {% endmacro %}"""
    })  # fmt: skip
    output = project.run("run-operation look")
    assert "raw|True|True|table,view|NUMBER(38,0),character varying(3)\n" in output
    assert "absent|False|False||\n" in output


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ("materialized='table', table_format='iceberg'", "`table_format: iceberg` is not supported"),
        ("materialized='incremental', catalog_name='glue'", "`catalog_name: glue` is not supported"),
        ("materialized='materialized_view'", "Use a dynamic_table"),
        ("materialized='incremental', tmp_relation_type='tabel'", "must be view, table or transient"),
        ("materialized='dynamic_table', target_lag='1 hour'", "needs the config `snowflake_warehouse`"),
        ("materialized='dynamic_table', snowflake_warehouse='w', refresh_mode='x'", "refresh_mode must be"),
    ],
)
def test_a_config_that_cannot_be_built_is_named(project, config, message):
    model(project, config, "select 1 as id")
    assert message in project.run("run", fails=True)
    assert relations(project) == []
