"""Finishing a node: rendering it for its dependencies, layering its config and naming its relation."""

from __future__ import annotations

import dataclasses
import uuid
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from airflow_dbtlite.compiler import unrendered
from airflow_dbtlite.compiler.config import DEFAULTS, layer, project_layers, project_sections
from airflow_dbtlite.compiler.validation.microbatch import check_microbatch
from airflow_dbtlite.compiler.validation.snapshots import checked_snapshot
from airflow_dbtlite.compiler.validation.spelling import misspelt_configs
from airflow_dbtlite.errors import CompileError, located
from airflow_dbtlite.manifest.documents import node_document
from airflow_dbtlite.manifest.nodes import BUILT, Node, Problem, Ref
from airflow_dbtlite.manifest.warn_error import NOTE
from airflow_dbtlite.project.packages import Package
from airflow_dbtlite.project.yaml.entries import Entry
from airflow_dbtlite.templating.context.base import Engine
from airflow_dbtlite.templating.context.parsing import ParseContext
from airflow_dbtlite.templating.lookup import BUILT_IN

Target = Ref | tuple[str, str]
Renderer = Callable[[ParseContext, Node], object]


class Draft(Struct, frozen=True):
    """A node whose refs are not yet linked. Each ref and source maps to the line that calls it."""

    node: Node
    refs: dict[Ref, int | None] = {}
    sources: dict[tuple[str, str], int | None] = {}
    metrics: Sequence[str] = ()
    declared_on: Target | None = None  # for a generic or unit test
    functions: dict[tuple[str, ...], int | None] = {}


class Rendered(Struct, frozen=True):
    """A node, and what rendering it found."""

    node: Node
    context: ParseContext
    calls: Sequence[Entry]  # its `config()` calls


def render_code(context: ParseContext, node: Node) -> None:
    context.parse_statically(node.raw_code, context.settings.file_of(node), node.line)


class Builder:
    """Renders a node for its refs and `config()` calls, then gives it its config and relation name."""

    def __init__(self, engine: Engine, packages: Sequence[Package], read_for_names: set[str]) -> None:
        """`read_for_names` collects the inputs that the `generate_*_name` macros read."""
        self.engine = engine
        self._naming_engine = dataclasses.replace(
            engine, environment=dataclasses.replace(engine.environment, seen=read_for_names)
        )
        self.settings = engine.settings
        self.packages = {package.name: package for package in packages}
        self.warnings: dict[str, str] = {}
        self._naming: dict[str, ParseContext] = {}
        self._usual_names: dict[tuple[str, str, str | None], str | None] = {}

    def warn(self, warning: CompileError, name: str = "") -> None:
        """Record a warning. `name` is dbt's for its kind, by which `warn_error_options` may single it out."""
        self.warnings[str(warning)] = name

    def note(self, warning: CompileError) -> None:
        """Record a warning that is never an error."""
        self.warn(warning, NOTE)

    def layers(self, node: Node, own: Iterable[Entry]) -> list[Entry]:
        """Return a node's config layers, lowest first. The root project overrides a package's own."""
        sections, root = project_sections(node.resource_type, self.settings.flags), self.settings.name
        layers = [*project_layers(self.packages[node.package_name].config, sections, node.fqn), *own]
        if node.package_name != root:
            layers += project_layers(self.packages[root].config, sections, node.fqn)
        aliases = self.engine.warehouse.config_aliases
        return [entry.with_keys(aliases) for entry in layers] if aliases else layers

    @property
    def keeps_jinja(self) -> bool:
        """Whether `unrendered_config` has the Jinja of property files and of `config()`, or their values."""
        return bool(self.settings.flags.get(unrendered.FLAG, True))

    def _unrendered(self, node: Node, own: Mapping[str, Any]) -> dict[str, Any]:
        # As in dbt, a function has the models' section here.
        kind = "model" if node.resource_type == "function" else node.resource_type
        sections = project_sections(kind, self.settings.flags)

        def written_in(name: str) -> dict[str, Any]:
            package = self.packages[name]
            return unrendered.flattened(project_layers(package.written or package.config, sections, node.fqn))

        above = written_in(self.settings.name) if node.package_name != self.settings.name else {}
        return {**written_in(node.package_name), **own, **above}

    def configured(self, node: Node, own: Iterable[Entry], written: Mapping[str, Any]) -> Node:
        """`written` is the node's own part of its `unrendered_config`."""
        layers = self.layers(node, own)
        if node.resource_type != "unit_test" and (kept := self._unrendered(node, written)):
            node = replace(node, details=node.details | {"unrendered_config": kept})
        for warning in misspelt_configs(layers) if node.package_name == self.settings.name else ():
            self.warn(warning)
        config = layer(node.resource_type, layers)
        return replace(node, config=config, tags=tuple(dict.fromkeys((*node.tags, *config.get("tags", ())))))

    def render(self, node: Node, render: Renderer = render_code) -> Rendered:
        path, target = self.settings.file_of(node), self.engine.target
        # As in dbt, `this` has the target's schema until the config is known.
        early = replace(
            node,
            database=target.database or None,
            schema=target.schema,
            alias=node.name,
            config=DEFAULTS[node.resource_type],
        )
        context = ParseContext(self.engine, early, node.package_name)
        with located(path, node.line):
            render(context, early)
            if "invocation_id" in context.values and context.configs:
                other = ParseContext(self.engine, early, node.package_name)
                other.values["invocation_id"] = str(uuid.uuid4())
                render(other, early)
                if other.configs != context.configs:
                    self.engine.environment.seen.add("invocation")
        calls = [Entry(values, path, line or node.line) for values, line in context.configs]
        return Rendered(node, context, calls)

    def is_enabled(self, rendered: Rendered) -> bool:
        """Tell whether a node is enabled, leaving property files out of account."""
        switches = [layer for layer in self.layers(rendered.node, rendered.calls) if "enabled" in layer]
        return not switches or switches[-1].data["enabled"] is not False

    def finish(
        self,
        rendered: Rendered,
        below: Sequence[Entry] = (),
        above: Sequence[Entry] = (),
        written_below: Mapping[str, Any] | None = None,
    ) -> Draft:
        """Apply the config and name the relation. `config()` calls beat `below`, and lose to `above`."""
        node, context = rendered.node, rendered.context
        path = self.settings.file_of(node)
        with located(path, node.line):
            own = (*below, *rendered.calls, *above)
            has_code = rendered.calls and node.language == "sql" and not node.generic_test
            written = unrendered.of_code(node.raw_code) if has_code else unrendered.flattened(above)
            written = (
                written if written and self.keeps_jinja else unrendered.of_calls([*rendered.calls, *above])
            )
            node = self.configured(node, own, {**(written_below or {}), **written})
            if node.resource_type == "snapshot" and node.config["enabled"]:
                node = checked_snapshot(node, self.layers(node, own), self.note)
            node = self._named(node)
            self._render_hooks(context, node)
            if node.is_microbatch and node.config["enabled"]:
                check_microbatch(node)
                node = replace(node, is_unbatched=self._has_unbatched_strategy())
        context.release()
        if not node.config["enabled"]:
            return Draft(node)
        for message in context.warnings:
            self.warn(CompileError(message, path, node.line), "JinjaLogWarning")
        for message in context.notes:
            self.note(CompileError(message, path, node.line))
        problems = dict.fromkeys(Problem(text, line or node.line) for text, line in context.problems)
        node = replace(node, macros=tuple(context.called), problems=(*node.problems, *problems))
        return Draft(node, context.refs, context.sources, context.metrics, functions=context.functions)

    def _render_hooks(self, context: ParseContext, node: Node) -> None:
        if node.resource_type not in BUILT:
            return
        for key in ("pre-hook", "post-hook"):
            for hook in node.config[key]:
                context.values["this"] = self.engine.relation_of(node)
                try:
                    context.render(hook["sql"])
                except CompileError as error:
                    error.message = f"In a {key}: {error.message}"
                    raise

    def _named(self, node: Node) -> Node:
        config = node.config
        database = config.get("target_database") if node.resource_type == "snapshot" else None
        schema = config.get("target_schema") if node.resource_type == "snapshot" else None
        node = replace(
            node, database=self.engine.target.database, schema=self.engine.target.schema, alias=node.name
        )
        shown: dict[str, Any] = {}
        node = replace(node, database=database or self._name("database", node, shown))
        node = replace(node, schema=schema or self._name("schema", node, shown))
        node = replace(node, alias=self._name("alias", node, shown))
        has_relation = node.resource_type in BUILT or config.get("store_failures")
        if not has_relation or node.is_ephemeral:
            return node
        limit = self.engine.warehouse.max_name_bytes
        for part, name in (("schema", node.schema), ("alias", node.alias)):
            if not name:
                message = f"generate_{part}_name gave no name for this node. Make it return one."
                if (
                    self.settings.flags.get("require_valid_schema_from_generate_schema_name")
                    or part == "alias"
                ):
                    raise CompileError(message)
                node = replace(node, problems=(*node.problems, Problem(message, node.line)))
            elif limit and config["enabled"] and len(name.encode()) > limit:
                message = f"The name '{name}' is over this warehouse's {limit} bytes. Shorten its `{part}`."
                node = replace(node, problems=(*node.problems, Problem(message, node.line)))
        return replace(node, relation_name=str(self.engine.relation_of(node)), pointer=self._pointer(node))

    def _has_unbatched_strategy(self) -> bool:
        if self.settings.flags.get("require_batched_execution_for_custom_microbatch_strategy", True):
            return False
        macro = self.engine.macros.plain("get_incremental_microbatch_sql", self.settings.name)
        return macro is not None and macro.package_name != BUILT_IN

    def _pointer(self, node: Node) -> str | None:
        """Return the name of the view that points to a model's latest version, if this node builds one."""
        if node.version is None or str(node.version) != str(node.latest_version):
            return None
        wanted = node.config["latest_version_pointer"]
        usual = self.settings.flags.get("latest_version_pointer_enabled_by_default")
        if not (usual if wanted["enabled"] is None else wanted["enabled"]):
            return None
        context = ParseContext(self._naming_engine, None, self.settings.name)
        document = node_document(node, self.settings)
        return str(context.call("generate_latest_version_pointer_alias", wanted["alias"], document)).strip()

    def _name(self, part: str, node: Node, shown: dict[str, Any]) -> str | None:
        """`shown` keeps the node's full form from one part to the next, since it is costly to make."""
        name, custom, index = f"generate_{part}_name", node.config[part], self.engine.macros
        key = (part, node.package_name, custom)
        if key in self._usual_names:
            return self._usual_names[key]
        overridden = index.is_overridden(name, node.package_name)
        if part == "alias" and not overridden and not node.version:
            return (custom or node.name).strip() or None  # as the built-in macro would, once for every test
        macro = index.plain(name, node.package_name)
        assert macro is not None
        package = self.settings.name if macro.package_name == BUILT_IN else macro.package_name
        if package not in self._naming:
            self._naming[package] = ParseContext(self._naming_engine, None, package)
        if overridden:
            shown |= (
                {"database": node.database, "schema": node.schema}
                if shown
                else node_document(node, self.settings)
            )
        seen = shown if overridden else {"name": node.name, "version": node.version}
        result = self._naming[package].bind(macro)(custom, seen)
        text = None if result is None else str(result).strip() or ("" if part == "alias" else None)
        if not overridden and part != "alias":
            self._usual_names[key] = text
        return text
