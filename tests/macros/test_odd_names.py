"""Names and descriptions with quotes, semicolons, percent and dollar signs stay text in every statement."""

import json

import pytest

ODD = """'a"; --%s $$ $1 ?\\"""
COLUMN = f"c{ODD}"


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


C = quoted(COLUMN)
SELECT = f"select id, {C} from {{{{ source('raw', 'people') }}}}"
KEYED = {"materialized": "incremental", "unique_key": C, "on_schema_change": "sync_all_columns"}
MODELS = {
    "view": {"materialized": "view"},
    "table": {"materialized": "table", "indexes": [{"columns": [C]}]},
    "contract": {"materialized": "table", "contract": {"enforced": True}},
    "append": {"materialized": "incremental", "on_schema_change": "append_new_columns"},
    "replace": KEYED | {"incremental_strategy": "delete+insert"},
    "merge": KEYED | {"incremental_strategy": "merge"},
}


def described(name, config):
    columns = [
        {"name": "id", "data_type": "integer"},
        {
            "name": COLUMN,
            "quote": True,
            "data_type": "text",
            "description": ODD,
            "constraints": [{"type": "not_null"}] if name == "contract" else [],
            "data_tests": [{"not_null": {"config": {"store_failures": True, "alias": f"t_{name}{ODD}"}}}],
        },
    ]
    shared = {"alias": name + ODD, "schema": ODD, "persist_docs": {"relation": True, "columns": True}}
    return {"name": name, "description": ODD, "config": config | shared, "columns": columns}


@pytest.mark.parametrize("warehouse", ["project", "duckdb_project"])
@pytest.mark.slow
def test_every_kind_of_node_builds_and_rebuilds(request, warehouse):
    project = request.getfixturevalue(warehouse)
    raw = f"{quoted('raw' + ODD)}.{quoted('people' + ODD)}"
    project.sql(f"create schema {quoted('raw' + ODD)}; create table {raw} (id int, {C} text, seen timestamp)")
    project.sql(f"insert into {raw} values (1, 'x', now())")
    models = dict(MODELS)
    if project.type == "postgres":
        project.sql(f"create role {quoted(project.database.name + ODD)}")
        models["held"] = {"materialized": "materialized_view", "indexes": [{"columns": [C]}]}
        models["granted"] = {"materialized": "table", "grants": {"select": [project.database.name + ODD]}}
    fresh = {"loaded_at_field": "seen", "freshness": {"error_after": {"count": 2, "period": "day"}}}
    tables = [{"name": "people", "identifier": "people" + ODD, "config": fresh}]
    check = {"strategy": "check", "check_cols": "all", "unique_key": "id", "hard_deletes": "new_record"}
    rows = [{"id": 2, COLUMN: ODD}]
    properties = {
        "sources": [{"name": "raw", "schema": "raw" + ODD, "tables": tables}],
        "models": [described(name, config) for name, config in models.items()],
        "seeds": [described("seed", {})],
        "snapshots": [described("history", check) | {"relation": "ref('view')"}],
        "unit_tests": [
            {
                "name": "keeps_text",
                "model": "view",
                "given": [{"input": "source('raw', 'people')", "rows": rows}],
                "expect": {"rows": rows},
            }
        ],
    }
    project.write({f"models/{name}.sql": SELECT for name in models})
    project.write({"models/all.yml": json.dumps(properties), "seeds/seed.csv": f"id,{C}\n1,x\n"})

    for command in ("source freshness", "build", "build", "build --full-refresh"):
        project.run(command)
    more = quoted("more" + ODD)
    project.write(
        {f"models/{name}.sql": SELECT.replace("id,", f"id, 1 as {more},") for name in ("replace", "merge")}
    )
    project.run("run --select replace merge")

    def relation(name):
        return f"{quoted('app_' + ODD)}.{quoted(name + ODD)}"

    for name in (*models, "seed", "history"):
        assert project.sql(f"select id, {C} from {relation(name)}") == ["1|x"], name
    assert project.sql(f"select {more} from {relation('merge')}") == ["1"]
    comments = {
        "postgres": "select description from pg_description where objoid > 16384 and objsubid > 0",
        "duckdb": "select comment from duckdb_columns() where comment <> ''",
    }
    assert set(project.sql(comments[project.type])) == {ODD}
