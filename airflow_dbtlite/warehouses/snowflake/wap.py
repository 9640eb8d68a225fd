"""Write-audit-publish on Snowflake, where DDL commits. Temporary tables hold what is not yet published."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

from airflow_dbtlite.warehouses.relation import Relation
from airflow_dbtlite.warehouses.wap import WapSupport


class SnowflakeWap(WapSupport):
    transactional_ddl = False

    def __init__(self, execute: Callable[[str], object]) -> None:
        self._execute = execute

    def save_rows(self, sql: str, helper: Relation, file: Path) -> Callable[[], object]:
        self._execute(f"create or replace temporary table {helper.render()} as (\n{sql}\n)")
        return lambda: None

    def copy_table(self, table: Relation, copy: Relation) -> None:
        self._execute(f"create or replace temporary table {copy.render()} clone {table.render()}")
