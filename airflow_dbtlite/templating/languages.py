"""Whether a node's materialization takes the language that it is written in."""

from __future__ import annotations

from airflow_dbtlite.errors import CompileError
from airflow_dbtlite.manifest.nodes import Node
from airflow_dbtlite.templating.lookup import MacroIndex


def check_language(macros: MacroIndex, node: Node) -> None:
    """Refuse a materialization that is missing, or that would take a model's Python for SQL."""
    known = (
        ["sql"]
        if node.is_ephemeral
        else macros.materialization(node.config["materialized"]).details["supported_languages"]
    )
    if node.language not in (*known, "sql"):
        raise CompileError(
            f"On this warehouse the materialization '{node.materialized}' only supports languages {known}, "
            f"and this {node.resource_type} is in {node.language}."
        )
