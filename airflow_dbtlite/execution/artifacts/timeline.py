"""When each node of a run ran, and the run's critical path."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from airflow_dbtlite.execution.results import Result

Waits = Mapping[str, Collection[str]]  # what each node directly waited for, by unique id
# A run that was cleared hours later would otherwise be two slivers at the ends of an empty chart.
LONG_PAUSE_SECONDS = 600


@dataclass(frozen=True)
class Span:
    result: Result
    start: float  # seconds since the run began, without long pauses
    seconds: float

    @property
    def end(self) -> float:
        return self.start + self.seconds


@dataclass(frozen=True)
class Timeline:
    spans: list[Span]  # by start
    critical: list[Span]
    seconds: float
    paused_seconds: float


def timeline_of(results: Sequence[Result], waits: Waits) -> Timeline:
    timed = sorted((result for result in results if result.timing), key=lambda r: r.timing[0].started_at)
    spans: dict[str, Span] = {}
    end = paused = 0.0
    for result in timed:
        began = result.timing[0].started_at
        start = (began - timed[0].timing[0].started_at).total_seconds() - paused
        if start - end > LONG_PAUSE_SECONDS:
            start, paused = end, paused + start - end
        span = Span(result, start, (result.timing[-1].completed_at - began).total_seconds())
        spans[result.unique_id], end = span, max(end, span.end)
    return Timeline(list(spans.values()), _critical_path(spans, waits), end, paused)


def _critical_path(spans: Mapping[str, Span], waits: Waits) -> list[Span]:
    """Walk back from the last node to finish, each time to the last one that it waited for."""
    path: list[Span] = []
    candidates = [span for key, span in spans.items() if key in waits]
    while candidates:
        path.append(last := max(candidates, key=lambda span: span.end))
        before = (spans[key] for key in waits.get(last.result.unique_id, ()) if key in spans)
        # A parent that was cleared alone ran after its child, and so did not hold it up.
        candidates = [span for span in before if span.start <= last.start]
    return path[::-1]
