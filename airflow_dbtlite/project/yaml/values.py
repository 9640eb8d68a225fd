"""Making values from the events of libyaml's parser: with their lines, within limits, and fast."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import yaml

MAX_DEPTH = 100
MAX_ALIASED_VALUES = 1_000_000
CHARACTERS_PER_VALUE = 64  # a long text counts as many values
_MERGE: Any = object()
_TAG = "tag:yaml.org,2002:"


class Located(dict[Any, Any]):
    """A YAML mapping that remembers its line and those of its keys."""

    __slots__ = ("line", "lines")
    line: int
    lines: dict[Any, int]


class LimitError(yaml.MarkedYAMLError):
    """The text may be valid YAML, but reading it would exhaust the stack or the memory."""


class Reader:
    """Reads one document of mappings, lists and scalars, to the values that PyYAML's safe loader gives."""

    def __init__(self, text: str) -> None:
        self._loader = yaml.CSafeLoader(text)
        self._next: Callable[[], Any] = self._loader.get_event
        self._plain: dict[str, Any] = {"<<": _MERGE, "=": "="}
        self._anchors: dict[str, tuple[Any, int, int]] = {}  # each with its size and height
        self._values = self._aliased = self._deepest = 0
        self.repeated: list[tuple[Any, int]] = []  # keys, with their lines

    def read(self) -> Any:
        self._next()
        if isinstance(self._next(), yaml.StreamEndEvent):
            return None
        value = self._value(self._next(), 0)
        self._next()
        if not isinstance(event := self._next(), yaml.StreamEndEvent):
            raise _invalid("a second document starts here; remove this `---`", event)
        return value

    def _value(self, event: Any, depth: int, is_key: bool = False) -> Any:
        kind = type(event)
        if kind is yaml.AliasEvent:
            return self._alias(event, depth)
        if event.anchor:
            return self._anchored(event, depth)
        self._values += 1
        if kind is yaml.ScalarEvent:
            self._values += len(event.value) // CHARACTERS_PER_VALUE
            value = self._plain.get(event.value) if event.implicit[0] else None
            if value is None:
                value = self._scalar(event)
            return "<<" if value is _MERGE and not is_key else value
        self._reach(depth + 1, event)
        is_mapping = kind is yaml.MappingStartEvent
        if event.tag not in (None, "!", _TAG + ("map" if is_mapping else "seq")):
            raise _invalid(f"the tag {event.tag} is not supported", event)
        if is_mapping:
            return self._mapping(event, depth + 1)
        items = []
        while type(event := self._next()) is not yaml.SequenceEndEvent:
            items.append(self._value(event, depth + 1))
        return items

    def _mapping(self, start: Any, depth: int) -> Located:
        mapping = Located()
        mapping.line, mapping.lines = start.start_mark.line + 1, {}
        merged: list[Located] = []
        while type(event := self._next()) is not yaml.MappingEndEvent:
            key, line = self._value(event, depth, True), event.start_mark.line + 1
            value = self._value(self._next(), depth)
            if key is _MERGE:
                merged += reversed(value) if isinstance(value, list) else [value]
                if not all(isinstance(other, Located) for other in merged):
                    raise _invalid("`<<` takes a mapping, or a list of mappings", event)
            elif isinstance(key, (dict, list)):
                raise _invalid("a key must be plain text", event)
            else:
                if key in mapping:
                    self.repeated.append((key, line))
                mapping[key], mapping.lines[key] = value, line
        return _combined(mapping, merged) if merged else mapping

    def _scalar(self, event: Any) -> Any:
        text = event.value
        if event.tag not in (None, "!"):
            return self._construct(event.tag, event)
        if not event.implicit[0]:
            return text
        if text not in self._plain:
            tag = self._loader.resolve(yaml.ScalarNode, text, event.implicit)  # type: ignore[no-untyped-call]
            self._plain[text] = text if tag == _TAG + "str" else self._construct(tag, event)
        return self._plain[text]

    def _construct(self, tag: str, event: Any) -> Any:
        try:
            return self._loader.construct_object(yaml.ScalarNode(tag, event.value, event.start_mark), True)
        except (ValueError, KeyError, IndexError, AttributeError):
            kind = {"timestamp": "a date", "int": "a number"}.get(tag.removeprefix(_TAG), "of its tag's type")
            raise _invalid(f"this value is not {kind}; put it in quotes if it is text", event) from None

    def _anchored(self, event: Any, depth: int) -> Any:
        name, event.anchor = event.anchor, None
        values, deepest, self._deepest = self._values, self._deepest, depth
        value = self._value(event, depth)
        self._anchors[name] = value, self._values - values, self._deepest - depth
        self._deepest = max(deepest, self._deepest)
        return value

    def _alias(self, event: Any, depth: int) -> Any:
        if event.anchor not in self._anchors:
            raise _invalid("this alias names no anchor that ends above it", event)
        value, size, height = self._anchors[event.anchor]
        self._reach(depth + height, event)
        self._values += size
        self._aliased += size
        if self._aliased > MAX_ALIASED_VALUES:
            problem = f"The aliases of this file expand to over {MAX_ALIASED_VALUES:,} values."
            raise LimitError(problem=problem, problem_mark=event.start_mark)
        return value

    def _reach(self, depth: int, event: Any) -> None:
        if depth > self._deepest:
            self._deepest = depth
            if depth > MAX_DEPTH:
                problem = f"This is nested over {MAX_DEPTH} levels deep."
                raise LimitError(problem=problem, problem_mark=event.start_mark)


def _combined(own: Located, merged: list[Located]) -> Located:
    result = Located()
    result.line, result.lines = own.line, {}
    for mapping in (*merged, own):
        result.update(mapping)
        result.lines.update(mapping.lines)
    return result


def _invalid(problem: str, event: Any) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=event.start_mark)
