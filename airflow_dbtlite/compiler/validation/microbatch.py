"""The settings that a microbatch model must have."""

from __future__ import annotations

from datetime import datetime

from airflow_dbtlite.errors import CompileError
from airflow_dbtlite.manifest.nodes import Node

BATCH_SIZES = ("hour", "day", "month", "year")


def check_microbatch(node: Node) -> None:
    config = node.config
    if not isinstance(config["event_time"], str):
        raise CompileError("A microbatch model needs `event_time`: the name of its time column.")
    if config["batch_size"] not in BATCH_SIZES:
        raise CompileError(f"A microbatch model needs a `batch_size`: {', '.join(BATCH_SIZES)}.")
    if config["lookback"] is not None and (type(config["lookback"]) is not int or config["lookback"] < 0):
        raise CompileError(f"`lookback` must be a whole number of batches, not {config['lookback']!r}.")
    try:
        datetime.fromisoformat(config["begin"])
    except (TypeError, ValueError):
        raise CompileError("A microbatch model needs `begin`: its first date, as 2024-01-31.") from None
