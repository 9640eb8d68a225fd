"""What one process added to `graph`, in a form that another can take over.

A value is stored as JSON: a scalar as itself, and anything else as `[kind, content]`.
"""

from __future__ import annotations

import base64
import dataclasses
import json
import logging
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import partial
from typing import Any, Literal

import jinja2
from msgspec import Struct

from airflow_dbtlite.warehouses.base import Warehouse
from airflow_dbtlite.warehouses.column import Column
from airflow_dbtlite.warehouses.relation import Relation

log = logging.getLogger(__name__)

Stored = Any
_ABSENT = ["absent", None]
_TEXTS: dict[type, Callable[[str], Any]] = {
    datetime: datetime.fromisoformat,
    date: date.fromisoformat,
    time: time.fromisoformat,
    Decimal: Decimal,
}
_COLLECTIONS: dict[str, type] = {"list": list, "tuple": tuple, "set": set}


class Change(Struct, frozen=True, array_like=True):
    """One difference between two stored states."""

    # `add` gives a list or a set more items, and `default` sets a key that no other task has set.
    kind: Literal["set", "add", "default"]
    path: list[str]  # the keys, each stored and written as JSON
    value: Stored
    old: Stored = None  # for `set`


class State(dict[str, Any]):
    """A task's keys of `graph`. Tasks beside each other may all give one key the same default."""

    def __init__(self, values: Mapping[str, Any], mask: Callable[[str], str]) -> None:
        super().__init__(values)
        self._mask, self._before = mask, stored(values, mask)
        self._defaults: list[Change] = []

    def setdefault(self, key: str, default: Any = None) -> Any:
        name = json.dumps(stored(key, self._mask))
        if key not in self and name not in self._before[1]:
            self._before[1][name] = first = stored(default, self._mask)
            self._defaults.append(Change("default", [name], first))
        return super().setdefault(key, default)

    def changes(self) -> list[Change]:
        return [*self._defaults, *changes(self._before, stored(self, self._mask))]


def stored(value: Any, mask: Callable[[str], str]) -> Stored:
    """Return a value's stored form, with `mask` applied to each text."""
    if value is None or isinstance(value, bool | int | float):
        return value
    if isinstance(value, str):
        return mask(str.__str__(value))
    if isinstance(value, Relation):
        return ["relation", stored(value.to_dict(), mask)]
    if isinstance(value, Column):
        return ["column", stored([getattr(value, field.name) for field in dataclasses.fields(value)], mask)]
    if isinstance(value, jinja2.Undefined):
        return ["unknown", value._undefined_hint] if isinstance(value, _Unknown) else ["undefined", None]
    if isinstance(value, Mapping):
        return ["dict", {json.dumps(stored(key, mask)): stored(item, mask) for key, item in value.items()}]
    for name, kind in _COLLECTIONS.items():
        if isinstance(value, kind):
            items: Any = value
            return [
                name,
                [stored(item, mask) for item in (sorted(items, key=repr) if kind is set else items)],
            ]
    if kind_of_text := next((kind for kind in _TEXTS if isinstance(value, kind)), None):
        return [kind_of_text.__name__, str(value)]
    if isinstance(value, timedelta):
        return ["timedelta", value // timedelta(microseconds=1)]
    if isinstance(value, bytes):
        return ["bytes", base64.b64encode(value).decode()]
    hint = f"Another task kept a {type(value).__name__} in `graph`, which cannot pass between tasks"
    return ["unknown", f"{hint}. Keep plain values, lists, mappings, relations or columns there"]


class _Unknown(jinja2.StrictUndefined):
    """Stands for a value that could not be stored or merged. Any use of it is an error."""


def restored(value: Stored, warehouse: type[Warehouse], unmask: Callable[[str], str] = str) -> Any:
    if not isinstance(value, list):
        return unmask(value) if isinstance(value, str) else value
    kind, content = value
    inner = partial(restored, warehouse=warehouse, unmask=unmask)
    match kind:
        case "dict":
            return {inner(json.loads(key)): inner(item) for key, item in content.items()}
        case "list" | "tuple" | "set":
            return _COLLECTIONS[kind](map(inner, content))
        case "relation":
            return warehouse.relation.from_dict(inner(content))
        case "column":
            return warehouse.column(*inner(content))
        case "timedelta":
            return timedelta(microseconds=content)
        case "bytes":
            return base64.b64decode(content)
        case "undefined":
            return jinja2.Undefined()
        case "unknown":
            return _Unknown(content)
    return next(read for known, read in _TEXTS.items() if known.__name__ == kind)(content)


def changes(old: Stored, new: Stored, path: tuple[str, ...] = ()) -> Iterator[Change]:
    """Yield what turns one stored value into another, key by key, so that parallel changes add up."""
    kind = _kind(new)
    if _same(old, new):
        return
    if kind == "dict" and _kind(old) in ("dict", "absent"):
        before = old[1] or {}
        if old == _ABSENT:
            yield Change("add", list(path), ["dict", {}])
        for key in before | new[1]:
            yield from changes(before.get(key, _ABSENT), new[1].get(key, _ABSENT), (*path, key))
    elif kind == _kind(old) == "list" and _same(new[1][: len(old[1])], old[1]):
        yield Change("add", list(path), ["list", new[1][len(old[1]) :]])
    elif kind == _kind(old) == "set" and all(item in new[1] for item in old[1]):
        yield Change("add", list(path), ["set", [item for item in new[1] if item not in old[1]]])
    else:
        yield Change("set", list(path), new, old)


def merged(by_task: Iterable[tuple[str, Iterable[Change]]]) -> Stored:
    """Apply the changes of tasks, each after those that it waited for."""
    state: Stored = ["dict", {}]
    for task, own in by_task:
        for change in own:
            holder = state
            for key in change.path[:-1]:
                if _kind(holder[1].get(key)) != "dict":  # a task beside this one replaced or removed it
                    holder[1][key] = ["dict", {}]
                holder = holder[1][key]
            value = _applied(change, holder[1].get(change.path[-1], _ABSENT), task)
            if value == _ABSENT:
                holder[1].pop(change.path[-1], None)
            else:
                holder[1][change.path[-1]] = value
    return state


def _applied(change: Change, present: Stored, task: str) -> Stored:
    value, kind = change.value, _kind(change.value)
    if change.kind == "default":
        return value if present == _ABSENT else present
    if _kind(present) == "unknown" and _kind(change.old) != "unknown":
        return present
    if change.kind == "add":
        if _kind(present) != kind:
            return value
        return present if kind == "dict" else [kind, present[1] + value[1]]
    if present == change.old:
        return value
    # Another task, which this one did not wait for, has changed the same value.
    name = "graph" + "".join(f"[{key}]" for key in change.path)
    # Each may have counted or added something, or both may have cached the same thing.
    if kind in ("number", "Decimal", "timedelta") or (kind == "list" and value[1] and present == value):
        return [
            "unknown",
            f"{task} and a task beside it both set {name}, so a count or an item might be lost. "
            "Start it in an on-run-start hook and add to it as a list, or give each node a key of its own",
        ]
    if present == value:
        return value
    if change.old == _ABSENT and kind == _kind(present) and kind in ("list", "set"):
        return [kind, present[1] + value[1]]
    log.warning("%s and a task beside it both set %s. The value of %s is used.", task, name, task)
    return value


def _same(one: Stored, other: Stored) -> bool:
    return repr(one) == repr(other)  # unlike `==`, this tells 1 from true


def _kind(value: Stored) -> str | None:
    if isinstance(value, list):
        return str(value[0])
    return "number" if type(value) in (int, float) else None
