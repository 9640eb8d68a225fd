"""Parsing the expressions of an ordinary template, by the precedence of their operators."""

from __future__ import annotations

import re
import string
from collections.abc import Callable
from typing import Any

from jinja2 import nodes

from airflow_dbtlite.templating.jinja.lexer import UnusualError, tokenize

LOOSEST, _AND, _NOT, _COMPARISON, _SUM, _CONCAT, _PRODUCT, _POWER = range(1, 9)
_BINARY: dict[str, tuple[int, Any]] = {
    "or": (LOOSEST, nodes.Or),
    "and": (_AND, nodes.And),
    "+": (_SUM, nodes.Add),
    "-": (_SUM, nodes.Sub),
    "*": (_PRODUCT, nodes.Mul),
    "/": (_PRODUCT, nodes.Div),
    "//": (_PRODUCT, nodes.FloorDiv),
    "%": (_PRODUCT, nodes.Mod),
    "**": (_POWER, nodes.Pow),
}
_COMPARISONS = {"==": "eq", "!=": "ne", "<": "lt", "<=": "lteq", ">": "gt", ">=": "gteq"}
_COMPARISONS |= {"in": "in", "not": "notin"}
_PRECEDENCE = {sign: precedence for sign, (precedence, _) in _BINARY.items()}
_PRECEDENCE |= dict.fromkeys(_COMPARISONS, _COMPARISON) | {"~": _CONCAT}
CONSTANTS = {"true": True, "True": True, "false": False, "False": False, "none": None, "None": None}
_LETTERS = frozenset(string.ascii_letters + "_")
_STARTS_OPERAND = _LETTERS | frozenset(string.digits + "'\"[")
_AFTER_EXPRESSION = frozenset({",", ")", "]", "}", ":", "}}", "%}"})
_NUMBER = re.compile(r"(?:0|[1-9][0-9]*)(\.[0-9]+)?")


def made(kind: type[nodes.Node], **fields: Any) -> Any:
    """Make a node from its fields and its `lineno`, without the checks of its constructor."""
    node = object.__new__(kind)
    fields["environment"] = None
    node.__dict__ = fields
    return node


class ExpressionParser:
    """Gives each node the line that Jinja's parser gives it, which is not always that of its start."""

    def __init__(self, text: str) -> None:
        self.tokens, self.lines = tokenize(text)
        self.at = 0

    def skips(self, token: str) -> bool:
        if self.tokens[self.at] != token:
            return False
        self.at += 1
        return True

    def expect(self, token: str) -> None:
        if self.tokens[self.at] != token:
            raise UnusualError
        self.at += 1

    def name(self) -> str:
        if (token := self.tokens[self.at])[0] not in _LETTERS:
            raise UnusualError
        self.at += 1
        return token

    def one_or_tuple(self, item: Callable[[], Any], ctx: str = "load") -> Any:
        first = item()
        if self.tokens[self.at] != ",":
            return first
        items = [first]
        while self.tokens[self.at] == ",":
            line = self.lines[self.at]
            self.at += 1
            if self.tokens[self.at] in (")", "}}", "%}"):
                break
            items.append(item())
        return made(nodes.Tuple, items=items, ctx=ctx, lineno=line)

    def expression(self) -> Any:
        line = self.lines[self.at]
        node = self.operation()
        while self.tokens[self.at] == "if":
            self.at += 1
            test = self.operation()
            otherwise = self.expression() if self.skips("else") else None
            node = made(nodes.CondExpr, test=test, expr1=node, expr2=otherwise, lineno=line)
            line = self.lines[self.at]
        return node

    def operation(self, loosest: int = LOOSEST) -> Any:
        """Read operands for as long as the operators between them bind at least this tightly."""
        tokens, start, last = self.tokens, self.lines[self.at], 0
        if tokens[self.at] == "not" and loosest <= _NOT:
            self.at += 1
            left = made(nodes.Not, node=self.operation(_NOT), lineno=start)
        else:
            left = self._operand()
        while (precedence := _PRECEDENCE.get(tokens[self.at], 0)) >= loosest:
            if precedence == _COMPARISON:
                left = self._comparison(left)
            elif precedence == _CONCAT:
                parts = [left]
                while self.skips("~"):
                    parts.append(self.operation(_CONCAT + 1))
                left = made(nodes.Concat, nodes=parts, lineno=start)
            else:
                kind, line = _BINARY[tokens[self.at]][1], self.lines[self.at] if precedence == last else start
                self.at += 1
                left = made(kind, left=left, right=self.operation(precedence + 1), lineno=line)
            last = precedence
        return left

    def _comparison(self, left: Any) -> Any:
        operands = []
        while operator := _COMPARISONS.get(self.tokens[self.at]):
            self.at += 1
            if operator == "notin":
                self.expect("in")
            operands.append(made(nodes.Operand, op=operator, expr=self.operation(_SUM), lineno=None))
        return made(nodes.Compare, expr=left, ops=operands, lineno=self.lines[self.at])

    def _operand(self) -> Any:
        tokens, line = self.tokens, self.lines[self.at]
        if (sign := tokens[self.at]) in ("-", "+"):
            self.at += 1
            node = made(
                nodes.Neg if sign == "-" else nodes.Pos,
                node=self._with_postfixes(self._primary()),
                lineno=line,
            )
        else:
            node = self._primary()
            if tokens[self.at] in _AFTER_EXPRESSION:
                return node
            node = self._with_postfixes(node)
        while (token := tokens[self.at]) == "|" or token == "is":
            node = self.filter(node) if token == "|" else self._test(node)
        return node

    def _primary(self) -> Any:
        token, line = self.tokens[self.at], self.lines[self.at]
        self.at += 1
        if token in CONSTANTS:
            return made(nodes.Const, value=CONSTANTS[token], lineno=line)
        if token[0] in _LETTERS:
            return made(nodes.Name, name=token, ctx="load", lineno=line)
        if token[0] in "'\"":
            value = _unescaped(token)
            while self.tokens[self.at][0] in "'\"":
                value += _unescaped(self.tokens[self.at])
                self.at += 1
            return made(nodes.Const, value=value, lineno=line)
        if token == "[":
            return made(nodes.List, items=self._listed(self.expression, "]"), lineno=line)
        if token == "{":
            return made(nodes.Dict, items=self._listed(self._pair, "}"), lineno=line)
        if token == "(":
            node = self.one_or_tuple(self.expression)
            self.expect(")")
            return node
        if number := _NUMBER.fullmatch(token):
            return made(nodes.Const, value=float(token) if number[1] else int(token), lineno=line)
        raise UnusualError

    def _listed(self, item: Callable[[], Any], closing: str) -> list[Any]:
        items = []
        while self.tokens[self.at] != closing:
            items.append(item())
            if not self.skips(","):
                break
        self.expect(closing)
        return items

    def _pair(self) -> Any:
        key = self.expression()
        self.expect(":")
        return made(nodes.Pair, key=key, value=self.expression(), lineno=key.lineno)

    def _with_postfixes(self, node: Any) -> Any:
        while (token := self.tokens[self.at]) in (".", "(", "["):
            line = self.lines[self.at]
            self.at += 1
            if token == ".":
                node = made(nodes.Getattr, node=node, attr=self.name(), ctx="load", lineno=line)
            elif token == "(":
                node = self._with_arguments(made(nodes.Call, node=node, lineno=line), are_given=True)
            else:
                node = made(nodes.Getitem, node=node, arg=self._subscript(), ctx="load", lineno=line)
                self.expect("]")
        return node

    def _subscript(self) -> Any:
        line = self.lines[self.at]
        start = None if self.tokens[self.at] == ":" else self.expression()
        if not self.skips(":"):
            return start
        stop = None if self.tokens[self.at] == "]" else self.expression()
        return made(nodes.Slice, start=start, stop=stop, step=None, lineno=line)

    def _with_arguments(self, node: Any, *, are_given: bool) -> Any:
        """Complete a call, a filter or a test. If arguments are given, their `(` has been read."""
        node.args, node.kwargs, node.dyn_args, node.dyn_kwargs = [], [], None, None
        if not are_given:
            return node
        while (token := self.tokens[self.at]) != ")" and node.dyn_kwargs is None:
            if token[0] in _LETTERS and self.tokens[self.at + 1] == "=":
                self.at += 2
                value = self.expression()
                node.kwargs.append(made(nodes.Keyword, key=token, value=value, lineno=value.lineno))
            elif token == "**" or (token == "*" and node.dyn_args is None):
                self.at += 1
                setattr(node, "dyn_args" if token == "*" else "dyn_kwargs", self.expression())
            elif node.kwargs or node.dyn_args is not None:
                raise UnusualError
            else:
                node.args.append(self.expression())
            if not self.skips(","):
                break
        self.expect(")")
        return node

    def filter(self, operand: Any) -> Any:
        self.expect("|")
        node = made(nodes.Filter, node=operand, lineno=self.lines[self.at], name=self.name())
        return self._with_arguments(node, are_given=self.skips("("))

    def _test(self, operand: Any) -> Any:
        line = self.lines[self.at]
        self.at += 1
        is_negated = self.skips("not")
        node = made(nodes.Test, node=operand, name=self.name(), lineno=line)
        token = self.tokens[self.at]
        self._with_arguments(node, are_given=self.skips("("))
        if token == "is":
            raise UnusualError
        if token[0] in _STARTS_OPERAND and token not in ("else", "or", "and"):
            node.args = [self._with_postfixes(self._primary())]
        return made(nodes.Not, node=node, lineno=line) if is_negated else node


def _unescaped(written: str) -> str:
    text = written[1:-1]
    try:
        return text.encode("ascii", "backslashreplace").decode("unicode-escape") if "\\" in text else text
    except UnicodeError:
        raise UnusualError from None
