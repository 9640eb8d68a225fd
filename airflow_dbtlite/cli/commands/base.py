"""Carrying out a command: load the project, choose nodes, run them, and write the artifacts."""

from __future__ import annotations

import logging
import time
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from airflow_dbtlite.cli.commands.ls import describe
from airflow_dbtlite.cli.commands.retry import resume
from airflow_dbtlite.cli.destination import find_destination
from airflow_dbtlite.cli.display import Display
from airflow_dbtlite.cli.options import Options
from airflow_dbtlite.compiler import bundle
from airflow_dbtlite.compiler.load import load_manifest, project_basics
from airflow_dbtlite.compiler.siblings import ProjectSet
from airflow_dbtlite.errors import CancelledError, CompileError
from airflow_dbtlite.execution.artifacts import documents
from airflow_dbtlite.execution.artifacts.manifest_json import manifest_document
from airflow_dbtlite.execution.results import Result
from airflow_dbtlite.manifest.graph import Graph
from airflow_dbtlite.manifest.selection.selector import select
from airflow_dbtlite.manifest.target import TargetProfile
from airflow_dbtlite.project.packages import PROJECT_FILE, require_project
from airflow_dbtlite.templating.invocation import Invocation, Window

log = logging.getLogger(__name__)

BUILT = {"model", "seed", "snapshot", "test", "unit_test", "exposure", "saved_query"}
RESOURCE_TYPES = {
    "build": BUILT,
    "run": {"model"},
    "test": {"test", "unit_test"},
    "seed": {"seed"},
    "snapshot": {"snapshot"},
    "freshness": {"source"},
    "compile": {"model", "seed", "snapshot", "test", "analysis", "operation"},
    "check": BUILT | {"source"},
    "list": BUILT | {"source", "metric", "semantic_model"},
}


def execute(options: Options) -> bool:
    """Return whether every node succeeded. What keeps the command from running is raised."""
    project_dir = options.project_dir or nearest_project()
    options = replace(options, project_dir=project_dir)
    unfinished = None
    if options.which == "retry":
        folder = options.state or project_dir / (options.target_path or _recorded_in(project_dir, options))
        options, unfinished = resume(options, folder / "run_results.json")
    basics = project_basics(project_dir, options.vars)
    options = replace(options, target_path=options.target_path or basics.target_path)
    options = options.with_project_flags(basics.flags)
    display = Display(options)
    with display.showing_logs():
        return _Command(options, project_dir, basics.profile, display, unfinished).execute()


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


class _Command:
    def __init__(
        self,
        options: Options,
        project_dir: Path,
        profile: str | None,
        display: Display,
        unfinished: Mapping[str, list[Window]] | None,
    ) -> None:
        self._unfinished = unfinished
        self._display = display
        self._warn_error_options = options.warnings_as_errors
        self._destination = find_destination(options, project_dir, profile)
        # The target is recorded by name, so that `retry` keeps to it if the profile's default changes.
        self._options = options = replace(options, target=self._destination.target.name)
        self._target_path = options.target_path or "target"
        self._target_dir = project_dir / self._target_path
        self._chosen: set[str] = set()
        self._invocation = Invocation(
            # A bundle is for a DAG, whose tasks are parts of a build.
            which="build" if options.which == "bundle" else options.which,
            full_refresh=options.full_refresh,
            store_failures=options.store_failures,
            warn_error_options=self._warn_error_options,
            empty=options.empty,
            event_time=options.event_time,
            retried_batches={key: batches for key, batches in (unfinished or {}).items() if batches},
            selected=lambda: sorted(self._chosen),
            args=options.as_arguments(),
        )
        self._manifest = load_manifest(
            project_dir,
            self._destination.target,
            options.vars,
            reuse=bool(options.partial_parse) and options.which != "bundle",
            invocation=self._invocation,
            beside=ProjectSet(project_dir.resolve().parent, self._target_of),
        )
        self._warn(self._manifest.settings.warnings)

    def _target_of(self, sibling: Path) -> TargetProfile:
        """Return where this command would build another project."""
        profile = project_basics(sibling, self._options.vars).profile
        return find_destination(self._options, sibling, profile, sibling=True).target

    def _warn(self, warnings: Mapping[str, str]) -> None:
        self._warn_error_options.check(warnings)
        for message in warnings:
            log.warning("%s", message)

    @cached_property
    def _graph(self) -> Graph:
        return Graph(self._manifest.nodes)

    def execute(self) -> bool:
        which, unfinished = self._options.which, self._unfinished
        if which == "parse":
            self._write_manifest()
            log.info("Parsed %d nodes of '%s'.", self._manifest.size(), self._manifest.settings.name)
            return True
        if which == "run-operation":
            if unfinished is not None and not unfinished:
                log.warning("Nothing to retry: the operation succeeded.")
                return True
            return self._run()
        if which == "bundle":
            path = self._manifest.project_dir / f"{self._manifest.target.name}{bundle.SUFFIX}"
            documents.write_file(path, bundle.pack(self._manifest), "Bundle a writable copy of the project.")
            log.info("Wrote %s. Deploy it with the project.", path)
            return True
        if which == "check":
            return self._check()
        self._chosen = self._choose(unfinished)
        if which == "list":
            self._write_manifest()
            for key in sorted(self._chosen):
                self._display.write(describe(self._graph.nodes[key], self._manifest.settings, self._options))
            return True
        return self._run()

    def _check(self) -> bool:
        from airflow_dbtlite.cli.commands.check import check_project, explain_macro

        if self._options.macro:
            explain_macro(self._manifest, self._options.macro, self._display.write)
            return True
        return check_project(self._manifest, self._choose(None), self._display.write)

    def _choose(self, unfinished: Collection[str] | None) -> set[str]:
        options, nodes = self._options, self._graph.nodes
        if unfinished is None:
            found = select(
                self._manifest,
                self._graph,
                options.selection,
                keep_blank=options.which == "list",
                warn=lambda message: self._warn({message: "NoNodesForSelectionCriteria"}),
            )
        else:
            found = nodes.keys() & unfinished
        types = _resource_types(options)
        chosen = {key for key in found if nodes[key].resource_type in types}
        if options.which == "freshness":
            chosen = {key for key in chosen if nodes[key].freshness}
        if not chosen:
            reason = "no node is selected" if unfinished is None else "no node failed or was skipped"
            self._warn({f"Nothing to do: {reason}.": "NothingToDo"})
        return chosen

    def _run(self) -> bool:
        # Imported here, since `parse` and `ls` run nothing.
        from airflow_dbtlite.cli.progress import showing_progress
        from airflow_dbtlite.execution.artifacts import report
        from airflow_dbtlite.execution.schedule import Concurrency, Schedule

        options, started = self._options, time.monotonic()
        compiling = options.which == "compile"
        concurrency = Concurrency(
            threads=self._destination.threads, fail_fast=compiling or bool(options.fail_fast)
        )
        counted = {key for key in self._chosen if compiling or not self._graph.nodes[key].is_ephemeral}
        # A folder that cannot be written should stop the command before it changes the warehouse.
        self._write_manifest()
        log.info("Concurrency: %d threads (target='%s')", concurrency.threads, options.target)
        with showing_progress(self._display, counted) as progress:
            schedule = Schedule(
                self._manifest, self._invocation, self._destination.new_warehouse, progress, concurrency
            )
            if options.macro:
                schedule.run_operation(options.macro, options.args)
            elif compiling:
                schedule.compile(self._graph, self._chosen)
            elif self._chosen:
                schedule.run(self._graph, self._chosen)
        results, elapsed = schedule.results, time.monotonic() - started
        self._write_results(results, elapsed)
        if options.write_json and not (compiling or options.macro):
            title = f"dbtlite {'source freshness' if options.which == 'freshness' else options.which}"
            page = report.render(title, self._manifest, results, schedule.waits)
            documents.write_file(self._target_dir / report.FILE, page)
        failures = [result for result in results if result.failed]
        if compiling and failures:
            raise CompileError(failures[0].message or f"{failures[0].unique_id} cannot be compiled.")
        if compiling:
            self._show_compiled(results)
        else:
            self._display.summary(results, elapsed, self._sql_file)
        if schedule.interrupted:
            raise CancelledError("Interrupted. `dbtlite retry` runs what is left.")
        return not failures

    def _sql_file(self, unique_id: str) -> str:
        return f"{self._target_path}/{documents.compiled_path(self._manifest.node(unique_id))}"

    def _show_compiled(self, results: Sequence[Result]) -> None:
        names = {name for argument in self._options.select for name in argument.split()}
        for result in results:
            name, code = self._graph.nodes[result.unique_id].name, result.compiled_code
            if name not in names or code is None:
                continue
            if self._options.output == "json":
                self._display.write(documents.encode({"node": name, "compiled": code}).decode())
            else:
                log.info("Compiled node '%s' is:", name)
                self._display.write(code)

    def _write_manifest(self, results: Sequence[Result] = ()) -> None:
        if self._options.write_json:
            document = manifest_document(self._manifest, self._invocation, results, self._target_path)
            documents.write_file(self._target_dir / "manifest.json", documents.encode(document))

    def _write_results(self, results: Sequence[Result], elapsed: float) -> None:
        if self._options.which == "freshness":
            path = Path(self._options.output or self._target_dir / "sources.json")
            document = documents.sources_document(self._manifest, results, self._invocation, elapsed)
        else:
            path = self._target_dir / "run_results.json"
            ephemeral = {key for key in self._chosen if self._graph.nodes[key].is_ephemeral}
            reported = [result for result in results if result.failed or result.unique_id not in ephemeral]
            document = documents.run_results_document(reported, self._invocation, elapsed)
        if self._options.write_json:
            flag = "--output" if path.parent != self._target_dir else "--target-path"
            documents.write_file(path, documents.encode(document), f"Choose another {flag}.")
        if any(result.compiled_code for result in results):
            self._write_manifest(results)
            documents.write_compiled(self._manifest, results, self._target_dir)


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
