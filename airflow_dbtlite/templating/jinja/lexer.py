"""The tokens of an ordinary template, as they are written, and the line of each."""

from __future__ import annotations

import re

from airflow_dbtlite.templating.jinja.blocks import STRING

# No tag holds a token that is spelt like one of these. The token after DATA is the text itself.
DATA, END = "<data>", "<end>"
_OPENING = re.compile(r"\{([{%#])([-+]?)")
_LINE_END = re.compile(r"\r\n?")
_TOKEN = re.compile(rf"[A-Za-z_][A-Za-z_0-9]*+|{STRING}|[0-9][\w.]*+|[=!<>]=|//|\*\*|\S", re.DOTALL)
_BLOCK = re.compile(rf"""(?:[^'"%]++|{STRING}|%(?!\}}))*+%\}}""", re.DOTALL)
_EXPRESSION = re.compile(rf"""(?:[^'"}}]++|{STRING}|\}}(?!\}}))*+\}}\}}""", re.DOTALL)
_COMMENT = re.compile(r".*?#\}", re.DOTALL)
_TAGS = {"%": ("{%", _BLOCK, "%}"), "{": ("{{", _EXPRESSION, "}}"), "#": ("", _COMMENT, "")}


class UnusualError(Exception):
    """The text is invalid, or uses a rare part of the language. Jinja's own parser must read it."""


def tokenize(text: str) -> tuple[list[str], list[int]]:
    text = (_LINE_END.sub("\n", text) if "\r" in text else text).removesuffix("\n")
    tokens: list[str] = []
    lines: list[int] = []
    position, line, trims = 0, 1, False
    while True:
        opening = _OPENING.search(text, position)
        data = text[position : opening.start() if opening else None]
        after = line + data.count("\n")
        if trims:
            data = data.lstrip()
            line = after - data.count("\n")
        if data := data.rstrip() if opening and opening[2] == "-" else data:
            tokens += DATA, data
            lines += line, line
        if not opening:
            return [*tokens, END], [*lines, after]
        begin, pattern, end = _TAGS[opening[1]]
        start, line = opening.end(), after
        position = _end_of_tag(text, start, pattern)
        stop = position - 2
        trims = stop > start and text[stop - 1] == "-"
        after += text.count("\n", start, stop)
        if begin:
            stop -= trims or (end == "%}" and text[stop - 1] == "+")
            inside = _TOKEN.findall(text, start, stop)
            tokens += begin, *inside, end
            lines.append(line)
            lines += [line] * len(inside) if after == line else _lines(text, start, inside, line)
            lines.append(after)
        line = after


def _end_of_tag(text: str, start: int, pattern: re.Pattern[str]) -> int:
    """A `}}` that closes a mapping does not end its tag."""
    position, open_braces = start, 0
    while tag := pattern.match(text, position):
        if pattern is not _EXPRESSION or not (open_braces or "{" in tag[0]):
            return tag.end()
        inside = _TOKEN.findall(text, position, tag.end() - 2)
        open_braces += inside.count("{") - inside.count("}")
        if open_braces <= 0:
            return tag.end()
        position, open_braces = tag.end() - 1, open_braces - 1
    raise UnusualError


def _lines(text: str, position: int, tokens: list[str], line: int) -> list[int]:
    found, last = [], position
    for token in tokens:
        position = text.index(token, position)
        found.append(line := line + text.count("\n", last, position))
        last, position = position, position + len(token)
    return found
