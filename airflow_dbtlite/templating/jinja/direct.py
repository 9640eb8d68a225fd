"""Running a simple template straight from its syntax tree.

Parsing runs most templates once, and compiling one costs ten times as much as that. A node's SQL and its
hooks, when they are run, never come from here.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

import jinja2
from jinja2 import nodes
from jinja2.runtime import Context, LoopContext, Macro
from jinja2.sandbox import SandboxedEnvironment
from jinja2.utils import missing

from airflow_dbtlite.templating.jinja.syntax import SHALLOW, below, levels

_COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    "eq": operator.eq,
    "ne": operator.ne,
    "gt": operator.gt,
    "gteq": operator.ge,
    "lt": operator.lt,
    "lteq": operator.le,
    "in": lambda item, items: item in items,
    "notin": lambda item, items: item not in items,
}
_ARITHMETIC = {nodes.Add: operator.add, nodes.Sub: operator.sub, nodes.Mul: operator.mul}
_FRAMES = (nodes.For, nodes.AssignBlock)  # whose bodies have variables of their own
_ASSIGNMENTS = (nodes.Assign, nodes.AssignBlock)
_ALWAYS_SIMPLE = {
    *_ARITHMETIC,
    *(nodes.Template, nodes.Output, nodes.TemplateData, nodes.If, nodes.ExprStmt),
    *(nodes.Const, nodes.List, nodes.Tuple, nodes.Dict, nodes.Pair, nodes.Keyword, nodes.Operand),
    *(nodes.Getattr, nodes.Getitem, nodes.Concat, nodes.CondExpr, nodes.And, nodes.Or, nodes.Not, nodes.Neg),
}


def is_simple(tree: nodes.Template, environment: jinja2.Environment) -> bool:
    if len(found := levels(tree)) > SHALLOW:
        return False
    parts = [part for level in found for part in level]
    if not all(type(part) in _ALWAYS_SIMPLE or _is_simple(part, environment) for part in parts):
        return False
    frames: list[Any] = [part for part in parts if type(part) in _FRAMES]
    return not frames or not any(_reads_unset(frame.body) for frame in (tree, *frames))


def _reads_unset(body: list[Any]) -> bool:
    """In a loop or a block, Jinja does not ask the context for a name that is always set further down."""
    unset = {node.target.name for node in body if type(node) in _ASSIGNMENTS}
    for node in body:
        frames = (part for part in below(node) if type(part) in _FRAMES) if unset else ()
        names = (part for frame in frames for part in below(frame) if type(part) is nodes.Name)
        if any(name.ctx == "load" and name.name in unset for name in names):
            return True
        if type(node) in _ASSIGNMENTS:
            unset.discard(node.target.name)
    return False


def _is_simple(node: nodes.Node, environment: jinja2.Environment) -> bool:
    match node:
        case nodes.Name():
            return node.name != "self" and (node.name != "loop" or node.ctx == "load")
        case nodes.Call() | nodes.Filter() | nodes.Test():
            known = environment.filters if isinstance(node, nodes.Filter) else environment.tests
            is_known = isinstance(node, nodes.Call) or node.name in known
            are_distinct = len({keyword.key for keyword in node.kwargs}) == len(node.kwargs)
            return is_known and are_distinct and not node.dyn_args and not node.dyn_kwargs
        case nodes.Compare(ops=[_]) | nodes.Assign(target=nodes.Name()):
            return True
        case nodes.AssignBlock(target=nodes.Name(), filter=None):
            return True
        case nodes.For(target=nodes.Name(), else_=[], test=None, recursive=False):
            return True
    return False


class DirectRun:
    """One run of a tree that `is_simple`. `line` is the line that it has reached."""

    def __init__(self, environment: SandboxedEnvironment, context: Context) -> None:
        self._environment, self._context = environment, context
        self._names: dict[str, Any] = {}
        self.line = 1

    def output(self, statements: Iterable[Any]) -> Iterator[str]:
        """Yield the same parts as the compiled template, but that it joins constant ones."""
        for node in statements:
            self.line, kind = node.lineno, type(node)
            if kind is nodes.Output:
                for part in node.nodes:
                    self.line = part.lineno
                    yield part.data if type(part) is nodes.TemplateData else str(self._value(part))
            elif kind is nodes.If:
                yield from self.output(self._branch(node))
            elif kind is nodes.For:
                loop = LoopContext(self._value(node.iter), self._environment.undefined)
                for item, _ in loop:
                    yield from self._within({node.target.name: item, "loop": loop}, node.body)
            elif kind is nodes.Assign:
                self._names[node.target.name] = self._value(node.node)
            elif kind is nodes.AssignBlock:
                self._names[node.target.name] = "".join(self._within({}, node.body))
            else:
                self._value(node.node)

    def function_of(self, macro: nodes.Macro) -> Callable[..., str]:
        """Return the macro as a function for one call, which takes its arguments as Jinja does."""
        names = [name.name for name in macro.args]
        return Macro(self._environment, partial(self._call, macro), macro.name, names, False, False, False)

    def _call(self, macro: nodes.Macro, *values: Any) -> str:
        defaults = dict(
            zip((name.name for name in reversed(macro.args)), reversed(macro.defaults), strict=False)
        )
        for name, value in zip((name.name for name in macro.args), values, strict=True):
            if value is not missing:
                self._names[name] = value
            elif name in defaults:
                self._names[name] = self._value(defaults[name])
            else:
                self._names[name] = self._environment.undefined(
                    f"parameter {name!r} was not provided", name=name
                )
        return "".join(self.output(macro.body))

    def _within(self, names: dict[str, Any], statements: Iterable[nodes.Node]) -> list[str]:
        outer, self._names = self._names, self._names | names
        parts = list(self.output(statements))
        self._names = outer
        return parts

    def _branch(self, node: nodes.If) -> list[nodes.Node]:
        for branch in (node, *node.elif_):
            self.line = branch.lineno
            if self._value(branch.test):
                return branch.body
        return node.else_

    def _value(self, node: Any) -> Any:
        value, environment, kind = self._value, self._environment, type(node)
        if kind is nodes.Const:
            return node.value
        if kind is nodes.Name:
            name = node.name
            found = self._names[name] if name in self._names else self._context.resolve_or_missing(name)
            return environment.undefined(name=name) if found is missing else found
        if kind is nodes.Call or kind is nodes.Filter or kind is nodes.Test:
            first, args = value(node.node), list(map(value, node.args))
            kwargs = {keyword.key: value(keyword.value) for keyword in node.kwargs}
            if kind is nodes.Call:
                return environment.call(self._context, first, *args, **kwargs)
            apply = environment.call_filter if kind is nodes.Filter else environment.call_test
            return apply(node.name, first, args, kwargs, self._context)
        match node:
            case nodes.Getattr():
                return environment.getattr(value(node.node), node.attr)
            case nodes.Getitem():
                return environment.getitem(value(node.node), value(node.arg))
            case nodes.List():
                return list(map(value, node.items))
            case nodes.Tuple():
                return tuple(map(value, node.items))
            case nodes.Dict():
                return {value(pair.key): value(pair.value) for pair in node.items}
        return self._operation(node)

    def _operation(self, node: Any) -> Any:
        value = self._value
        match node:
            case nodes.Compare(ops=[operand]):
                return _COMPARISONS[operand.op](value(node.expr), value(operand.expr))
            case nodes.Concat():
                return "".join(map(str, list(map(value, node.nodes))))
            case nodes.And():
                return value(node.left) and value(node.right)
            case nodes.Or():
                return value(node.left) or value(node.right)
            case nodes.Not():
                return not value(node.node)
            case nodes.Neg():
                return -value(node.node)
            case nodes.CondExpr() if value(node.test):
                return value(node.expr1)
            case nodes.CondExpr():
                return value(node.expr2) if node.expr2 else jinja2.Undefined("the inline `if` has no `else`")
        return _ARITHMETIC[type(node)](value(node.left), value(node.right))
