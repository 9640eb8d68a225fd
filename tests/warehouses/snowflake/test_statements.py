"""What the emulator cannot run, checked on the statements that reach it."""

import re

import pytest
import sqlglot
from sqlglot import exp

QUERY = "select 1 as id, 'a' as v"
DONE = "select 'done' as status"
DOCS = r"""models: [{name: m, description: "it's $$ a\\b", columns: [{name: id, description: "C:\\"}]}]"""
ACCESS = "copy_grants=true, row_access_policy='pol on (id)', table_tag=\"t = 'x'\""
DYNAMIC = "materialized='dynamic_table', snowflake_warehouse='w'"
UNKNOWN_TO_SQLGLOT = re.compile(
    r"show (grants|dynamic)|(alter|drop) dynamic|alter table \S+ (resume recluster|alter column .* comment )"
    r"|grant .* to database role|create .* copy tags"
)


@pytest.fixture
def project(snowflake_project):
    return snowflake_project


def sent(project, config, command="run", sql=QUERY):
    """Build the model, and return its writing statements on one line each, once all have been parsed."""
    project.write({"models/m.sql": f"{{{{ config({config}) }}}}\n{sql}"})
    project.run(command)
    texts = [" ".join(text.split()).replace(project.database_name, "db") for text in project.statements]
    for text in texts:
        if not UNKNOWN_TO_SQLGLOT.match(text):
            assert not sqlglot.parse_one(text, read="snowflake").find(exp.Command), text
    return [text for text in texts if not text.startswith(("show", "select", "describe", "use"))]


def result(*rows):
    """A query that gives these rows of text."""
    cells = (", ".join(f"'{value}' as \"{name}\"" for name, value in row.items()) for row in rows)
    return " union all ".join(f"select {row}" for row in cells)


def test_a_table_with_every_config(project):
    project.write({"models/m.yml": DOCS})
    project.sql("create schema app; create table app.m (id int)")
    project.traffic.answers["create or replace"] = f"create or replace table app.m as {QUERY}"
    project.traffic.answers |= {"set x": DONE, "comment on": DONE}
    config = f"""materialized='table', cluster_by=['id', 'v'], automatic_clustering=true, {ACCESS},
        copy_tags=true, change_tracking=true,
        sql_header='set x = 1;', persist_docs={{'relation': true, 'columns': true}}"""
    assert sent(project, config) == [
        "set x = 1",
        "create or replace transient table db.app.m copy grants copy tags with row access policy pol on (id) "
        f"with tag (t = 'x') change_tracking = true as ( select * from ( {QUERY} ) order by id, v )",
        "alter table db.app.m cluster by (id, v)",
        "alter table db.app.m resume recluster",
        r"comment on table db.app.m is 'it''s $$ a\\b'",
        r"""alter table db.app.m alter column "ID" comment 'C:\\'""",
    ]


def test_a_secure_view_has_its_column_comments_in_its_definition(project):
    project.write({"models/m.yml": DOCS})
    project.sql("create schema app; create view app.m as select 1 as id")
    project.traffic.answers["create or replace"] = DONE
    assert sent(project, "secure=true, copy_grants=true, persist_docs={'columns': true}") == [
        rf"""create or replace secure view db.app.m ( "ID" comment 'C:\\', "V" ) copy grants as ( {QUERY} )"""
    ]


def test_a_contract_is_part_of_the_one_statement(project):
    project.write({
        "models/m.yml": """
models:
  - name: m
    constraints: [{type: primary_key, columns: [id]}]
    columns:
      - {name: v, data_type: string, constraints: [{type: not_null}, {type: check, expression: "v != ''"}]}
      - {name: id, data_type: int}
"""
    })  # fmt: skip
    project.traffic.answers["create table"] = DONE  # fakesnow counts a table's constraint as a column
    assert sent(project, "materialized='table', transient=false, contract={'enforced': true}") == [
        "create table db.app.m ( v TEXT not null, id int, primary key (id) ) "
        f"as ( select v, id from ( {QUERY} ) as model_subq )"
    ]


def test_grants_change_only_what_differs_for_account_roles(project):
    config = """materialized='incremental',
        grants={'select': ['kept', 'ann@example.com', 'database role d.r'], 'all': ['boss']}"""
    sent(project, config)
    held = [
        ("SELECT", "ROLE", "KEPT"),
        ("INSERT", "ROLE", "KEPT"),
        ("SELECT", "ROLE", "kept"),
        ("UPDATE", "ROLE", "BOSS"),
        ("OWNERSHIP", "ROLE", "BUILDER"),
        ("SELECT", "SHARE", "PARTNER"),
    ]
    names = ("privilege", "granted_to", "grantee_name")
    project.traffic.answers["show grants"] = result(*(dict(zip(names, row, strict=True)) for row in held))
    assert [text for text in sent(project, config) if text.startswith(("grant", "revoke"))] == [
        'revoke INSERT on table db.app.m from role "KEPT"',
        'revoke SELECT on table db.app.m from role "kept"',
        'grant select on table db.app.m to role "ann@example.com"',
        "grant select on table db.app.m to database role d.r",
        "grant all on table db.app.m to role boss",
    ]


def test_a_transaction_holds_no_ddl_and_a_widened_column_keeps_its_collation(project):
    config = "materialized='incremental', incremental_strategy='delete+insert', unique_key='id'"
    sent(project, config)
    project.traffic.answers |= {
        "set data type": DONE,
        f"describe table {project.database_name}.app.m__dbt_tmp": result({"name": "V", "type": "VARCHAR(9)"}),
        "describe table": result({"name": "V", "type": "VARCHAR(3) COLLATE ''en-ci''"}),
    }
    texts = sent(project, config)
    assert " ".join(text.split()[0] for text in texts) == "create alter begin delete insert commit drop"
    assert texts[1].endswith("""alter column "V" set data type character varying(9) collate 'en-ci'""")


def test_a_dynamic_table_is_created_with_its_settings(project):
    project.traffic.answers["dynamic table"] = DONE
    config = f"{DYNAMIC}, target_lag='1 minute', refresh_mode='full', cluster_by='id', transient=true"
    assert sent(project, config) == [
        "create transient dynamic table db.app.m target_lag = '1 minute' warehouse = w refresh_mode = FULL "
        f"initialize = ON_CREATE cluster by (id) as ( {QUERY} )"
    ]


def test_a_dynamic_table_follows_its_config(project):
    listed = {"name": "M", "kind": "TABLE", "database_name": project.database_name, "schema_name": "APP"}
    stored = {"target_lag": "1 hour", "warehouse": "W", "refresh_mode": "FULL", "cluster_by": "LINEAR(ID)"}
    project.traffic.answers |= {
        "show objects": result(listed | {"is_dynamic": "Y"}),
        "show dynamic tables": result(listed | stored),
        "dynamic table": DONE,
    }
    same, alter = f"{DYNAMIC}, target_lag='60 minutes', cluster_by=['id']", "alter dynamic table db.app.m"
    changed = f"{DYNAMIC}, target_lag='downstream', refresh_warehouse='big'"
    assert sent(project, same) == []
    assert sent(project, changed) == [
        f"{alter} set target_lag = downstream warehouse = big",
        f"{alter} drop clustering key",
    ]
    unscheduled = sent(project, f"{DYNAMIC}, cluster_by='id'")
    assert unscheduled == [f"{alter} set scheduler = 'DISABLE'", f"{alter} refresh"]
    for config, command in [(same, "run --full-refresh"), (f"{same}, refresh_mode='incremental'", "run")]:
        (text,) = sent(project, config, command)
        assert text.startswith("create or replace dynamic table db.app.m target_lag = '60 minutes'")
    assert sent(project, f"{changed}, on_configuration_change='continue'") == []
    project.write({"models/m.sql": f"{{{{ config({changed}, on_configuration_change='fail') }}}} {QUERY}"})
    assert "changes its target_lag, warehouse, cluster_by" in project.run("run", fails=True)


def test_a_listing_goes_on_from_the_last_name_of_each_page(project):
    project.write({
        "macros/look.sql": """{% macro look() %}
            {{ print(snowflake__list_relations_without_caching('d.s', max_results_per_iter=2).columns['name'] | join('+')) }}
        {% endmacro %}"""
    })  # fmt: skip
    project.traffic.answers |= {
        "limit 2 from 'B''s'": result({"name": "C"}),
        "limit 2": result({"name": "A"}, {"name": "B''s"}),
    }
    assert "A+B's+C" in project.run("run-operation look")


def test_a_project_may_tag_queries_but_its_default_table_does_not_win(project):
    project.write({
        "macros/own.sql": """
            {% macro set_query_tag() %}{% do run_query("alter session set query_tag = 'mine'") %}{{ return('old') }}{% endmacro %}
            {% macro unset_query_tag(tag) %}{% do run_query("alter session set query_tag = '" ~ tag ~ "'") %}{% endmacro %}
            {% materialization table, default %}{{ exceptions.raise_compiler_error('Unused') }}{% endmaterialization %}"""
    })  # fmt: skip
    assert sent(project, "materialized='table'") == [
        "alter session set query_tag = 'mine'",
        f"create transient table db.app.m as ( {QUERY} )",
        "alter session set query_tag = 'old'",
    ]


def test_a_first_build_has_nothing_to_copy_and_replaces_no_table_that_its_look_up_missed(project):
    config = "materialized='incremental', copy_grants=true, copy_tags=true"
    assert sent(project, config) == [f"create transient table db.app.m as ( {QUERY} )"]
    project.sql("insert into app.m values (2, 'kept')")
    project.traffic.answers["show objects like 'M'"] = "show objects like 'OTHER' in schema app"
    assert "already exists" in project.run("run", fails=True)
    assert project.sql("select count(*) from app.m") == ["2"]


@pytest.mark.parametrize(
    ("declared", "stored", "is_changed"),
    [
        ("varchar", 16777216, False),
        ("varchar(20)", 20, False),
        ("varchar", 20, True),
        ("varchar(30)", 20, True),
    ],
)
def test_the_length_that_a_view_gives_a_cast_is_no_change_of_schema(project, declared, stored, is_changed):
    project.sql("create schema app; create table app.m (v varchar)")
    config = "materialized='incremental', on_schema_change='fail', contract={'enforced': true}"
    project.write(
        {
            "models/m.yml": f"models: [{{name: m, columns: [{{name: v, data_type: '{declared}'}}]}}]",
            "models/m.sql": f"{{{{ config({config}) }}}} select 'a' as v",
        }
    )
    project.traffic.answers["describe table"] = lambda sql: result(
        {"name": "V", "type": f"VARCHAR({134217728 if '__dbt_tmp' in sql else stored})"}
    )
    assert ("out of sync" in project.run("run", fails=is_changed)) == is_changed


def test_a_models_hook_outside_the_transaction_does_not_run_and_says_so(project):
    project.sql("create table log (n int)")
    project.configure("seeds: {+post_hook: {sql: insert into log values (1), transaction: false}}")
    hook = "{{ config(post_hook=after_commit('insert into log values (2)')) }}"
    project.write({"models/m.sql": hook + QUERY, "seeds/s.csv": "id\n1"})
    assert "m: as under dbt, a hook with `transaction: false` does not run" in project.run(
        "build --warn-error"
    )
    assert project.sql("select n from log") == ["1"]


def test_what_packages_call_on_the_adapter_and_on_relations(project):
    rows = [("SELECT", "ROLE", "ANALYST"), ("OWNERSHIP", "ROLE", "BUILDER"), ("SELECT", "SHARE", "OUT")]
    project.traffic.answers["show grants"] = result(
        *(dict(zip(("privilege", "granted_to", "grantee_name"), row, strict=True)) for row in rows)
    )
    project.write(
        {
            "models/m.sql": """{{ config(cluster_by=['a', 'b']) }}{% if execute %}
            {% set stored, table = adapter.build_catalog_relation(config.model), this.incorporate(type='table') %}
            {{ adapter.standardize_grants_dict(run_query('show grants on table t')) }} {{ stored.catalog_type }}
            {{ stored.cluster_by }} {{ stored.is_transient }}
            {{ table.needs_to_drop(this.incorporate(type='view')) }} {{ table.needs_to_drop(table) }}
            {{ table.needs_to_drop(none) }}{% endif %}"""
        }
    )
    shown = " ".join(project.run("compile --select m").split())
    assert "{'SELECT': ['ANALYST']} INFO_SCHEMA a, b True True False False" in shown
