"""Which batches a microbatch model builds. All times are UTC."""

from __future__ import annotations

from datetime import UTC, datetime, timedelta
from typing import Any

from airflow_dbtlite.templating.invocation import Invocation, Window

ID_FORMATS = {"hour": "%Y%m%dT%H", "day": "%Y%m%d", "month": "%Y%m", "year": "%Y"}
_FIRST = {"minute": 0, "second": 0, "microsecond": 0, "hour": 0, "day": 1, "month": 1}
_KEPT_FROM = {"hour": 3, "day": 4, "month": 5, "year": 6}  # how many of those parts a batch's start resets


def as_utc(text: str) -> datetime:
    moment = datetime.fromisoformat(text)
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


def floor(moment: datetime, size: str) -> datetime:
    parts: dict[str, Any] = dict(list(_FIRST.items())[: _KEPT_FROM[size]])
    return moment.astimezone(UTC).replace(**parts)


def shift(start: datetime, size: str, count: int) -> datetime:
    """Return the start of the batch that lies `count` batches from the one at `start`."""
    if size in ("hour", "day"):
        return start + timedelta(**{f"{size}s": count})
    year, month = divmod(start.year * 12 + start.month - 1 + count * (12 if size == "year" else 1), 12)
    return start.replace(year=year, month=month + 1)


def ceiling(moment: datetime, size: str) -> datetime:
    start = floor(moment, size)
    return start if start == moment else shift(start, size, 1)


def plan_batches(
    config: dict[str, Any], invocation: Invocation, *, from_begin: bool, replaces: bool = False
) -> list[Window]:
    """Return the window of each batch to build.

    `from_begin` says that the table has no rows to add to, and `replaces` that an earlier one will be lost.
    """
    size, lookback = config["batch_size"], config["lookback"] or 0
    begin = floor(as_utc(config["begin"]), size)
    if invocation.data_interval:
        # What a DAG run adds to a table never depends on the clock, so a clear repeats it exactly.
        interval = invocation.event_time or invocation.data_interval
        first = floor(interval[0], size)
        end = max(ceiling(interval[1], size), shift(first, size, 1))
        start = first if invocation.event_time else min(first, max(begin, shift(first, size, -lookback)))
        if from_begin:
            start = min(start, begin)
        if from_begin and replaces:  # later runs have built the days after this one's
            end = max(end, ceiling(datetime.now(UTC), size))
    elif window := invocation.event_time:
        start, end = floor(window[0], size), ceiling(window[1], size)
    else:
        end = ceiling(invocation.started_at, size)
        start = begin if from_begin else shift(end, size, -lookback - 1)
    batches = [(start, shift(start, size, 1))]
    while batches[-1][1] < end:
        batches.append((batches[-1][1], shift(batches[-1][1], size, 1)))
    return batches
