"""What `reuse` always builds, since it could give other rows from the same code and inputs."""

from airflow_dbtlite.execution.reuse.reads import reads_of
from airflow_dbtlite.warehouses.snowflake.dialect import DIALECT
from airflow_dbtlite.warehouses.snowflake.versions import SnowflakeVersions
from tests.execution.reuse.shop import X, built, prepared

EVERYWHERE = {
    "clock": "select current_timestamp as t",
    "date": f"select * from {X} where current_date > '2020-01-01'",
    "chance": "select random() as r",
    "undeclared": "select * from raw.y",
    "in_a_subquery": f"select * from {X} where id in (select id from raw.y)",
    "started": "select '{{ run_started_at.year }}' as y",
    "module": "select {{ modules.datetime.date.today().year }} as y",
    "switched_off": "{{ config(meta={'reuse': false}) }} select 1 as n",
    "hook_reads": "{{ config(post_hook='insert into {{ this }} select n from raw.y') }} select 1 as n",
    "hook_clock": """{{ config(post_hook="update {{ this }} set n = {{ modules.datetime.date.today().year }} where true") }}
        select 1 as n""",
    "hook_branch": """{{ config(materialized='incremental',
        pre_hook="{% if is_incremental() %}delete from {{ this }} where current_date is null{% endif %}") }} select 1 as n""",
    "hook_asks": """{{ config(post_hook="{% if adapter.get_relation(database, 'raw', 'opt_out') %}x{% endif %}") }}
        select 1 as n""",
    "predicate": "{{ config(materialized='incremental', unique_key='id', incremental_predicates=['current_date is not null']) }}"
    f" select * from {X}",
    "hook_copies": "{{ config(post_hook='insert into raw.log select n from {{ this }}') }} select 1 as n",
    "hook_view": "{{ config(post_hook='create or replace view raw.shown as select 1 as n') }} select 1 as n",
    "own_kind": "{{ config(materialized='own') }} select 1 as n",
    "timely": "{{ config(materialized='view') }} select current_date as d",
    "of_timely": "select * from {{ ref('timely') }}",
}
OWN = """{% materialization own, default %}
  {% call statement('main') %}select 1{% endcall %}{{ return({'relations': []}) }}
{% endmaterialization %}"""
SAFE = {
    "plain": f"select id, upper('Buy now') as a, coalesce(n, 0) as m, row_number() over (order by id) as r from {X}",
    "ctes": f"with a as (select * from {X}), b as (select * from a) select * from b",
    "trusted": "{{ config(assume_deterministic=true) }} select random() as r from raw.y",
    "starred": f"select 1 as n {{% for c in adapter.get_columns_in_relation({X[3:-3]}) %}}, {{{{ c.name }}}} as c_{{{{ c.name }}}} {{% endfor %}} from {X}",
    "keyed": f"{{{{ config(materialized='incremental', unique_key='id', incremental_predicates=['abs(1) > 0']) }}}} select * from {X}",
    "logged": "{{ config(post_hook='insert into raw.log values (1)') }} select 1 as n",
}


def check(project, doubtful, safe, setup="select 1"):
    files = {f"models/{name}.sql": sql for name, sql in (doubtful | safe).items()}
    shop = prepared(project, files | {"macros/own.sql": OWN})
    shop.sql(f"create table raw.log (n int); {setup}")
    built(shop)
    reasons = built(shop)
    assert reasons.keys() == doubtful.keys(), reasons
    return reasons


def test_on_every_warehouse(any_project):
    reasons = check(any_project, EVERYWHERE, SAFE)
    assert reasons["undeclared"] == "its SQL reads raw.y, which it does not declare"
    assert reasons["of_timely"].endswith("reads current_date") or "calls" in reasons["of_timely"]


def test_on_postgres(project):
    doubtful = {
        "shadowed": "with outside as (select * from outside) select * from outside",
        "literal": "select 'today'::date as d",
        "dollars": "select $$now$$::timestamp as t",
        "aged": "select age(date '2020-01-01') as a",
        "function": "select raw.total() as n",
        "volatile": "select gen_random_uuid() as u",
        "short_form": "select * from (table raw.y) t",
        "union_form": f"select * from {X} union all table raw.y",
        "catalog": "select count(*) as n from pg_class",
        "guarded": "select * from {{ source('raw', 'y') }}",
        "writes": "{% do run_query('insert into raw.log values (1)') %} select 1 as n",
        "deletes": "{% do run_query('with d as (delete from raw.log returning 1) table d') %} select 1 as n",
        "loads": "{% do run_query('select raw.load()') %} select 1 as n",
        "labels": "select unnest(enum_range(null::raw.state))::text as s",
        "as_column": f"select x.label from {X} x",
        "operator": "select '1'::raw.state # 1 as n",
        "in_config": "{{ config(materialized='incremental', unique_key='n', incremental_predicates=['raw.total() > 0']) }}"
        " select 1 as n",
        "called": "{{ config(post_hook='do $$ begin null; end $$') }} select 1 as n",
    }
    safe = {
        "stable": f"select to_char(date_trunc('day', timestamptz '2024-01-01'), 'YYYY') as y, concat(id) from {X}",
        "recursive": "with recursive c as (select 1 as n union all select n + 1 from c where n < 3) select * from c",
        "between": "select age(date '2021-01-01', date '2020-01-01') as a, replace('a', 'b', 'c') as r",
        "columns": f"select x.id from {X} x",
        "series": "select n from generate_series(1, 3) as g (n)",
    }
    setup = """create extension citext; create table outside (n int); alter table raw.y enable row level security;
        create function raw.total() returns bigint immutable language sql as 'select count(*) from raw.y';
        create function raw.load() returns void language sql as 'insert into raw.log values (1)';
        create function label(raw.x) returns bigint language sql as 'select count(*) from raw.y';
        create function i(raw.x) returns int language sql as 'select 1';
        create type raw.state as enum ('1');
        create function plus(raw.state, int) returns bigint language sql as 'select count(*) from raw.y';
        create operator # (leftarg = raw.state, rightarg = int, function = plus)"""
    check(project, doubtful, safe, setup)


def test_on_duckdb(duckdb_project):
    duckdb_project.write({"rows.csv": "n\n1\n"})
    doubtful = {
        "file": "select * from 'rows.csv'",
        "reader": "select * from read_csv('rows.csv')",
        "macro": "select total() as n",
        "chained": "select current_date.strftime('%Y') as y",
        "today": "select today() as d",
        "sampled": f"select * from {X} using sample 1",
        "by_text": "select * from query_table('raw.y')",
        "in_struct": "select {'at': current_date} as s",
        "shadowed": "with recursive outside as (select * from outside) select * from outside",
        "quoted": 'select "current_date" as d',
        "labels": "select enum_last(null::state) as s",
        "in_files": "{{ config(materialized='external', assume_deterministic=true) }} select 1 as n",
        "growing": "{{ config(materialized='incremental', post_hook='insert into {{ this }} select max(n) from {{ this }}') }}"
        " select 1 as n",
        "counting": "{{ config(materialized='incremental', post_hook='update {{ this }} set n = n + 1') }} select 1 as n",
    }
    safe = {
        "lists": "select date_trunc('day', date '2024-01-01') as sample, [n, 1] as l, {'a': n} as s from range(3) t(n)"
    }
    setup = "create macro total() as (select count(*) from raw.y); create table outside (n int)"
    setup += "; create type state as enum ('a')"
    assert check(duckdb_project, doubtful, safe, setup)["file"] == "its SQL reads a file"


def test_a_template_that_only_now_writes_is_built(project):
    waiting = "run_query('select count(*) from raw.y where id = 3')[0][0]"
    load = f"{{% if execute and {waiting} %}}{{% do run_query('delete from raw.y') %}}{{% endif %}}"
    shop = prepared(project, {"models/m.sql": load + "select 1 as n"})
    assert (built(shop).keys(), built(shop)) == ({"m"}, {})
    shop.sql("insert into raw.y values (3, 3)")
    assert (built(shop).keys(), shop.sql("table raw.y")) == ({"m"}, [])


def test_on_snowflake_a_policy_or_an_unknown_function_is_a_doubt(snowflake_project):
    shop = prepared(
        snowflake_project, {"models/m.sql": f"select * from {X}", "models/f.sql": "select nullif_own(1) as n"}
    )
    shop.traffic.answers["nullif_own"] = lambda sql: sql.replace("nullif_own", "abs")
    built(shop)
    assert built(shop).keys() == {"f"}
    shop.traffic.answers["ref_entity_name => '\"" + shop.database_name + '"."RAW"'] = "select 'hidden'"
    assert "has a policy" in built(shop)["m"]


def test_sql_that_reads_a_stage_is_a_doubt():
    sql = "with z as (select 1 k), a as (select $1 c from @my_stage) select * from a"
    assert "cannot follow" in reads_of(sql, DIALECT, SnowflakeVersions).doubt
