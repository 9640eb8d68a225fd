"""dbt's flags, as click options."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import click

FOLDER = click.Path(file_okay=False, exists=True, resolve_path=True, path_type=Path)
RESOURCE_TYPES = (
    *("model", "seed", "snapshot", "test", "unit_test", "source", "analysis", "exposure"),
    *("metric", "semantic_model", "saved_query", "function", "default", "all"),
)


class Command(click.Command):
    """A click command whose options may take several values, as in `--select a b`."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        return super().parse_args(ctx, list(self._one_value_each(args)))

    def _one_value_each(self, args: list[str]) -> Iterator[str]:
        greedy = {name for param in self.params if param.multiple for name in param.opts}
        flag, has_value = None, False
        for arg in args:
            if arg.startswith("-"):
                name, equals, _ = arg.partition("=")
                flag, has_value = name if name in greedy else None, bool(equals)
            elif flag:
                if has_value:
                    yield flag
                has_value = True
            yield arg


_OLDER_VARIABLES = {
    "DEFER": ["DBT_DEFER_TO_STATE"],
    "FAVOR_STATE": ["DBT_FAVOR_STATE_MODE"],
    "STATE": ["DBT_ARTIFACT_STATE_PATH"],
}


def _option(names: str, help: str = "", *, env: bool = False, **settings: Any) -> click.Option:
    """Make an option. With `env`, it is also read from dbt's variables: DBT_ENGINE_X, then DBT_X."""
    declarations = names.split()
    if env:
        name = declarations[0].partition("/")[0].strip("-").replace("-", "_").upper()
        settings["envvar"] = [f"DBT_ENGINE_{name}", f"DBT_{name}", *_OLDER_VARIABLES.get(name, ())]
    return click.Option(declarations, help=help, hidden=not help, **settings)


def _switch(name: str, help: str, *aliases: str) -> click.Option:
    """An option that is None when not given, so that `flags:` in dbt_project.yml can fill it."""
    return _option(" ".join([f"--{name}/--no-{name}", *aliases]), help, env=True, default=None)


def _ignored(names: str, **settings: Any) -> click.Option:
    return _option(names, expose_value=False, **settings)


def _refused(names: str, reason: str, *, env: bool = True, **settings: Any) -> click.Option:
    def refuse(_context: click.Context, _param: click.Parameter, value: object) -> None:
        if value:
            raise click.UsageError(f"{names.partition('/')[0]} is not supported. {reason}")

    return _option(names, env=env, expose_value=False, callback=refuse, **settings)


def _resource_types(context: click.Context, param: click.Parameter, values: Sequence[str]) -> tuple[str, ...]:
    choice = click.Choice(RESOURCE_TYPES, case_sensitive=False)
    return tuple(choice.convert(word, param, context) for value in values for word in value.split())


# These tune dbt's own parser, caches and telemetry, and cannot change a result.
NO_EFFECT = [
    *(
        _ignored(f"--{name}/--no-{name}")
        for name in (
            *("cache-selected-only", "populate-cache", "log-cache-events", "introspect", "static-parser"),
            *("partial-parse-file-diff", "use-experimental-parser", "use-fast-test-edges", "use-colors-file"),
            *("version-check", "send-anonymous-usage-stats", "show-all-deprecations", "show-resource-report"),
            *("hints-enabled", "use-v2-parser"),
        )
    ),
    *(_ignored(f"--{name}") for name in ("maximum-seed-size-mib", "sqlparse", "v2-parser", "printer-width")),
]
_LEVELS = click.Choice(["debug", "info", "warn", "error", "none"], case_sensitive=False)
_FORMATS = click.Choice(["text", "debug", "json", "default"], case_sensitive=False)
LOGS = [
    _option("--log-level", "Show messages of this level and above.", env=True, type=_LEVELS),
    _option("--log-format", "With json, print one event a line.", env=True, type=_FORMATS),
    _option("--log-path", "The folder of dbt.log. Default: logs.", env=True),
    _option(
        "--log-level-file",
        "As --log-level, for dbt.log. With none, there is no file.",
        env=True,
        type=_LEVELS,
    ),
    _option("--log-format-file", "As --log-format, for dbt.log.", env=True, type=_FORMATS),
    _option("--log-file-max-bytes", env=True, type=click.IntRange(min=0), default=10 << 20),
]
STATE = [
    _option("--state", "Another run's artifacts: a folder, or an address that a DAG publishes.", env=True),
    _switch("defer", "Read the state's relations where this target lacks its own."),
    _option("--defer-state", "The artifacts to defer to, if not those of --state.", env=True),
    _switch("favor-state", "With --defer: read the state's relations for all that is not selected."),
]
NOT_SUPPORTED = [
    _refused("--record-timing-info", "Use `python -m cProfile -m airflow_dbtlite`.", env=False),
    _refused("--snowflake-projects-otel/--no-snowflake-projects-otel", "Nothing is traced."),
    _refused("--upload-to-artifacts-ingest-api/--no-upload-to-artifacts-ingest-api", "Nothing is uploaded."),
]

# Accepted before the command as well as after it.
GLOBAL = [
    _option(
        "--project-dir",
        "The project. Default: the nearest folder with dbt_project.yml.",
        env=True,
        type=FOLDER,
    ),
    _option(
        "--profiles-dir", "The folder of profiles.yml. Default: here, then ~/.dbt.", env=True, type=FOLDER
    ),
    _option("--profile", "Use this profile instead of the project's.", env=True),
    _option("--target -t", "Use this target of the profile.", env=True),
    _option(
        "--indirect-selection",
        "Which tests of the selected nodes are selected too.",
        env=True,
        type=click.Choice(["eager", "cautious", "buildable", "empty"], case_sensitive=False),
    ),
    _switch("fail-fast", "Stop at the first failure.", "-x"),
    _switch("warn-error", "Treat warnings as errors."),
    _option("--warn-error-options", "Treat some warnings as errors.", env=True, metavar="YAML"),
    _switch("quiet", "Show only errors and print().", "-q"),
    _switch("debug", "Show every SQL statement.", "-d"),
    *LOGS,
    *STATE,
    _switch("print", "Show what templates print()."),
    _switch("use-colors", "Use colours on a terminal."),
    _switch("write-json", "Write the JSON artifacts."),
    _switch("partial-parse", "Reuse the compiled project if nothing has changed."),
    *NO_EFFECT,
    *NOT_SUPPORTED,
]
PROJECT = [
    _option("--vars vars_yaml", "Variables, such as '{day: 2024-01-31}'.", metavar="YAML"),
    _option("--target-path", "Where to write artifacts, relative to the project.", env=True),
    _option("--threads", "How many nodes run at once.", type=click.IntRange(min=1)),
    _option("--conn-id", "Connect through this Airflow connection instead of profiles.yml."),
    _option("--type", "With --conn-id, `check` or `bundle`: the warehouse type, if no profile gives it."),
    _option("--schema", "With --conn-id: the target's schema, instead of the profile's."),
    _option("--database", "With --conn-id: the database, instead of the connection's."),
]
SELECT = _option("--select -s --models --model -m", "The nodes to include.", multiple=True)
SELECT_OR_MODELS = [
    _option("--select -s", "The nodes to include.", multiple=True),
    _option("--models --model -m", "As --select, with --resource-type model.", multiple=True),
]
EXCLUDE = [
    _option("--exclude", "The nodes to leave out.", multiple=True),
    _option("--selector", "A selector of selectors.yml."),
]
RESOURCE_TYPE = [
    _option(
        f"--{prefix}resource-types --{prefix}resource-type",
        help,
        env=True,
        multiple=True,
        callback=_resource_types,
        metavar="TYPE",
    )
    for prefix, help in (
        ("", "Keep only these resource types."),
        ("exclude-", "Leave out these resource types."),
    )
]
FULL_REFRESH = _option("--full-refresh -f", "Rebuild incremental models and seeds.", env=True, is_flag=True)
REUSE = _option("--reuse", "Leave alone what is unchanged since its last good build.", is_flag=True)
STORE_FAILURES = _option("--store-failures", "Keep failing rows in tables.", env=True, is_flag=True)
EMPTY = _option("--empty/--no-empty", "Build with no input rows, to check SQL and types.", env=True)
SAMPLE = _option("--sample", "Read only this time of parents with an event_time, such as '3 days'.", env=True)
PARTIAL_INPUT = [
    EMPTY,
    SAMPLE,
    _option("--event-time-start", "Where microbatch models start, in UTC.", env=True, metavar="TIME"),
    _option("--event-time-end", "The time that they stop before.", env=True, metavar="TIME"),
]
SHOW = _option("--show", "Print some rows of each seed.", is_flag=True)
_INLINE = _option("--inline", "SQL, which may hold Jinja, in place of a selection.")
_TEXT_OR_JSON = _option(
    "--output", "How to print it.", type=click.Choice(["text", "json"], case_sensitive=False), default="text"
)
PREVIEW = [
    _INLINE,
    _option("--inline-direct"),
    _option("--limit", "How many rows to show. With -1, all.", type=int, default=5),
    _TEXT_OR_JSON,
]
DOCS_GENERATE = [
    _option(
        "--compile/--no-compile", "Compile the nodes first, so that the page has their SQL.", default=True
    ),
    _option("--empty-catalog", "Do not ask the warehouse for tables and columns.", is_flag=True),
    _option("--static", "Write the page as static_index.html too.", is_flag=True),
]
DOCS_SERVE = [
    _option("--host", "The address to listen on.", env=True, default="127.0.0.1"),
    _option("--port", "The port.", type=click.IntRange(0, 65535), default=8080),
    _option("--browser/--no-browser", "Open the page.", default=True),
]
COMPILE = [
    _option(
        "--inject-ephemeral-ctes/--no-inject-ephemeral-ctes", "Splice ephemeral models in.", default=True
    ),
    _INLINE,
    _TEXT_OR_JSON,
]
LIST = [
    _option(
        "--output",
        "What to show of each node.",
        type=click.Choice(["selector", "name", "path", "json"], case_sensitive=False),
        default="selector",
    ),
    _option(
        "--output-keys", "With --output json: the keys to show, such as name config.schema.", multiple=True
    ),
]
FRESHNESS_OUTPUT = _option("--output -o", "Write sources.json to this file instead.", metavar="FILE")
MACRO = _option("--macro", "Show which definition of this macro wins, and why.", metavar="NAME")
OPERATION = [
    click.Argument(["macro"], required=False),
    _option("--sql", "Run this SQL, which may hold Jinja, instead of a macro."),
    _option("--args args_yaml", "The macro's arguments, such as '{days: 7}'.", metavar="YAML"),
]
_FILES = [option for option in PROJECT if option.name in ("vars_yaml", "target_path")]
DEPS: list[click.Parameter] = [
    _option("--upgrade", "Resolve again, whatever package-lock.yml says.", is_flag=True),
    _option("--lock", "Write package-lock.yml and install nothing.", is_flag=True),
    _switch("version-check", "Pass over hub releases that require another version of dbt."),
    *(
        _refused(name, "Add the package to packages.yml.", env=False)
        for name in ("--add-package", "--source")
    ),
    *_FILES,
    *(option for option in GLOBAL if option.name != "version_check"),
]
CLEAN: list[click.Parameter] = [
    _ignored("--clean-project-files-only", is_flag=True),
    _refused("--no-clean-project-files-only", "Only the project is cleaned.", env=False, is_flag=True),
    *_FILES,
    *GLOBAL,
]
# `debug` reports a folder that is missing, and `init` makes it.
_ANY_PROFILES = [
    *(option for option in GLOBAL if option.name != "profiles_dir"),
    _option("--profiles-dir", "The folder of profiles.yml.", env=True, type=click.Path(path_type=Path)),
]
DEBUG: list[click.Parameter] = [
    _option("--connection", "Check only the connection.", is_flag=True),
    _option("--config-dir", "Show the folder of profiles.yml, and stop.", is_flag=True),
    *PROJECT,
    *_ANY_PROFILES,
]
INIT: list[click.Parameter] = [
    click.Argument(["name"], required=False),
    _option("--skip-profile-setup -s", "Ask nothing about the warehouse.", is_flag=True),
    _option("--skip-debug", "Do not try the new profile.", is_flag=True),
    *_FILES,
    *_ANY_PROFILES,
]
