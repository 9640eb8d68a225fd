"""`dbtlite retry`: reading what is left to do from the last command's run_results.json."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec

from airflow_dbtlite.cli.options import Options
from airflow_dbtlite.errors import CompileError
from airflow_dbtlite.execution.artifacts.builder import RUN_RESULTS
from airflow_dbtlite.execution.results import WAP_KEY
from airflow_dbtlite.masking import MASK
from airflow_dbtlite.templating.invocation import Batches

COMMANDS = ("build", "run", "test", "seed", "snapshot", "compile", "clone", "run-operation")
UNFINISHED = frozenset({"error", "fail", "skipped", "runtime error", "partial success"})
# What the first run passes on, unless `retry` is given its own.
INHERITED = (
    *("profile", "target", "conn_id", "type", "schema", "database", "threads", "macro", "sql"),
    *("full_refresh", "store_failures", "reuse", "fail_fast", "warn_error", "warn_error_options"),
    *("empty", "event_time_start", "event_time_end", "defer", "favor_state", "defer_state"),
)


class _Result(msgspec.Struct):
    unique_id: str
    status: str
    batch_results: Batches | None = None
    adapter_response: dict[str, Any] = {}


class _RunResults(msgspec.Struct):
    results: list[_Result]
    args: dict[str, Any]


def resume(options: Options, folder: Any) -> tuple[Options, dict[str, Batches | None]]:
    """Return the last command's options, and its unfinished nodes with their batches."""
    previous = _read(path := folder / RUN_RESULTS)
    args = previous.args
    if args.get("which") not in COMMANDS:
        raise CompileError(f"`{args.get('which')}` cannot be retried. Run it again instead.", str(path))

    inherited = {name: args[name] for name in INHERITED if name in args and not _is_given(options, name)}
    if not (options.defer_state or inherited.get("defer_state")):
        inherited["defer_state"] = args.get("state")
    if options.favor_state or inherited.get("favor_state"):
        built = (result.unique_id for result in previous.results if result.status in ("success", "reused"))
        inherited["already_built"] = (*args.get("already_built", ()), *built)
    if args.get("sample"):
        inherited["sample"] = msgspec.json.encode(args["sample"]).decode()
    for name in ("vars", "args"):
        if getattr(options, f"{name}_yaml") is None:
            # dbt records only the values.
            inherited[f"{name}_yaml"] = (
                args.get(f"{name}_yaml") or msgspec.json.encode(args.get(name)).decode()
            )
    if hidden := [name.removesuffix("_yaml") for name, value in inherited.items() if MASK in str(value)]:
        flag = f"--{hidden[0].replace('_', '-')}"
        fix = (
            "Run the operation again." if flag in ("--args", "--sql") else f"Pass {flag} to `retry` as well."
        )
        raise CompileError(f"That run's {flag} held a secret, which was not saved. {fix}")
    if options.profiles_dir is None and Path(args.get("profiles_dir") or "", "profiles.yml").is_file():
        inherited["profiles_dir"] = Path(args.get("profiles_dir") or "").resolve()

    # A test that a withheld build passed says nothing of the next build.
    unfinished = {
        result.unique_id: result.batch_results
        for result in previous.results
        if result.status in UNFINISHED or result.adapter_response.get(WAP_KEY) == "withheld"
    }
    return replace(options, which=args["which"], **inherited), unfinished


def _is_given(options: Options, name: str) -> bool:
    return bool(getattr(options, name) != getattr(Options, name))


def _read(path: Path) -> _RunResults:
    try:
        return msgspec.json.decode(path.read_bytes(), type=_RunResults)
    except FileNotFoundError:
        message = (
            f"There is no run to retry: {path} does not exist. Run `dbtlite build` first, or pass --state."
        )
        raise CompileError(message) from None
    except (OSError, msgspec.DecodeError) as error:
        raise CompileError(f"Cannot read the last run ({error}). Run its command again.", str(path)) from None
