"""DuckDB's SQL text. Its parser comes from PostgreSQL's."""

from airflow_dbtlite.warehouses.postgres.dialect import DIALECT, quote_name, quote_text

__all__ = ["DIALECT", "quote_name", "quote_text"]
