"""Choosing nodes with dbt's selection syntax."""

from __future__ import annotations

import logging
from collections.abc import Callable
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING

from msgspec import Struct

from airflow_dbtlite.errors import CompileError
from airflow_dbtlite.manifest.nodes import TESTS, Node, Settings
from airflow_dbtlite.manifest.selection.criteria import Selection
from airflow_dbtlite.manifest.selection.methods import ByState, Methods
from airflow_dbtlite.manifest.selection.syntax import (
    Combination,
    Criterion,
    Expression,
    indirect_mode,
    parse_arguments,
    parse_selector,
)
from airflow_dbtlite.manifest.warn_error import WarnErrorOptions

if TYPE_CHECKING:
    from airflow_dbtlite.manifest.graph import Graph
    from airflow_dbtlite.manifest.store import Manifest

log = logging.getLogger(__name__)


class Selected(Struct, frozen=True):
    """The unique ids that a selection matches, and its warnings."""

    nodes: frozenset[str]
    warnings: tuple[str, ...] = ()  # for the caller to log each time that it uses the selection


def select(
    manifest: Manifest,
    graph: Graph,
    selection: Selection,
    *,
    warn_error: WarnErrorOptions | None = None,
    keep_blank: bool = False,
    by_state: ByState | None = None,
) -> Selected:
    """Choose among the nodes of every resource type. A blank SQL file is left out, as dbt never runs one.

    A criterion that matches nothing is a warning, or an error as `warn_error` or else the project says.
    """
    unmatched: list[str] = []
    notes: list[str] = []
    settings = manifest.settings
    indirect = indirect_mode(selection.indirect or settings.flags.get("indirect_selection", "eager"))

    def named(name: str) -> Expression:
        return parse_selector(name, settings.selectors, indirect, settings.selector_lines, notes.append)

    name = selection.selector or _default_selector(settings, selection)
    chooser = _Chooser(manifest, graph, Methods(manifest, graph.nodes, by_state), named, unmatched.append)
    chosen, _ = chooser.evaluate(
        named(name) if name else parse_arguments(selection.select, selection.exclude, indirect)
    )
    warn_error = warn_error or WarnErrorOptions.of_project(manifest.settings.flags)
    warn_error.check(dict.fromkeys(unmatched, "NoNodesForSelectionCriteria"))
    if selection.selector and (selection.select or selection.exclude):
        unmatched.insert(0, f"The selector '{selection.selector}' is used, so select and exclude are not.")
    nodes = frozenset(key for key in chosen if keep_blank or not _is_blank(graph.nodes[key]))
    return Selected(nodes, tuple(dict.fromkeys([*unmatched, *notes])))


def _is_blank(node: Node) -> bool:
    is_file = node.resource_type in ("model", "test", "analysis") and node.generic_test is None
    return is_file and not node.raw_code.strip()


def _default_selector(settings: Settings, selection: Selection) -> str | None:
    defaults = [name for name, entry in settings.selectors.items() if entry.get("default") is True]
    if len(defaults) > 1:
        message = f"Only one selector can have `default: true`, but these do: {', '.join(defaults)}."
        raise CompileError(message, "selectors.yml")
    if not defaults or selection.select or selection.exclude:
        return None
    log.info("Using the default selector '%s'.", defaults[0])
    return defaults[0]


class _Chooser:
    """Evaluates a selection expression.

    Each step gives the chosen nodes, and the tests that would join them if more of their parents did.
    """

    def __init__(
        self,
        manifest: Manifest,
        graph: Graph,
        methods: Methods,
        named: Callable[[str], Expression],
        warn: Callable[[str], None],
    ) -> None:
        self._warn, self._named = warn, named
        self._selectors = sorted(manifest.settings.selectors)
        self._trail: list[str] = []  # the selectors being evaluated, outermost first
        self._methods = methods
        self._graph = graph

    def evaluate(self, expression: Expression) -> tuple[set[str], set[str]]:
        if isinstance(expression, Combination):
            return self._combine(expression)
        if expression.method == "selector":  # it has chosen its tests already
            return self._with_relatives(self._by_selectors(expression.value), expression), set()
        matched = self._methods.match(expression.method, expression.value)
        return self._with_tests(self._with_relatives(matched, expression), expression.indirect)

    def _by_selectors(self, pattern: str) -> set[str]:
        chosen: set[str] = set()
        for name in [name for name in self._selectors if fnmatchcase(name, pattern)] or [pattern]:
            if name in self._trail:
                cycle = " -> ".join([*self._trail, name])
                raise CompileError(f"Selectors refer to each other in a cycle: {cycle}.", "selectors.yml")
            self._trail.append(name)
            chosen |= self.evaluate(self._named(name))[0]
            self._trail.pop()
        return chosen

    def _with_relatives(self, matched: set[str], criterion: Criterion) -> set[str]:
        found = set(matched)
        if criterion.childrens_parents:
            found |= self._graph.descendants(matched)
            found |= self._graph.ancestors(found)
        if criterion.parents:
            found |= self._graph.ancestors(matched, criterion.parents_depth)
        if criterion.children:
            found |= self._graph.descendants(matched, criterion.children_depth)
        return found

    def _with_tests(self, chosen: set[str], indirect: str) -> tuple[set[str], set[str]]:
        if indirect == "empty":
            return chosen, set()
        nodes = self._graph.nodes
        tests = {key for key in self._graph.descendants(chosen, 1) if nodes[key].resource_type in TESTS}
        if indirect == "eager":
            return chosen | tests, set()
        available = self._available(chosen, indirect)
        if indirect == "buildable":
            available |= self._methods.match("resource_type", "source")
        covered = {key for key in tests if available.issuperset(nodes[key].parents)}
        return chosen | covered, tests - covered

    def _available(self, chosen: set[str], indirect: str) -> set[str]:
        return chosen | self._graph.ancestors(chosen) if indirect == "buildable" else chosen

    def _combine(self, combination: Combination) -> tuple[set[str], set[str]]:
        parts = [self.evaluate(part) for part in combination.parts] or [(set(), set())]
        chosen = combination.operator(*(certain for certain, _ in parts))
        possible = combination.operator(*(certain | waiting for certain, waiting in parts))
        if combination.indirect in ("cautious", "buildable"):
            available = self._available(chosen, combination.indirect)
            nodes = self._graph.nodes
            chosen |= {
                key
                for key in possible
                if nodes[key].resource_type == "test" and available.issuperset(nodes[key].parents)
            }
        if combination.text and not chosen:
            hints = (
                self._methods.hint(c.method, c.value)
                for c in combination.parts
                if isinstance(c, Criterion) and c.method != "selector"
            )
            hint = next(filter(None, hints), "")
            self._warn(
                f"The selection criterion '{combination.text}' does not match any enabled nodes.{hint}"
            )
        return chosen, possible
