"""Reading --select expressions and the definitions in selectors.yml."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from airflow_dbtlite.errors import CompileError, did_you_mean, located
from airflow_dbtlite.manifest.selection.methods import check_method

INDIRECT_MODES = ("eager", "cautious", "buildable", "empty")
CRITERION = re.compile(
    r"(?P<at>@)? (?:(?P<up>\d{,20})\+)? (?:(?P<method>[\w.]+):)? (?P<value>.*?) (?:\+(?P<down>\d{,20}))?",
    re.VERBOSE | re.DOTALL,
)
_FILE = "selectors.yml"
_CRITERION_KEYS = (
    *("method", "value", "exclude", "indirect_selection"),
    *("parents", "parents_depth", "children", "children_depth", "childrens_parents"),
)
Operator = Callable[..., set[str]]
OPERATORS: dict[str, Operator] = {"union": set.union, "intersection": set.intersection}


@dataclass(frozen=True)
class Criterion:
    """One method and value with its graph operators, such as `2+tag:nightly+`."""

    method: str
    value: str
    indirect: str
    parents: bool = False
    parents_depth: int | None = None
    children: bool = False
    children_depth: int | None = None
    childrens_parents: bool = False

    def __post_init__(self) -> None:
        check_method(self.method)
        if self.childrens_parents and self.children:
            raise CompileError(
                f"'@{self.value}+' cannot have both operators: '@' already selects descendants."
            )


class Combination(Struct, frozen=True):
    operator: Operator
    parts: Sequence[Expression]
    indirect: str = "eager"
    text: str | None = None  # as the user wrote it, if matching nothing deserves a warning


Expression = Criterion | Combination


def indirect_mode(value: object) -> str:
    if value not in INDIRECT_MODES:
        raise CompileError(f"Indirect selection is one of {', '.join(INDIRECT_MODES)}, not '{value}'.")
    return str(value)


def parse_arguments(select: Sequence[str], exclude: Sequence[str], indirect: str) -> Expression:
    """Parse --select and --exclude. Spaces make a union and commas an intersection."""

    def union(arguments: Sequence[str]) -> Combination:
        terms = [
            Combination(
                set.intersection, [_criterion(text, indirect) for text in term.split(",")], indirect, term
            )
            for argument in arguments
            for term in argument.split()
        ]
        return Combination(set.union, terms, indirect)

    everything = Combination(set.union, [Criterion(method, "*", indirect) for method in ("fqn", "source")])
    return Combination(set.difference, [union(select) if select else everything, union(exclude)])


def _criterion(text: str, indirect: str) -> Criterion:
    found = CRITERION.fullmatch(text)
    assert found  # every part of the pattern is optional
    return Criterion(
        method=found["method"] or _implied_method(found["value"]),
        value=found["value"],
        indirect=indirect,
        parents=found["up"] is not None,
        parents_depth=int(found["up"]) if found["up"] else None,
        children=found["down"] is not None,
        children_depth=int(found["down"]) if found["down"] else None,
        childrens_parents=bool(found["at"]),
    )


def _implied_method(value: str) -> str:
    if "/" in value:
        return "path"
    return "file" if value.lower().endswith((".sql", ".py", ".csv")) else "fqn"


def parse_selector(
    name: str,
    selectors: Mapping[str, Mapping[str, Any]],
    indirect: str,
    lines: Mapping[str, int],
    warn: Callable[[str], None],
) -> Expression:
    with located(_FILE):
        return _SelectorReader(selectors, indirect, lines, warn).named(name)


class _SelectorReader(Struct, frozen=True):
    selectors: Mapping[str, Mapping[str, Any]]
    indirect: str
    lines: Mapping[str, int]
    warn: Callable[[str], None]
    trail: tuple[str, ...] = ()  # the selectors being read, outermost first

    def named(self, name: str) -> Expression:
        if name not in self.selectors:
            known = (
                f"There are: {', '.join(self.selectors)}." if self.selectors else "Define it in this file."
            )
            raise CompileError(f"No selector is named '{name}'.{did_you_mean(name, self.selectors, known)}")
        if name in self.trail:
            raise CompileError(
                f"Selectors refer to each other in a cycle: {' -> '.join([*self.trail, name])}."
            )
        with located(_FILE, self.lines.get(name)):
            return replace(self, trail=(*self.trail, name))._definition(
                self.selectors[name].get("definition")
            )

    def _fault(self, message: str) -> CompileError:
        return CompileError(f"In the selector '{self.trail[-1]}', {message}")

    def _definition(self, definition: object) -> Expression:
        if isinstance(definition, str):
            return _criterion(definition, self.indirect)
        if not isinstance(definition, dict):
            raise self._fault(f"a definition must be text or a mapping, not {definition!r}.")
        for key, operator in OPERATORS.items():
            if key in definition:
                if len(definition) > 1:
                    raise self._fault(
                        f"`{key}` must be the only key of its mapping. Move the rest into its list."
                    )
                return self._combination(operator, self._list(definition, key))
        if len(definition) == 1 and "method" not in definition:
            [(method, value)] = definition.items()
            definition = {"method": method, "value": value}
        return self._without(self._method(definition), self._list(definition, "exclude"))

    def _list(self, definition: Mapping[str, Any], key: str) -> list[Any]:
        items = definition.get(key, [])
        if not isinstance(items, list):
            raise self._fault(f"`{key}` must be a list.")
        return items

    def _combination(self, operator: Operator, items: list[Any]) -> Expression:
        parts, excluded = [], []
        for item in items:
            if isinstance(item, dict) and "exclude" in item and "method" not in item:
                excluded += self._list(item, "exclude")
            else:
                parts.append(self._definition(item))
        return self._without(Combination(operator, parts), excluded)

    def _without(self, expression: Expression, excluded: list[Any]) -> Expression:
        if not excluded:
            return expression
        return Combination(set.difference, [expression, *map(self._definition, excluded)])

    def _method(self, definition: Mapping[str, Any]) -> Expression:
        if "method" not in definition or "value" not in definition:
            raise self._fault(
                f"a criterion needs `method` and `value`, but has: {', '.join(map(str, definition))}."
            )
        for key in definition:
            if key not in _CRITERION_KEYS:
                fault = self._fault(f"`{key}` does nothing.{did_you_mean(str(key), _CRITERION_KEYS)}")
                self.warn(f"{_FILE}:{self.lines.get(self.trail[-1])}: {fault}")
        has_operators = any(map(definition.get, ("parents", "children", "childrens_parents")))
        if (
            definition["method"] == "selector"
            and not has_operators
            and definition["value"] in list(self.selectors)
        ):
            return self.named(str(definition["value"]))
        return Criterion(
            method=str(definition["method"]),
            value=str(definition["value"]),
            indirect=indirect_mode(definition.get("indirect_selection", self.indirect)),
            parents=bool(definition.get("parents")),
            parents_depth=self._depth(definition, "parents_depth"),
            children=bool(definition.get("children")),
            children_depth=self._depth(definition, "children_depth"),
            childrens_parents=bool(definition.get("childrens_parents")),
        )

    def _depth(self, definition: Mapping[str, Any], key: str) -> int | None:
        depth = definition.get(key)
        if depth is None:
            return None
        if not str(depth).isdecimal():
            raise self._fault(f"`{key}` must be a whole number, not {depth!r}.")
        return int(depth)
