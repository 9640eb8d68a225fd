"""The calls that a template's text makes, found without running it."""

from __future__ import annotations

from collections.abc import Sequence

from jinja2 import nodes

from airflow_dbtlite.manifest.nodes import Call
from airflow_dbtlite.templating.jinja.syntax import LEAVES, below, children

BRANCHES = (nodes.If, nodes.CondExpr, nodes.For, nodes.And, nodes.Or)
GIVEN_BY_JINJA = frozenset({"caller", "loop", "varargs", "kwargs", "super"})
_EXECUTE = nodes.Name("execute", "load")


def calls_in(tree: nodes.Template, parts: Sequence[nodes.Node] = ()) -> tuple[Call, ...]:
    """Return the calls in a template, given all of its `parts` if they are at hand.

    It leaves out calls of the template's own variables, and of what it tests with `is defined`.
    """
    own = set(GIVEN_BY_JINJA)
    for node in parts or below(tree):
        if type(node) is nodes.Macro or (type(node) is nodes.Name and node.ctx != "load"):
            own.add(node.name)
        elif type(node) is nodes.Test and isinstance(node.node, nodes.Name):
            own.add(node.node.name)
    found: list[Call] = []
    _walk(tree, found, conditional=False)
    return tuple(call for call in found if call.dispatched or (call.package or call.name) not in own)


def _walk(node: nodes.Node, found: list[Call], *, conditional: bool) -> None:
    if type(node) is nodes.Call and (call := _call(node, conditional)):
        found.append(call)
    elif not conditional and isinstance(node, BRANCHES):
        conditional = not (isinstance(node, nodes.If) and node.test == _EXECUTE and not node.else_)
    for child in children(node):
        if type(child) not in LEAVES:
            _walk(child, found, conditional=conditional)


def _call(call: nodes.Call, conditional: bool) -> Call | None:
    match call.node:
        case nodes.Name(name=name):
            return Call(name, None, call.lineno, conditional)
        case nodes.Getattr(node=nodes.Name(name="adapter"), attr="dispatch"):
            keywords = sorted(call.kwargs, key=lambda keyword: keyword.key)
            given = [*call.args, *(keyword.value for keyword in keywords)]
            texts = [part.value for part in given if isinstance(part, nodes.Const)]
            if texts and len(texts) == len(given):
                return Call(texts[0], next(iter(texts[1:]), None), call.lineno, conditional, dispatched=True)
        case nodes.Getattr(node=nodes.Name(name=package), attr=name):
            return Call(name, package, call.lineno, conditional)
    return None
