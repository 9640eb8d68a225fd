"""What one command was asked to do."""

from __future__ import annotations

import logging
import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec

from airflow_dbtlite.errors import CompileError
from airflow_dbtlite.execution.nodes.batches import as_utc, floor, shift
from airflow_dbtlite.manifest.selection.criteria import Selection
from airflow_dbtlite.manifest.warn_error import WarnErrorOptions
from airflow_dbtlite.masking import MASK, SECRET_PREFIX
from airflow_dbtlite.project.files import parse_yaml
from airflow_dbtlite.templating.invocation import Window

log = logging.getLogger(__name__)

# What `flags:` in dbt_project.yml may set, and the values that apply if nothing does.
PROJECT_FLAGS: dict[str, Any] = {
    "indirect_selection": "eager",
    "fail_fast": False,
    "warn_error": False,
    "warn_error_options": {},
    "quiet": False,
    "debug": False,
    "log_level": "info",
    "log_format": None,
    "log_level_file": None,
    "log_format_file": None,
    "print": True,
    "use_colors": True,
    "write_json": True,
    "partial_parse": True,
}


@dataclass(frozen=True, kw_only=True)
class Options:
    """A command's flags, under dbt's names. None means not given."""

    which: str
    invocation_command: str
    project_dir: Path | None = None
    profiles_dir: Path | None = None
    profile: str | None = None
    target: str | None = None
    target_path: str | None = None
    state: str | None = None
    defer_state: str | None = None
    conn_id: str | None = None
    type: str | None = None
    schema: str | None = None
    database: str | None = None
    threads: int | None = None
    vars_yaml: str | None = None

    select: tuple[str, ...] = ()
    models: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    selector: str | None = None
    resource_types: tuple[str, ...] = ()
    exclude_resource_types: tuple[str, ...] = ()
    full_refresh: bool = False
    store_failures: bool = False
    reuse: bool = False
    empty: bool = False
    sample: str | None = None
    event_time_start: str | None = None
    event_time_end: str | None = None
    inject_ephemeral_ctes: bool = True
    macro: str | None = None
    sql: str | None = None
    args_yaml: str | None = None
    output: str | None = None
    output_keys: tuple[str, ...] = ()
    show: bool = False
    inline: str | None = None
    inline_direct: str | None = None
    limit: int | None = None
    compile: bool | None = None
    empty_catalog: bool | None = None
    static: bool | None = None

    indirect_selection: str | None = None
    fail_fast: bool | None = None
    warn_error: bool | None = None
    warn_error_options: str | Mapping[str, Any] | None = None
    quiet: bool | None = None
    debug: bool | None = None
    log_level: str | None = None
    log_format: str | None = None
    log_path: str | None = None
    log_level_file: str | None = None
    log_format_file: str | None = None
    log_file_max_bytes: int = 10 << 20
    defer: bool | None = None
    favor_state: bool | None = None
    already_built: tuple[str, ...] = ()  # by the runs that `retry` continues, so never deferred
    print: bool | None = None
    use_colors: bool | None = None
    write_json: bool | None = None
    partial_parse: bool | None = None

    @cached_property
    def vars(self) -> dict[str, Any]:
        return yaml_mapping(self.vars_yaml, "--vars")

    @cached_property
    def args(self) -> dict[str, Any]:
        return yaml_mapping(self.args_yaml, "--args")

    @property
    def warnings_as_errors(self) -> WarnErrorOptions:
        written = self.warn_error_options
        options = written if isinstance(written, Mapping) else yaml_mapping(written, "--warn-error-options")
        for new, old in (("error", "include"), ("warn", "exclude")):
            if new in options and old in options:
                log.warning(
                    "dbt refuses warn_error_options with both `%s` and `%s`. Both count here.", new, old
                )
        return WarnErrorOptions.of(self.warn_error, options)

    @property
    def event_time(self) -> Window | None:
        if not (self.event_time_start or self.event_time_end):
            return None
        try:
            start, end = as_utc(self.event_time_start or ""), as_utc(self.event_time_end or "")
        except ValueError:
            example = "as 2024-01-31 or 2024-01-31T06:00:00"
            raise CompileError(f"Give both --event-time-start and --event-time-end, {example}.") from None
        if start >= end:
            raise CompileError("--event-time-start must be before --event-time-end.")
        return start, end

    @cached_property
    def sample_window(self) -> Window | None:
        if not self.sample:
            return None
        try:
            if relative := re.fullmatch(r"(\d+) +(hour|day|month|year)s?", self.sample.strip().lower()):
                end = datetime.now(UTC)
                whole = floor(end, relative[2])
                return shift(whole, relative[2], -int(relative[1])) + (end - whole), end
            given = yaml_mapping(self.sample, "--sample")
            start, end = as_utc(str(given["start"])), as_utc(str(given["end"]))
        except (CompileError, KeyError, ValueError, OverflowError):
            example = "'3 days', or '{start: 2024-01-01, end: 2024-01-08}'"
            raise CompileError(f"--sample takes hours, days, months or years, as in {example}.") from None
        if start >= end:
            raise CompileError("The `start` of --sample must be before its `end`.")
        return start, end

    @property
    def selection(self) -> Selection:
        return Selection(self.select or self.models, self.exclude, self.selector, self.indirect_selection)

    def with_project_flags(self, flags: Mapping[str, Any]) -> Options:
        unset = {name: default for name, default in PROJECT_FLAGS.items() if getattr(self, name) is None}
        return replace(self, **{name: flags.get(name, default) for name, default in unset.items()})

    def as_arguments(self) -> dict[str, Any]:
        """Return the `args` of run_results.json. The YAML texts stay in it, because JSON would lose dates."""
        given = {name: value for name, value in asdict(self).items() if value is not None}
        plain = {name: _as_json(value) for name, value in given.items()}
        if self.vars_yaml and (hidden := [name for name in self.vars if str(name).startswith(SECRET_PREFIX)]):
            # As typed, a secret may have escapes, and would not be recognised.
            plain["vars_yaml"] = msgspec.json.encode(self.vars | dict.fromkeys(hidden, MASK)).decode()
            plain["invocation_command"] = self.invocation_command.replace(
                self.vars_yaml, str(plain["vars_yaml"])
            )
        if not self.already_built:
            del plain["already_built"]
        if window := self.sample_window:
            plain["sample"] = {"start": window[0].isoformat(), "end": window[1].isoformat()}
        return plain | {"vars": self.vars} | ({"args": self.args} if self.macro else {})


def _as_json(value: object) -> object:
    if isinstance(value, tuple):
        return list(value)
    return str(value) if isinstance(value, Path) else value


def yaml_mapping(text: str | None, flag: str) -> dict[str, Any]:
    value = parse_yaml(text, flag) if text else None
    if value is None:
        return {}
    # YAML reads {day:5} as the key 'day:5', with no value.
    if not isinstance(value, dict) or any(item is None and ":" in str(key) for key, item in value.items()):
        raise CompileError(
            f"{flag} takes a YAML mapping, with a space after each colon: {flag} '{{name: value}}'."
        )
    return dict(value)
