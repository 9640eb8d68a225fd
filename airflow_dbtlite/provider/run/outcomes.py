"""How results leave a task: as its XCom, its log lines and its state."""

from __future__ import annotations

import logging
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import msgspec
from msgspec.structs import replace

from airflow_dbtlite.errors import DbtLiteError, is_retryable
from airflow_dbtlite.execution.results import REASON_KEY, Result, Sample
from airflow_dbtlite.manifest.nodes import BUILT
from airflow_dbtlite.manifest.store import Manifest
from airflow_dbtlite.masking import mask
from airflow_dbtlite.provider.compat import sdk, versions

log = logging.getLogger(__name__)
RESULTS_KEY, ERROR_KEY = "results", "error"
MAX_SQL_IN_XCOM = 250_000
MAX_LINES_IN_ERROR = 20


class Report(msgspec.Struct, frozen=True):
    """A task's results, as its XCom holds them."""

    task_id: str
    results: list[Result]
    pushed_at: float = 0  # tells one attempt from another
    files: str | None = None  # the digest of those that it built from
    fingerprints: dict[str, str | None] = {}  # of the tables that it built
    awaits: list[str] = []  # the tasks whose end it waits for, to emit an asset event
    emits: list[str] = []  # the URIs of such events
    tokens: dict[str, str] = {}  # of a pack: one for each node that blocks nothing, which names its build
    built_on: dict[str, str] = {}  # of a pack: the tokens of the other tasks' nodes that it waited for


def hide_secrets(text: str) -> str:
    """Hide secret environment variables, and what Airflow masks, such as the connection's password."""
    # Airflow stores these texts in PostgreSQL, which has no place for a NUL.
    return str(sdk.redact(mask(text))).replace("\0", "\N{REPLACEMENT CHARACTER}")


@contextmanager
def airflow_errors(context: sdk.Context | None = None) -> Iterator[None]:
    """Turn our errors into Airflow's, so that it retries only if another attempt could pass.

    With `context`, `run_end` learns the error too.
    """
    try:
        yield
    except DbtLiteError as error:
        message = hide_secrets(str(error))
        if context:
            context["ti"].xcom_push(key=ERROR_KEY, value={context["ti"].task_id: message})
        raise (sdk.AirflowException if is_retryable(error) else sdk.AirflowFailException)(message) from None


def pull_errors(context: sdk.Context, task_ids: Sequence[str]) -> dict[str, str]:
    found = (value for value in versions.pull_each(context, task_ids, ERROR_KEY) if isinstance(value, dict))
    return {task_id: message for value in found for task_id, message in value.items()}


def describe(result: Result) -> str:
    message = f": {hide_secrets(result.message)}" if result.message else ""
    if not message and (reason := result.adapter_response.get(REASON_KEY)):
        message = f": ran since {hide_secrets(reason)}"
    return f"{result.status.upper()} {result.unique_id}{message}"


def log_result(result: Result) -> None:
    log.log(result.log_level, "%s (%.2f s)", describe(result), result.execution_time)


def log_problems(results: Sequence[Result]) -> None:
    """Log the warnings and then the failures, with their rows, so that a log ends with them."""
    for result in sorted(results, key=lambda result: result.log_level):
        if (level := result.log_level) > logging.INFO:
            query = result.rows_query and f"See the rows with:\n{result.rows_query}"
            rows = f"Some of the rows:\n{result.sample}" if result.sample else None
            log.log(level, "%s", hide_secrets("\n".join(filter(None, (describe(result), query, rows)))))


def sql_of(results: Sequence[Result]) -> str:
    """Return a task's compiled SQL. Airflow shows only the start of a long text, so failures come first."""
    ordered = sorted(results, key=lambda result: (not result.failed, result.status != "warn"))
    parts = (
        sql.strip() if len(results) == 1 else f"-- {result.status.upper()} {result.unique_id}\n{sql.strip()}"
        for result in ordered
        if (sql := result.compiled_code)
    )
    return hide_secrets("\n\n".join(parts))


def secrets_among(values: Any) -> Iterator[str]:
    """Yield the texts within `values` that Airflow masks, such as a var that came from a secret Variable."""
    if isinstance(values, (Mapping, list, tuple)):
        for value in values.values() if isinstance(values, Mapping) else values:
            yield from secrets_among(value)
    elif isinstance(values, str) and sdk.redact(values) != values:
        yield values


def without_secrets(result: Result) -> Result:
    message, sql = result.message, result.compiled_code
    if sample := result.sample:
        rows = [list(map(hide_secrets, row)) for row in (sample.columns, *sample.rows)]
        result = replace(result, sample=Sample(rows[0], rows[1:]))
    if reason := result.adapter_response.get(REASON_KEY):
        result = replace(
            result, adapter_response=result.adapter_response | {REASON_KEY: hide_secrets(reason)}
        )
    return replace(result, message=message and hide_secrets(message), compiled_code=sql and hide_secrets(sql))


def fit_for_xcom(results: Sequence[Result]) -> list[Result]:
    """Mask the results' secrets, and drop their SQL if it is large.

    XComs live in Airflow's database and show in its UI, so they carry no secret and no bulk.
    """
    if sum(len(result.compiled_code or "") for result in results) > MAX_SQL_IN_XCOM:
        results = [replace(result, compiled_code=None) for result in results]
    return [without_secrets(replace(result, run_code=None)) for result in results]


def push_results(
    context: sdk.Context,
    results: Sequence[Result],
    manifest: Manifest | None = None,
    **of_pack: Any,
) -> Report:
    """Push a task's results. With `manifest`, later tasks can tell which version of each table it built."""
    report = Report(context["ti"].task_id, fit_for_xcom(results), time.time(), **of_pack)
    if manifest:
        from airflow_dbtlite.manifest.fingerprints import Fingerprints

        prints = Fingerprints(manifest)
        ran = (r.unique_id for r in results if not r.failed and r.status != "skipped")
        tables = (key for key in ran if key.partition(".")[0] in BUILT)
        built = {key: prints.of(key) for key in tables}
        report = replace(report, files=manifest.header.files_digest, fingerprints=built)
    push_report(context, report)
    return report


def push_report(context: sdk.Context, report: Report) -> None:
    context["ti"].xcom_push(key=RESULTS_KEY, value=msgspec.json.decode(msgspec.json.encode(report)))


def pull_reports(context: sdk.Context, task_ids: Sequence[str]) -> dict[str, Report]:
    # An XCom backend on object storage gives back the address of a file that has expired.
    found = [value for value in versions.pull_each(context, task_ids, RESULTS_KEY) if isinstance(value, dict)]
    return {report.task_id: report for report in msgspec.convert(found, list[Report])}


def pull_results(context: sdk.Context, task_ids: Sequence[str]) -> dict[str, list[Result]]:
    return {task_id: report.results for task_id, report in pull_reports(context, task_ids).items()}


def state_of(state: str | None, report: Report | None) -> str | None:
    """Return how a task ended. Airflow forgets that when the task leaves the DAG."""
    if state != "removed" or report is None:
        return state
    return "failed" if any(result.failed for result in report.results) else "success"


def summarize(lines: Sequence[str]) -> str:
    more = len(lines) - MAX_LINES_IN_ERROR
    return "\n".join([*lines[:MAX_LINES_IN_ERROR], *([f"... and {more} more"] if more > 0 else [])])


def raise_failures(results: Sequence[Result]) -> None:
    """Fail the task if any result did. Airflow retries it only if another attempt could pass."""
    if failed := [result for result in results if result.failed]:
        retryable = all(result.retryable for result in failed)
        error = sdk.AirflowException if retryable else sdk.AirflowFailException
        raise error(summarize([describe(result) for result in failed]))
