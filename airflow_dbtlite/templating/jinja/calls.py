"""The calls that a template's text makes, found without running it."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache

from jinja2 import nodes

from airflow_dbtlite.manifest.nodes import Call

BRANCHES = (nodes.If, nodes.CondExpr, nodes.For, nodes.And, nodes.Or)
GIVEN_BY_JINJA = frozenset({"caller", "loop", "varargs", "kwargs", "super"})


def calls_in(tree: nodes.Template) -> tuple[Call, ...]:
    """Return the calls in a template.

    It leaves out calls of the template's own variables, and of what it tests with `is defined`.
    """

    @cache
    def own_names() -> set[str]:
        stored = {name.name for name in tree.find_all(nodes.Name) if name.ctx != "load"}
        tested = {test.node.name for test in tree.find_all(nodes.Test) if isinstance(test.node, nodes.Name)}
        return stored | tested | {macro.name for macro in tree.find_all(nodes.Macro)} | GIVEN_BY_JINJA

    found = _walk(tree, conditional=False)
    return tuple(call for call in found if call.dispatched or (call.package or call.name) not in own_names())


def _walk(node: nodes.Node, *, conditional: bool) -> Iterator[Call]:
    if isinstance(node, nodes.Call) and (call := _call(node, conditional)):
        yield call
    always = isinstance(node, nodes.If) and node.test == nodes.Name("execute", "load") and not node.else_
    conditional = conditional or (isinstance(node, BRANCHES) and not always)
    for child in node.iter_child_nodes():
        yield from _walk(child, conditional=conditional)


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
