"""Jinja's syntax tree in a fraction of the time, since every macro of every package is parsed.

Only ordinary, valid text takes the short way. Jinja's own parser reads the rest, and words the errors.
"""

from __future__ import annotations

from typing import Any

import jinja2
from jinja2 import nodes

from airflow_dbtlite.templating.jinja.expressions import CONSTANTS, ExpressionParser, made
from airflow_dbtlite.templating.jinja.lexer import DATA, END, UnusualError

SHALLOW = 20  # levels of a tree; Python compiles no more nested loops than this
LEAVES = {nodes.Const, nodes.Name, nodes.TemplateData}


def tree_of_text(environment: jinja2.Environment, text: str) -> nodes.Template:
    """Return what `environment.parse` would, but that the nodes do not point to the environment.

    The environment has Jinja's usual delimiters, and the extensions `do` and `loopcontrols`.
    """
    try:
        return nodes.Template(_Parser(text).statements(), lineno=1)
    except UnusualError:
        return environment.parse(text)


def below(node: nodes.Node) -> list[nodes.Node]:
    """Return a node and all that are below it, the deepest last."""
    return [part for level in levels(node) for part in level]


def levels(node: nodes.Node) -> list[list[nodes.Node]]:
    found = [[node]]
    for level in found:
        if lower := [child for part in level if type(part) not in LEAVES for child in children(part)]:
            found.append(lower)
    return found


def children(node: nodes.Node) -> list[nodes.Node]:
    found: list[nodes.Node] = []
    for name in node.fields:
        child = getattr(node, name)
        if type(child) is not list:
            if isinstance(child, nodes.Node):
                found.append(child)
        elif child and isinstance(child[0], nodes.Node):
            found += child
    return found


class _Parser(ExpressionParser):
    def statements(self, *closers: str) -> list[nodes.Node]:
        """Read up to and with the word of a closing tag, or without `closers` to the end."""
        tokens, body, output = self.tokens, list[nodes.Node](), list[nodes.Node]()
        while True:
            token, line = tokens[self.at], self.lines[self.at]
            self.at += 1
            if token == DATA:
                output.append(made(nodes.TemplateData, data=tokens[self.at], lineno=line))
                self.at += 1
                continue
            if token == "{{":
                output.append(self.one_or_tuple(self.expression))
                self.expect("}}")
                continue
            if output:
                body.append(made(nodes.Output, nodes=output, lineno=output[0].lineno))
                output = []
            if token == END:
                if closers:
                    raise UnusualError
                return body
            line, word = self.lines[self.at], self.name()
            if word in closers:
                return body
            body.append(self._statement(word, line))
            self.expect("%}")

    def _statement(self, word: str, line: int) -> Any:
        match word:
            case "if":
                return self._if(line)
            case "set":
                return self._set(line)
            case "do":
                return made(nodes.ExprStmt, node=self.one_or_tuple(self.expression), lineno=line)
            case "for":
                return self._for(line)
            case "macro":
                name = self._stored("param").name
                return made(
                    nodes.Macro, name=name, **self._signature(), body=self._body("endmacro"), lineno=line
                )
            case "call" if self.tokens[self.at] != "(" and type(call := self.expression()) is nodes.Call:
                return made(
                    nodes.CallBlock, call=call, args=[], defaults=[], body=self._body("endcall"), lineno=line
                )
            case "break" | "continue":
                return made(nodes.Break if word == "break" else nodes.Continue, lineno=line)
        raise UnusualError

    def _body(self, *closers: str) -> list[nodes.Node]:
        self.skips(":")
        self.expect("%}")
        return self.statements(*closers)

    def _otherwise(self, closer: str) -> list[nodes.Node]:
        return self._body(closer) if self.tokens[self.at - 1] == "else" else []

    def _if(self, line: int) -> Any:
        node = self._branch(line)
        while self.tokens[self.at - 1] == "elif":
            node.elif_.append(self._branch(self.lines[self.at]))
        node.else_ = self._otherwise("endif")
        return node

    def _branch(self, line: int) -> Any:
        test, body = self.operation(), self._body("elif", "else", "endif")
        return made(nodes.If, test=test, body=body, elif_=[], else_=[], lineno=line)

    def _for(self, line: int) -> Any:
        target = self.one_or_tuple(self._stored, "store")
        self.expect("in")
        if self.tokens[self.at] == "recursive":
            raise UnusualError
        node = made(nodes.For, target=target, iter=self.operation(), recursive=False, lineno=line)
        node.test = self.expression() if self.skips("if") else None
        node.body = self._body("endfor", "else")
        node.else_ = self._otherwise("endfor")
        return node

    def _set(self, line: int) -> Any:
        target = self.one_or_tuple(self._stored, "store")
        if type(target) is nodes.Name and self.skips("."):
            target = made(nodes.NSRef, name=target.name, attr=self.name(), lineno=target.lineno)
        if self.skips("="):
            return made(nodes.Assign, target=target, node=self.one_or_tuple(self.expression), lineno=line)
        applied = None
        while self.tokens[self.at] == "|":
            applied = self.filter(applied)
        return made(nodes.AssignBlock, target=target, filter=applied, body=self._body("endset"), lineno=line)

    def _stored(self, ctx: str = "store") -> Any:
        line, name = self.lines[self.at], self.name()
        if name in CONSTANTS or name == "in":
            raise UnusualError
        return made(nodes.Name, name=name, ctx=ctx, lineno=line)

    def _signature(self) -> dict[str, list[Any]]:
        parameters, defaults = list[Any](), list[Any]()
        self.expect("(")
        while not self.skips(")"):
            if parameters:
                self.expect(",")
            parameters.append(self._stored("param"))
            if self.skips("="):
                defaults.append(self.expression())
            elif defaults:
                raise UnusualError
        return {"args": parameters, "defaults": defaults}
