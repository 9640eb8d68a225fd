"""The rows that `show` prints. Nothing is built."""

from __future__ import annotations

from typing import Any

from msgspec.structs import replace

from airflow_dbtlite.errors import CompileError
from airflow_dbtlite.execution.results import Result
from airflow_dbtlite.manifest.nodes import Node
from airflow_dbtlite.templating.context.running import RunContext
from airflow_dbtlite.templating.context.seeds import load_agate_table
from airflow_dbtlite.templating.context.tables import real_table


class Previews:
    """Keeps the agate table of each node that it is given, with at most `limit` rows."""

    def __init__(self, limit: int | None) -> None:
        self._limit = limit
        self.tables: dict[str, Any] = {}

    def __call__(self, context: RunContext, node: Node) -> Result:
        result = Result(unique_id=node.unique_id, status="success")
        if node.resource_type == "seed":
            table = real_table(load_agate_table(context))
            self.tables[node.unique_id] = table if self._limit is None else table.limit(self._limit)
            return result
        if node.language != "sql" or node.resource_type == "function":
            raise CompileError(f"Only a query can be shown. Build '{node.name}', and read it with --inline.")
        header = context.config.get("sql_header")
        sql = str(context.call("get_show_sql", context.model["compiled_code"], header, self._limit))
        # The transaction is never committed.
        response, table = context.adapter.execute(sql, auto_begin=True, fetch=True)
        self.tables[node.unique_id] = real_table(table)
        return replace(result, compiled_code=sql, adapter_response=response.to_dict())
