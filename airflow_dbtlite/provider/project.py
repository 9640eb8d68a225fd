"""A project as a DAG file names it, shared by the tasks that run it."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from functools import cached_property
from pathlib import Path
from typing import Any

from airflow_dbtlite.compiler.load import load_manifest
from airflow_dbtlite.compiler.siblings import ProjectSet
from airflow_dbtlite.errors import CompileError, DbtLiteError, did_you_mean
from airflow_dbtlite.manifest.nodes import BUILT, TESTS, Node
from airflow_dbtlite.manifest.store import Manifest, cache_key
from airflow_dbtlite.manifest.target import TargetProfile
from airflow_dbtlite.planning.load import last_plan, load_plan
from airflow_dbtlite.planning.options import PlanOptions
from airflow_dbtlite.planning.plan import Plan
from airflow_dbtlite.planning.task_ids import label
from airflow_dbtlite.provider.run.var_templates import Templating
from airflow_dbtlite.provider.target import Target, asset_namespace_of, profile_of

RUNNABLE = BUILT | TESTS | {"exposure"}


@dataclass(frozen=True)
class Project:
    """A dbt project with its target and vars. It loads its manifest and task plan when first asked."""

    directory: Path
    target: Target
    vars: Mapping[str, Any]
    options: PlanOptions | None = None  # None for a hand-made task, which belongs to no plan
    templating: Templating = field(default_factory=Templating)
    target_of: Callable[[Path], Target] | None = None  # for the projects beside it; by default, `target`
    artifacts_path: Any = None
    copy: Path | None = None  # the folder of an earlier version, which is read in place of `directory`

    def __post_init__(self) -> None:
        if not isinstance(self.target, Target):
            raise CompileError(
                f"target must be a Target, not a {type(self.target).__name__}. For example: "
                "Target(type='postgres', conn_id='warehouse', database='analytics', schema='app')."
            )
        if not isinstance(self.vars, Mapping):
            raise CompileError(f"vars must be a dictionary, not a {type(self.vars).__name__}.")

    def __reduce__(self) -> tuple[Any, ...]:
        # Airflow copies and pickles tasks, and an open manifest survives neither.
        return Project, tuple(getattr(self, member.name) for member in fields(self))

    @cached_property
    def manifest(self) -> Manifest:
        beside = ProjectSet(self.directory.parent, lambda folder: profile_of(self._sibling(folder.name)))
        return load_manifest(*self._compiled_from, beside=beside)

    @property
    def _compiled_from(self) -> tuple[Path, TargetProfile, dict[str, Any]]:
        vars = {**self.vars, **self.templating.at_import(self.given_vars)}
        return (self.copy or self.directory).resolve(), profile_of(self.target), vars

    @cached_property
    def fault(self) -> DbtLiteError | None:
        """Why the project's files cannot be compiled or planned."""
        try:
            _ = self.plan
        except DbtLiteError as error:
            return error
        return None

    @property
    def files(self) -> str | None:
        """The digest of the project's files, unless they have a fault."""
        return None if self.fault else self.manifest.header.files_digest

    def last_plan(self) -> Plan | None:
        return last_plan(cache_key(*self._compiled_from), self.options) if self.options else None

    def _sibling(self, folder: str) -> Target:
        target = self.target_of(self.directory.parent / folder) if self.target_of else self.target
        if not isinstance(target, Target) or target.type != self.target.type:
            raise CompileError(f"Its target must be a Target of the type '{self.target.type}' too.")
        return target

    @property
    def given_vars(self) -> dict[str, Any]:
        return {**(self.target.vars or {}), **self.vars}

    @cached_property
    def plan(self) -> Plan:
        if self.options is None:
            return Plan({}, ())
        others = self.manifest.header.siblings.items()
        targets = {name: self._sibling(other.folder) for name, other in others if other.folder}
        targets[self.manifest.settings.name] = self.target
        namespaces = {name: asset_namespace_of(t) for name, t in targets.items()}
        return load_plan(self.manifest, self.options, namespaces)

    def node(self, name: str) -> Node:
        """Find something to run, by its unique id or by its name as in a task id."""
        if self._is_unique_id(name):
            found = [self.manifest.node(name)]
        else:
            found = [node for node in self.manifest.named(name) if node.resource_type != "source"]
            found = [node for node in found if str(node.version) == str(node.latest_version)]
            found = [node for node in found if node.resource_type != "function"] or found
        if not found:
            runnable = [node for node in self.manifest.nodes.values() if node.resource_type in RUNNABLE]
            labels = [label(node, self.manifest.settings.name) for node in runnable]
            found = [node for node, text in zip(runnable, labels, strict=True) if name in (text, node.name)]
            if not found:
                raise CompileError(f"node='{name}' matches nothing to run.{did_you_mean(name, labels)}")
        node = self._only(name, found)
        if node.resource_type == "source":
            raise CompileError(f"'{name}' is a source. Check it with SourceFreshnessSensor.")
        if node.is_foreign:
            raise CompileError(f"'{name}' is built by the project '{node.package_name}'. Run it from there.")
        if node.is_ephemeral or node.resource_type not in RUNNABLE:
            kind = "ephemeral model" if node.is_ephemeral else node.resource_type
            raise CompileError(f"The {kind} '{name}' builds nothing. Remove its task.")
        return node

    def source(self, name: str) -> Node:
        """Find a source table that has freshness, by its unique id or as `source.table`."""
        if self._is_unique_id(name):
            found = [self.manifest.node(name)]
        else:
            sources = self.manifest.of_type("source")
            names = [f"{node.source_name}.{node.name}" for node in sources]
            found = [node for node, text in zip(sources, names, strict=True) if text == name]
            if not found:
                hint = did_you_mean(name, names, "Write it as 'source.table'.")
                raise CompileError(f"source='{name}' matches no source table.{hint}")
        node = self._only(name, found)
        if node.freshness is None:
            raise CompileError(
                f"'{name}' has no freshness to check. Give it error_after and a loaded_at_field.",
                self.manifest.settings.file_of(node),
                node.line,
            )
        return node

    def _is_unique_id(self, name: str) -> bool:
        parts = name.split(".", 2)
        return len(parts) == 3 and parts[1] in self.manifest.settings.package_roots

    def _only(self, name: str, found: list[Node]) -> Node:
        found = [node for node in found if node.package_name == self.manifest.settings.name] or found
        if len(found) > 1:
            ids = ", ".join(sorted(node.unique_id for node in found))
            raise CompileError(f"'{name}' could mean any of {ids}. Give one of these unique ids.")
        return found[0]
