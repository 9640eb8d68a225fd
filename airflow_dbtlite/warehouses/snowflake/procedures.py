"""A Python model as a Snowpark procedure."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from airflow_dbtlite.warehouses.snowflake.dialect import quote_text

DEFAULT_PYTHON = "3.10"
SNOWPARK = "snowflake-snowpark-python"
# With `--empty` or `--sample`, a parent is a query in brackets.
HANDLER = """

def main(session):
    def load(name):
        return session.sql(f"select * from {name}") if name.startswith("(") else session.table(name)

    frame = model(dbtObj(load), session)
    if type(frame).__module__.partition(".")[0] == "pandas":
        session.use_database(_dbt_this["database"])
        session.use_schema(_dbt_this["schema"])
        frame = session.create_dataframe(frame)
    kind = "temporary" if _dbt_target["temporary"] else "transient"
    frame.write.save_as_table(_dbt_target["name"], mode="overwrite", table_type=kind)
    return "OK"
"""


def statements(code: str, config: Mapping[str, Any]) -> list[str]:
    """Return what runs the code. A procedure with a name is temporary, so none is left after a kill."""
    definition = "\n".join([*_clauses(config), f"as {quote_text(code + HANDLER)}"])
    if config.get("use_anonymous_sproc", True):
        return [f"with dbt_model as procedure ()\n{definition}\ncall dbt_model()"]
    return [
        f"create or replace temporary procedure dbt_model__dbt_sp()\n{definition}",
        "call dbt_model__dbt_sp()",
    ]


def _clauses(config: Mapping[str, Any]) -> Iterator[str]:
    def listed(key: str) -> list[str]:
        value = config.get(key) or []
        return [value] if isinstance(value, str) else list(map(str, value))

    packages = listed("packages")
    packages += [] if any(package.startswith(SNOWPARK) for package in packages) else [SNOWPARK]
    yield "returns string language python"
    yield f"runtime_version = {quote_text(str(config.get('python_version') or DEFAULT_PYTHON))}"
    yield f"packages = ({', '.join(map(quote_text, packages))})"
    if imports := listed("imports"):
        yield f"imports = ({', '.join(map(quote_text, imports))})"
    if integrations := listed("external_access_integrations"):
        yield f"external_access_integrations = ({', '.join(integrations)})"
    if secrets := config.get("secrets"):
        yield f"secrets = ({', '.join(f'{quote_text(name)} = {secret}' for name, secret in secrets.items())})"
    yield "handler = 'main' execute as caller"
