"""What every command that reads the project starts from: its options, target, manifest and selection."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from airflow_dbtlite.cli.commands.retry import resume
from airflow_dbtlite.cli.destination import find_destination
from airflow_dbtlite.cli.options import Options
from airflow_dbtlite.cli.output.display import Display
from airflow_dbtlite.cli.state import State, folder_at
from airflow_dbtlite.compiler.load import Basics, load_manifest, project_basics
from airflow_dbtlite.compiler.siblings import ProjectSet
from airflow_dbtlite.errors import CompileError
from airflow_dbtlite.execution.artifacts import documents
from airflow_dbtlite.execution.artifacts.builder import MANIFEST, ArtifactBuilder
from airflow_dbtlite.execution.results import Result
from airflow_dbtlite.manifest.graph import Graph
from airflow_dbtlite.manifest.selection.methods import ByState
from airflow_dbtlite.manifest.selection.selector import Selected, select
from airflow_dbtlite.manifest.target import TargetProfile
from airflow_dbtlite.masking import hide_vars
from airflow_dbtlite.project.files import read_yaml
from airflow_dbtlite.project.packages import PROJECT_FILE, require_project
from airflow_dbtlite.project.yaml.entries import Entry
from airflow_dbtlite.templating.invocation import PLACEHOLDER_ID, Batches, Invocation
from airflow_dbtlite.warehouses.registry import warehouse_class

log = logging.getLogger(__name__)

BUILT = {"model", "seed", "snapshot", "function", "test", "unit_test", "exposure", "saved_query"}
COMPILED = {"model", "seed", "snapshot", "function", "test", "analysis", "operation"}
RESOURCE_TYPES = {
    "build": BUILT,
    "run": {"model"},
    "test": {"test", "unit_test"},
    "seed": {"seed"},
    "snapshot": {"snapshot"},
    "freshness": {"source"},
    **dict.fromkeys(("compile", "show", "generate"), COMPILED),
    "clone": {"model", "seed", "snapshot"},
    "check": BUILT | {"source"},
    "list": BUILT | {"source", "metric", "semantic_model"},
}


@contextmanager
def command_session(options: Options) -> Iterator[CommandSession]:
    """Load the project and show the block's logs. For `retry`, the options are those of the last command."""
    project_dir = options.project_dir or nearest_project()
    options = replace(options, project_dir=project_dir)
    unfinished = None
    if options.which == "retry":
        place = options.state or options.target_path or _recorded_in(project_dir, options)
        options, unfinished = resume(
            options, folder_at(place, project_dir) if options.state else project_dir / place
        )
    hide_vars(options.vars)
    basics = project_basics(project_dir, options.vars)
    options = replace(options, target_path=options.target_path or basics.target_path)
    options = options.with_project_flags(_user_flags() | basics.flags)
    keeps_log = options.which not in ("check", "bundle")
    logs = Path(options.log_path) if options.log_path else project_dir / basics.log_path
    display = Display(options, logs if keeps_log else None)
    with display.showing_logs():
        yield CommandSession(options, project_dir, basics, display, unfinished)


def _user_flags() -> dict[str, Any]:
    path = Path.home() / ".dbt" / "user_settings.yml"
    return (
        dict(Entry.of_file(read_yaml(path, str(path)), str(path)).child("flags").data)
        if path.is_file()
        else {}
    )


def nearest_project() -> Path:
    here = Path.cwd()
    found = next((folder for folder in (here, *here.parents) if (folder / PROJECT_FILE).is_file()), here)
    require_project(found, "Nor is there one above it. Pass --project-dir.")
    return found


def _recorded_in(project_dir: Path, options: Options) -> str:
    """Find the target path for `retry`, though dbt_project.yml may need vars that only the results hold."""
    try:
        return project_basics(project_dir, options.vars).target_path
    except CompileError:
        if (project_dir / "target/run_results.json").is_file():
            return "target"
        raise


class CommandSession:
    """A command's loaded project. `unfinished` is what `retry` has left to do, with any batches by node."""

    def __init__(
        self,
        options: Options,
        project_dir: Path,
        basics: Basics,
        display: Display,
        unfinished: Mapping[str, Batches | None] | None,
    ) -> None:
        self.unfinished = unfinished
        self.display, self.basics = display, basics
        self._warn_error_options = options.warnings_as_errors
        self.destination = find_destination(options, project_dir, basics.profile)
        # The target is recorded by name, so that `retry` keeps to it if the profile's default changes.
        self.options = options = replace(options, target=self.destination.target.name)
        self.target_path = options.target_path or "target"
        self.target_dir = project_dir / self.target_path
        self.chosen: set[str] = set()
        self.sources: set[str] = set()  # those that the selection matches
        self._state = State(options, project_dir, self.target_dir)
        self.invocation = Invocation(
            # A bundle is for a DAG, whose tasks are parts of a build.
            which="build" if options.which == "bundle" else options.which,
            id=PLACEHOLDER_ID if options.which == "bundle" else display.invocation_id,
            full_refresh=options.full_refresh,
            store_failures=options.store_failures,
            reuse=options.reuse,
            warn_error_options=self._warn_error_options,
            empty=options.empty,
            sample=options.sample_window,
            deferral=self._state.deferral(),
            injects_ctes=options.inject_ephemeral_ctes,
            event_time=options.event_time,
            retried_batches={key: b for key, b in (unfinished or {}).items() if b and b.can_resume},
            selected=lambda: sorted(self.chosen),
            args=options.as_arguments(),
            profiles_dir=str(folder) if (folder := self.destination.profiles_dir) else None,
        )
        self.manifest = load_manifest(
            project_dir,
            self.destination.target,
            options.vars,
            reuse=bool(options.partial_parse) and options.which != "bundle",
            invocation=self.invocation,
            beside=ProjectSet(project_dir.resolve().parent, self._target_of),
        )
        self.artifacts = ArtifactBuilder(self.manifest, self.invocation, target_path=self.target_path)
        self._warn_error_options.warn(self.manifest.settings.current_warnings())

    def _target_of(self, sibling: Path) -> TargetProfile:
        """Return where this command would build another project."""
        profile = project_basics(sibling, self.options.vars).profile
        return find_destination(self.options, sibling, profile, sibling=True).target

    @cached_property
    def graph(self) -> Graph:
        return Graph(self.manifest.nodes)

    def choose(self) -> set[str]:
        """Select the command's nodes, which templates then see as `selected_resources`."""
        options, nodes = self.options, self.graph.nodes
        about_state: dict[str, str] = {}
        if self.unfinished is None:
            selected = select(
                self.manifest,
                self.graph,
                options.selection,
                warn_error=self._warn_error_options,
                keep_blank=options.which == "list",
                by_state=self._by_state(about_state.__setitem__),
            )
            self._warn_error_options.warn(about_state)
        else:
            left = (key for key in self.unfinished if not key.startswith("operation."))
            selected = Selected(frozenset(self._present_id(key) for key in left))
        for warning in selected.warnings:
            log.warning("%s", warning)
        types = _resource_types(options)
        self.chosen = {key for key in selected.nodes if nodes[key].resource_type in types}
        if options.which == "freshness":
            self.chosen = {key for key in self.chosen if nodes[key].freshness}
        self.sources = {key for key in selected.nodes if nodes[key].source_name}
        if not self.chosen and not (options.which == "generate" and self.sources):
            reason = "no node is selected" if self.unfinished is None else "no node failed or was skipped"
            self._warn_error_options.warn({f"Nothing to do: {reason}.": "NothingToDo"})
        return self.chosen

    def _by_state(self, warn: Callable[[str, str], None]) -> ByState | None:
        if not self.options.state:
            return None

        @cache
        def methods() -> ByState:
            from airflow_dbtlite.manifest.state.methods import StateMethods

            kind = warehouse_class(self.manifest.target.type)
            assert self._state.compared is not None
            unenforced = kind.unenforced_constraints | kind.unsupported_constraints
            return StateMethods(self.manifest, self._state.compared, self._state.own, unenforced, warn)

        return lambda method, value: methods()(method, value)

    def _present_id(self, key: str) -> str:
        """Find a node of the run that is retried. A test's id changes when its column comes to be quoted."""
        if key in self.graph.nodes:
            return key
        name = key.rpartition(".")[0].replace("_", "")
        alike = [other for other in self.graph.nodes if other.rpartition(".")[0].replace("_", "") == name]
        if key.startswith("test.") and key.count(".") > 2 and len(alike) == 1:
            return alike[0]
        raise CompileError(
            f"{key} is unfinished, and no longer in the project. Run `{self.options.which}` again."
        )

    def write_manifest(self, results: Sequence[Result] = ()) -> None:
        if self.options.write_json:
            documents.write_file(self.target_dir / MANIFEST, self.artifacts.manifest_json(results))


def _resource_types(options: Options) -> set[str]:
    usual = RESOURCE_TYPES[options.which]
    possible = usual | {"analysis"} if options.which == "list" else usual
    if options.models:
        if options.select or options.resource_types:
            raise CompileError(
                "--models cannot be combined with --select or --resource-type. Use --select alone."
            )
        return {"model"}

    def expand(names: Sequence[str]) -> set[str]:
        return {kind for name in names for kind in {"all": possible, "default": usual}.get(name, {name})}

    return (expand(options.resource_types) or usual) & possible - expand(options.exclude_resource_types)
