"""The `dbtlite` command: its subcommands and exit codes. The engine is imported only when one runs."""

from __future__ import annotations

import atexit
import gc
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import Any, NoReturn

import click
from click.core import ParameterSource

from airflow_dbtlite.cli import flags
from airflow_dbtlite.collector import collector_paused
from airflow_dbtlite.errors import DbtLiteError
from airflow_dbtlite.masking import mask
from airflow_dbtlite.project.env_file import env_file_loaded
from airflow_dbtlite.version import DBT_VERSION, __version__

# dbt's exit codes.
SUCCEEDED, NODES_FAILED, COULD_NOT_RUN = 0, 1, 2
_MODULES = {"list": "ls", "run-operation": "run_operation"} | {
    name: name for name in ("parse", "bundle", "check", "compile")
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted([*self.commands, "demo"])

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name == "demo":
            from airflow_dbtlite.cli.commands.demo import demo

            return demo
        if cmd_name in ("clone", "debug", "docs", "init", "show"):
            raise click.UsageError(f"dbt's `{cmd_name}` command is not supported.", ctx)
        return super().get_command(ctx, "ls" if cmd_name == "list" else cmd_name)


class _SourceCommands(click.Group):
    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return super().get_command(ctx, cmd_name.removeprefix("snapshot-"))  # its old name


def _with_global_flags(context: click.Context, given: dict[str, Any]) -> dict[str, Any]:
    """Add the flags that stand before the command, unless they are repeated after it."""
    root = context.find_root()
    return given | {
        name: value
        for name, value in root.params.items()
        if root.get_parameter_source(name) is ParameterSource.COMMANDLINE
        and context.get_parameter_source(name) is not ParameterSource.COMMANDLINE
    }


def _command(name: str, help: str, *params: click.Parameter, which: str | None = None) -> click.Command:
    @click.pass_context
    def callback(context: click.Context, /, **given: Any) -> int:
        with collector_paused():
            from airflow_dbtlite.cli.options import Options
            from airflow_dbtlite.cli.session import command_session

        options = Options(
            which=which or name, invocation_command=context.obj, **_with_global_flags(context, given)
        )
        with command_session(options) as session:
            # `retry` has become the command that it repeats.
            name_of_module = _MODULES.get(session.options.which, "build")
            with collector_paused():
                module = import_module(f"{__package__}.commands.{name_of_module}")
            return SUCCEEDED if module.execute(session) else NODES_FAILED

    state = flags.STATE if name == "retry" else flags.NO_STATE_FLAG
    return flags.Command(
        name, help=help, callback=callback, params=[*params, *flags.PROJECT, state, *flags.GLOBAL]
    )


@click.pass_context
def _deps(
    context: click.Context, /, upgrade: bool, lock: bool, version_check: bool | None, **given: Any
) -> None:
    from airflow_dbtlite.cli.commands.deps import deps
    from airflow_dbtlite.cli.options import Options

    options = Options(which="deps", invocation_command=context.obj, **_with_global_flags(context, given))
    deps(options, upgrade=upgrade, lock=lock, version_check=version_check)


@click.pass_context
def _clean(context: click.Context, /, **given: Any) -> None:
    from airflow_dbtlite.cli.commands.clean import clean
    from airflow_dbtlite.cli.options import Options

    clean(Options(which="clean", invocation_command=context.obj, **_with_global_flags(context, given)))


_SELECTION = (flags.SELECT, *flags.EXCLUDE)
_MODELS = (*_SELECTION, flags.FULL_REFRESH, *flags.PARTIAL_INPUT)
_TESTS = (*flags.RESOURCE_TYPE, flags.STORE_FAILURES)
_LISTING = (*flags.SELECT_OR_MODELS, *flags.EXCLUDE, *flags.RESOURCE_TYPE, *flags.LIST)
_FRESHNESS = _command("freshness", "Check how old the sources are.", *_SELECTION, flags.FRESHNESS_OUTPUT)

dbtlite = _Commands(
    "dbtlite",
    help="Run a dbt project, with no dbt installed.",
    params=[*flags.GLOBAL],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    commands=[
        _command("build", "Run seeds, snapshots, models and tests in order.", *_MODELS, *_TESTS, flags.SHOW),
        _command("run", "Run models.", *_MODELS),
        _command("test", "Run data tests and unit tests.", *_SELECTION, *_TESTS),
        _command("seed", "Load CSV files.", *_SELECTION, flags.FULL_REFRESH, flags.EMPTY, flags.SHOW),
        _command("snapshot", "Run snapshots.", *_SELECTION, flags.EMPTY),
        _command("retry", "Run again what failed or was skipped in the last command.", flags.FULL_REFRESH),
        _command("run-operation", "Call a macro, or run SQL.", *flags.OPERATION),
        _command("parse", "Read the project and write manifest.json."),
        _command("check", "Tell whether the project will run, with no warehouse.", *_SELECTION, flags.MACRO),
        _command("bundle", "Compile the project ahead of time, for Airflow's workers."),
        _command("compile", "Write SQL to target/compiled.", *_MODELS, *flags.COMPILE),
        _command("ls", "List nodes. Also called `list`.", *_LISTING, which="list"),
        flags.Command("deps", help="Install the project's packages.", callback=_deps, params=flags.DEPS),
        flags.Command(
            "clean", help="Remove the project's clean-targets.", callback=_clean, params=flags.CLEAN
        ),
        _SourceCommands("source", help="Commands for sources.", commands=[_FRESHNESS]),
    ],
)
click.version_option(
    __version__, "--version", "-V", "-v", message=f"dbtlite %(version)s, following dbt-core {DBT_VERSION}"
)(dbtlite)


def main(args: Sequence[str] | None = None) -> NoReturn:
    args = sys.argv[1:] if args is None else args
    atexit.register(gc.freeze)  # Python would search every object for cycles on its way out
    typed = " ".join(["dbtlite", *args])
    try:
        with env_file_loaded(Path.cwd()):
            sys.exit(_run(args, typed))
    except DbtLiteError as error:
        click.echo(f"Error: {error}", err=True)
    sys.exit(COULD_NOT_RUN)


def _run(args: Sequence[str], typed: str) -> int:
    try:
        return int(dbtlite.main(args, "dbtlite", standalone_mode=False, obj=typed) or SUCCEEDED)
    except click.ClickException as error:
        error.show()
        return error.exit_code
    except click.Abort:
        click.echo("Interrupted.", err=True)
    except DbtLiteError as error:
        click.echo(f"Error: {mask(str(error))}", err=True)
    return COULD_NOT_RUN
