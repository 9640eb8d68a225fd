"""Turning each node's refs into edges, and checking the graph as a whole."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

from msgspec.structs import replace

from airflow_dbtlite.compiler.builder import Builder, Draft, Target
from airflow_dbtlite.compiler.validation.names import check_names
from airflow_dbtlite.errors import CompileError, did_you_mean, located
from airflow_dbtlite.manifest.graph import find_cycle
from airflow_dbtlite.manifest.nodes import REFERABLE, TESTS, Node, Ref, Settings
from airflow_dbtlite.manifest.references import find_function, find_ref, find_source


@dataclass(frozen=True)
class Linked:
    """The nodes after linking. `orphans` are the tests of missing or disabled nodes."""

    nodes: list[Node] = field(default_factory=list)
    disabled: list[Node] = field(default_factory=list)
    orphans: list[Node] = field(default_factory=list)


def link(drafts: Sequence[Draft], builder: Builder) -> Linked:
    linked = Linked(disabled=[draft.node for draft in drafts if not draft.node.config.get("enabled", True)])
    enabled = [draft for draft in drafts if draft.node.config.get("enabled", True)]
    checked = check_names([draft.node for draft in enabled], builder)
    enabled = [replace(draft, node=node) for draft, node in zip(enabled, checked, strict=True)]
    linker = Linker([draft.node for draft in enabled], linked.disabled, builder)
    for draft in enabled:
        node = linker.link(draft)
        (linked.nodes if node.config.get("enabled", True) else linked.orphans).append(node)
    _check_acyclic(linked.nodes, enabled, builder.settings)
    return linked


class Linker:
    """Resolves a node's refs, sources and metrics to its parents, and checks its group and access."""

    def __init__(self, enabled: Sequence[Node], disabled: Sequence[Node], builder: Builder) -> None:
        self._enabled, self._disabled = _by_name(enabled), _by_name(disabled)
        self._settings = builder.settings
        self._restricted = {name for name, p in builder.packages.items() if p.config.get("restrict-access")}
        self._warn, self._note = partial(builder.warn, name="NodeNotFoundOrDisabled"), builder.note

    def link(self, draft: Draft) -> Node:
        node, path = draft.node, self._settings.file_of(draft.node)
        if (on := draft.declared_on) and (
            owner := self._find(self._enabled, on, node) or self._find(self._disabled, on, node)
        ):
            group = {"group": owner.group} if owner.group and node.generic_test else {}
            node = replace(node, attached_node=owner.unique_id, details=node.details | group)
            node = replace(node, schema=owner.schema) if node.resource_type == "unit_test" else node
        self._check_group(node)
        parents = []
        wanted: list[tuple[Target, int | None]] = [*draft.sources.items(), *draft.refs.items()]
        for target, line in wanted:
            with located(path, line or node.line):
                if parent := self._find(self._enabled, target, node):
                    self._check_access(node, parent)
                    parents.append(parent.unique_id)
                    node = _placed_on(node, parent) if node.resource_type == "semantic_model" else node
                    continue
                switched_off = self._find(self._disabled, target, node)
                error = CompileError(self._why_missing(target, switched_off), path, line or node.line)
                if node.resource_type not in TESTS:
                    raise error
                if not switched_off:
                    error.message += " The test is left out."
                    self._warn(error)
                node = replace(node, config=node.config | {"enabled": False})
        parents += (self._function(names, node, line) for names, line in draft.functions.items())
        parents += (self._metric(name, node) for name in draft.metrics)
        parents = list(dict.fromkeys((*node.parents, *parents)))
        return replace(
            node,
            parents=tuple(parents),
            refs=tuple(draft.refs),
            sources=tuple(draft.sources),
            functions=tuple(draft.functions),
        )

    def _find(self, nodes: dict[str, list[Node]], target: Target, asking: Node) -> Node | None:
        if isinstance(target, Ref):
            return find_ref(nodes.get(target.name, ()), target, asking.package_name, self._settings)
        return find_source(nodes.get(target[1], ()), target[0], asking.package_name, self._settings)

    def _of_type(self, *kinds: str) -> list[Node]:
        return [node for nodes in self._enabled.values() for node in nodes if node.resource_type in kinds]

    def _why_missing(self, target: Target, switched_off: Node | None) -> str:
        call = str(target) if isinstance(target, Ref) else f"source{target}"
        if switched_off:
            place = self._settings.file_of(switched_off)
            return f"{call} is disabled ({place}). Enable it, or disable what reads it."
        if not isinstance(target, Ref):
            known = (f"{node.source_name}.{node.name}" for node in self._of_type("source"))
            advice = did_you_mean(".".join(target), known, "Declare it under `sources` in a property file.")
            return f"{call} matches no source table.{advice}"
        if target.package and target.package not in self._settings.package_roots:
            return f"{call} matches no model of an installed package or of a project beside this one."
        if named := [node for node in self._enabled.get(target.name, ()) if node.resource_type in REFERABLE]:
            return f"{call} matches none of: {', '.join(node.unique_id for node in named)}."
        known = (node.name for node in self._of_type(*REFERABLE))
        return f"{call} matches no model.{did_you_mean(target.name, known, 'Check the name of its file.')}"

    def _function(self, names: tuple[str, ...], asking: Node, line: int | None) -> str:
        def among(nodes: dict[str, list[Node]]) -> Node | None:
            return find_function(nodes.get(names[-1], ()), names, asking.package_name, self._settings)

        if found := among(self._enabled):
            return found.unique_id
        advice = did_you_mean(
            names[-1], (n.name for n in self._of_type("function")), "Add it under functions/."
        )
        why = "is disabled." if among(self._disabled) else f"matches no function.{advice}"
        call = f"function({', '.join(map(repr, names))})"
        raise CompileError(f"{call} {why}", self._settings.file_of(asking), line or asking.line)

    def _metric(self, name: str, asking: Node) -> str:
        for node in self._enabled.get(name, ()):
            if node.resource_type == "metric":
                return node.unique_id
        advice = did_you_mean(name, (node.name for node in self._of_type("metric")))
        raise CompileError(
            f"There is no metric '{name}'.{advice}", self._settings.file_of(asking), asking.line
        )

    def _check_group(self, node: Node) -> None:
        group = node.config.get("group")
        if group and not any(other.resource_type == "group" for other in self._enabled.get(group, ())):
            known = (other.name for other in self._of_type("group"))
            advice = did_you_mean(group, known, "Declare it under `groups` in a property file.")
            error = CompileError(
                f"There is no group '{group}'.{advice}", self._settings.file_of(node), node.line
            )
            if not node.generic_test:
                raise error
            self._note(error)

    def _check_access(self, node: Node, parent: Node) -> None:
        access, group = parent.config.get("access"), parent.config.get("group")
        if parent.resource_type != "model" or node.resource_type == "unit_test":
            return
        if access == "private" and (not group or node.group != group):
            raise CompileError(
                f"'{parent.name}' is private to the group '{group}'. "
                "Put this node in that group, or change the model's access."
            )
        if access != "public" and parent.package_name in self._restricted - {node.package_name}:
            raise CompileError(
                f"'{parent.name}' is {access} in '{parent.package_name}', which shares only public models."
            )


def _placed_on(node: Node, model: Node) -> Node:
    relation = {"alias": model.alias, "schema_name": model.schema, "database": model.database}
    return replace(
        node, details=node.details | {"node_relation": relation | {"relation_name": model.relation_name}}
    )


def _by_name(nodes: Sequence[Node]) -> dict[str, list[Node]]:
    named = defaultdict(list)
    for node in nodes:
        if node.resource_type not in TESTS:
            named[node.name].append(node)
    return dict(named)


def _check_acyclic(nodes: Sequence[Node], drafts: Sequence[Draft], settings: Settings) -> None:
    # Nothing depends on a test, so tests cannot be part of a cycle.
    by_id = {node.unique_id: node for node in nodes if node.resource_type not in TESTS}
    if not (cycle := find_cycle(by_id)):
        return
    members = [by_id[key] for key in dict.fromkeys(cycle)]
    first, names = members[0], [node.name for node in members]
    draft = next(draft for draft in drafts if draft.node.unique_id == first.unique_id)
    line = next((line for ref, line in draft.refs.items() if ref.name in names), None)
    fix = "Remove one of these refs." if len(members) > 1 else "A model reads its own table as {{ this }}."
    message = f"These models form a cycle: {' -> '.join([*names, names[0]])}. {fix}"
    raise CompileError(message, settings.file_of(first), line or first.line)
