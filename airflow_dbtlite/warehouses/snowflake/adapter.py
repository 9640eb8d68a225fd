"""The methods of `adapter` that Snowflake adds or changes."""

from __future__ import annotations

import logging
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from airflow_dbtlite.errors import CompileError
from airflow_dbtlite.warehouses.outcome import StatementError

log = logging.getLogger(__name__)
UNBOUNDED_SIZE = 16_777_216


def unless_missing(_adapter: object, read: Callable[..., Any], *args: Any) -> Any:
    """Return no rows where Snowflake answers a question about a missing object with an error."""
    try:
        return read(*args)
    except StatementError as error:
        if error.code not in ("02000", "42S02"):
            raise
        return []


def log_warning(_adapter: object, message: str) -> None:
    """Log a warning that dbt lacks, and that is therefore never an error."""
    log.warning("%s", message)


def standardize_grants_dict(_adapter: object, grants_table: Iterable[Any]) -> dict[str, list[str]]:
    """Read `show grants`. Ownership, shares and database roles are managed elsewhere."""
    held: dict[str, list[str]] = {}
    for row in grants_table:
        if row["privilege"] != "OWNERSHIP" and row["granted_to"] not in ("SHARE", "DATABASE_ROLE"):
            held.setdefault(row["privilege"], []).append(row["grantee_name"])
    return held


def build_catalog_relation(_adapter: object, model: Mapping[str, Any]) -> dict[str, Any]:
    """Return how a model is stored. It can only be in Snowflake's own catalog."""
    config = model["config"]
    for key, native in (("table_format", "default"), ("catalog_name", "info_schema")):
        if str(config.get(key) or native).lower() != native:
            raise CompileError(f"`{key}: {config[key]}` is not supported, because Iceberg tables are not.")
    keys, tracking = config.get("cluster_by"), config.get("change_tracking")
    return dict.fromkeys(("external_volume", "file_format")) | {
        "catalog_type": "INFO_SCHEMA",
        "catalog_name": "INFO_SCHEMA",
        "table_format": "DEFAULT",
        "cluster_by": ", ".join(keys) if isinstance(keys, list) else keys,
        "automatic_clustering": bool(config.get("automatic_clustering")),
        "is_transient": config.get("transient") is not False,
        "change_tracking": None if tracking is None else str(tracking).upper(),
    }


def with_declared_lengths(
    _adapter: object, columns: Iterable[Any], stored: Iterable[Any], declared: Iterable[Mapping[str, Any]]
) -> list[Any]:
    """Give each text column the length that its contract declares. Without one, any greatest will do."""
    lengths = {column.name.upper(): column.char_size or 0 for column in stored}
    types = {column["name"].upper(): column["data_type"] for column in declared}

    def corrected() -> Iterator[Any]:
        for column in columns:
            name = column.name.upper()
            if column.is_string() and (written := re.search(r"\(\s*(\d+)", types.get(name, ""))):
                column = replace(column, char_size=int(written[1]))
            elif column.is_string() and min(lengths.get(name, 0), column.char_size or 0) >= UNBOUNDED_SIZE:
                column = replace(column, char_size=lengths[name])
            yield column

    return list(corrected())


METHODS: Mapping[str, Callable[..., Any]] = {
    method.__name__: method
    for method in (
        unless_missing,
        log_warning,
        standardize_grants_dict,
        build_catalog_relation,
        with_declared_lengths,
    )
}
