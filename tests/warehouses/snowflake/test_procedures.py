"""Python models. The emulator runs no procedure, so its text is checked, and its handler run on a stand-in session."""

from unittest.mock import MagicMock

import sqlglot

MODEL = """def model(dbt, session):
    dbt.config(materialized="table", packages=["numpy"], python_version="3.11")
    return dbt.ref("base").filter("v <> '$$\\\\'")
"""


def test_a_model_is_one_procedure_that_fills_a_temporary_table(snowflake_project):
    project, database = snowflake_project, snowflake_project.database_name
    project.write({"models/base.sql": "select 1 as id", "models/m.py": MODEL})
    stand_in = f"create temporary table {database}.app.m__dbt_py as select 7 as id"
    project.traffic.answers["with dbt_model as procedure"] = stand_in
    project.run("run")

    (call,) = (text for text in project.statements if text.startswith("with dbt_model"))
    assert "runtime_version = '3.11'\npackages = ('numpy', 'snowflake-snowpark-python')" in call
    *_, body, _, _, _, _ = sqlglot.tokenize(call, read="snowflake")
    names, session = {}, MagicMock()
    exec(body.text, names)
    names["main"](session)

    session.table.assert_called_once_with(f"{database}.app.base")
    filtered = session.table.return_value.filter
    filtered.assert_called_once_with("v <> '$$\\'")
    (table,), options = filtered.return_value.write.save_as_table.call_args
    assert options == {"mode": "overwrite", "table_type": "temporary"}
    assert table == f"{database}.app.m__dbt_py"
    assert project.sql("select * from app.m") == ["7"]
