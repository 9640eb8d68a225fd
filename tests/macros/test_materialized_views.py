import pytest

INDEXES = "select split_part(indexdef, 'USING ', 2) from pg_indexes where tablename = 'm'"


def view(**config):
    config["materialized"] = "materialized_view"
    return {"models/m.sql": f'{{{{ config({config}) }}}} select a, 1 as "B b" from public.t'}


def test_a_run_refreshes_and_keeps_indexes_and_comments(project):
    project.sql("create table t as select 1 as a")
    indexes = [{"columns": ["a desc"]}]
    project.write(view(indexes=indexes, on_configuration_change="fail", persist_docs={"columns": True}))
    project.write(
        {"models/m.yml": "models: [{name: m, columns: [{name: B b, quote: true, description: hi}]}]"}
    )
    for a, command in enumerate(("run", "run", "run --full-refresh")):
        project.sql(f"update t set a = {a}")
        project.run(command)
        assert project.sql("select a, col_description('app.m'::regclass, 2) from app.m") == [f"{a}|hi"]
        assert project.sql(INDEXES) == ["btree (a DESC)"]


@pytest.mark.parametrize(
    ("choice", "index", "a"),
    [("apply", "hash (a)", "2"), ("continue", "btree (a)", "1"), ("fail", "btree (a)", "1")],
)
def test_changed_indexes(project, choice, index, a):
    project.sql("create table t as select 1 as a")
    project.write(view(indexes=[{"columns": ["a"]}]))
    project.run("run")
    project.sql("update t set a = 2")
    project.write(view(indexes=[{"columns": ["a"], "type": "hash"}], on_configuration_change=choice))
    project.run("run", fails=choice == "fail")
    assert project.sql(INDEXES) == [index]
    assert project.sql("select a from app.m") == [a]


def test_duckdb_refuses_by_name(duckdb_project):
    duckdb_project.write(view())
    assert "'materialized_view' is not supported on duckdb" in duckdb_project.run("run", fails=True)
