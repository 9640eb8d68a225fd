"""Checking that a view's or a policy's text keeps its meaning over changed columns.

PostgreSQL keeps no author's text. What it writes out has aliases by position and casts that were implicit,
and both suit only the columns that the text was first read against.
"""

from __future__ import annotations

import re
import uuid
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from msgspec import Struct

from airflow_dbtlite.warehouses.outcome import StatementError
from airflow_dbtlite.warehouses.postgres.dialect import DIALECT, quote_text
from airflow_dbtlite.warehouses.postgres.rebuild.dependents import UNFIT, Query

Edit = tuple[int, int, str]  # a span of a text, and what replaces it

_NAME = r'(?:"(?:[^"]|"")*+"|\w+)'
_QUOTED = rf"'(?:[^']|'')*+'|{_NAME}"
_TYPE = rf"{_NAME}(?:\.{_NAME})?(?: precision| varying)?(?:\([-\d,]+\))?(?: with(?:out)? time zone)?(?:\[\])?"
# Casts that are no sign of the old type: a negative or long number is always written with one, an integer
# NULL gives way to any other number, and one that ends an item of a select list is the author's.
_SURE = (
    r"(?:'-\d+'|NULL)::integer|'-?\d{10,}'::bigint|'(?:-[\d.]+|\d{19,})'::numeric" rf"|\)::(?>{_TYPE}) AS "
)
_CASTS = re.compile(rf"{_SURE}|(?P<cast>::{_TYPE})|{_QUOTED}")
_IN_LISTS = re.compile(
    rf"(?P<test>= ANY|<> ALL) \(\(?ARRAY\[(?P<items>(?:{_QUOTED}|[^]['\"])*+)\](?:\)::{_TYPE})?\)|{_QUOTED}"
)
_NOT_IN_A_PLAN = re.compile(
    r"\b(?:VALUES|LIMIT|OFFSET|FETCH|PRECEDING|FOLLOWING)\b|\b(?:IN|ANY|ALL) [(\s]+(?:SELECT|WITH)\b"
)
_AFTER_A_LIST = frozenset({"FROM", "WHERE", "UNION", "INTERSECT", "EXCEPT", "ORDER", "LIMIT", "OFFSET"})
_COLUMNS = """
select attname::text, quote_ident(attname), format_type(atttypid, null),
  array[format('%s.%I', relnamespace::regnamespace, relname), c.oid::regclass::text],
  relnamespace::regnamespace::text
from pg_class c join pg_attribute on attrelid = c.oid
where c.oid = to_regclass({name}) and attnum > 0 and not attisdropped order by attnum
"""


class Columns(Struct, frozen=True):
    """A relation's columns by name, in order."""

    types: dict[str, str]  # without a length or precision, on which no cast depends
    quoted: dict[str, str]
    spellings: Sequence[str]  # of the relation's name, in a text that PostgreSQL writes
    schema: str  # as SQL

    def retyped_in(self, later: Columns) -> list[str]:
        return [name for name, kind in self.types.items() if later.types.get(name, kind) != kind]


def may_change_meaning(sql: str, before: Columns, after: Columns) -> bool:
    """Tell whether the columns' new types could change what the text means.

    `varchar` has no operators or functions but those of `text`, unless it meets a `char`.
    """
    changes = {(before.types[name], after.types[name]) for name in before.retyped_in(after)}
    return bool(changes - {("character varying", "text")} or (changes and "bpchar" in sql))


def read_columns(query: Query, sql_name: str) -> Columns:
    rows = query(_COLUMNS.format(name=quote_text(sql_name)))
    return Columns(
        {r[0]: r[2] for r in rows}, {r[0]: r[1] for r in rows}, *(rows[0][3:] if rows else ((), ""))
    )


def unproven(reason: str) -> StatementError:
    return StatementError(reason, "42000")


def realias(sql: str, before: Columns, after: Columns, *, has_named_join: bool) -> str:
    """Give each alias in a list such as `app.orders o(id_1, amount)` to the column that it stood for."""
    old, new = list(before.types), list(after.types)
    if old == new or not old:
        return sql
    by_position = unproven("it names the columns by their positions, which have changed")
    if has_named_join and re.search(rf"\) {_NAME}\(", sql):
        raise by_position

    def rewrite(found: re.Match[str]) -> str:
        if not found["aliases"]:
            return found[0]
        aliases = dict(zip(old, re.findall(_NAME, found["aliases"]), strict=False))
        # PostgreSQL makes a name unique by adding a number. Any other alias is the author's.
        if all(_is_numbered(aliases.get(name, ""), before.quoted[name]) for name in old):
            return f"{found['head']}({', '.join(aliases.get(name, after.quoted[name]) for name in new)})"
        if new[: len(old)] != old:
            raise by_position
        return found[0]

    relation = "|".join(map(re.escape, before.spellings))
    lists = rf"(?<!\.)(?P<head>(?:{relation}) {_NAME})\((?P<aliases>{_NAME}(?:, {_NAME})*)\)"
    return re.sub(f"{lists}|{_QUOTED}", rewrite, sql)


def other_readings(query: Query, sql: str, schema: str) -> list[str] | None:
    """Return the texts with fewer casts that the author may have written, or None if that cannot be told.

    PostgreSQL writes them out as it does the text, so this needs the columns as they were.
    """
    casts = [(*found.span(), "") for found in _CASTS.finditer(sql) if found["cast"]]
    if not casts:
        return []
    with _probing(query, schema) as probe:
        if (written := probe.written(sql)) is None:
            return None
        search = _Search(probe, sql, written)
        removed = search.together(casts)
        # In `a::numeric / b::numeric`, either cast may be the implicit one.
        others = [search.harmless(batch, []) for batch in search.batches({*casts} - {*removed})]
        barest = _edited(sql, removed)
        lists = [_as_in_list(found) for found in _IN_LISTS.finditer(barest) if found["test"]]
        with_lists = _edited(barest, _Search(probe, barest, written).together(lists))
        return sorted({barest, with_lists, *(_edited(sql, edits) for edits in others)} - {sql})


def require_one_meaning(query: Query, sql: str, readings: Sequence[str] | None, schema: str) -> None:
    """Refuse the text unless all its readings mean the same over the columns as they are now."""
    if readings:
        with _probing(query, schema) as probe:
            written = probe.written(sql)
            differing = [text for text in readings if probe.written(text) != written]
            # A plan also tells where two differ only in a constant's casts, if it shows the whole query.
            plan = probe.plan(sql) if differing and not _NOT_IN_A_PLAN.search(sql) else None
            if written and all(plan and probe.plan(text) == plan for text in differing):
                return
    if readings != []:
        raise unproven(
            "a column's type has changed, and it has casts for the old type that may not be its author's"
        )


class _Probe(Struct, frozen=True):
    """Asks how PostgreSQL understands a query. Each answer is None if it refuses the query."""

    query: Query
    view: str

    def written(self, sql: str) -> str | None:
        create = f"create view {self.view} as select 1 from ({sql}) probe"
        lines = self._ask(f"{create}; select pg_get_viewdef({quote_text(self.view)}::regclass)")
        return lines[0] if lines else None

    def plan(self, sql: str) -> list[str] | None:
        lines = self._ask(f"explain (verbose, costs off) {sql}")
        return lines and [line for line in lines if not line.startswith("Query Identifier")]

    def _ask(self, sql: str) -> list[str] | None:
        try:
            return [line for (line,) in self.query(f"rollback to savepoint dbtlite_probe; {sql}")]
        except StatementError as error:
            if not error.code.startswith(UNFIT):
                raise
            return None


@contextmanager
def _probing(query: Query, schema: str) -> Iterator[_Probe]:
    query("savepoint dbtlite_probe")
    yield _Probe(query, f"{schema}.dbtlite_{uuid.uuid4().hex}")
    query("rollback to savepoint dbtlite_probe; release savepoint dbtlite_probe")


class _Search:
    """Finds the edits to a text that leave it written out as it was.

    The items of one select list do not affect each other, so an edit in each of them is tried at once.
    """

    def __init__(self, probe: _Probe, sql: str, written: str) -> None:
        self._probe, self._sql, self._written = probe, sql, written
        self._items = _select_items(sql)
        self._expected = _item_texts(written)

    def together(self, edits: list[Edit]) -> list[Edit]:
        """Return as many of the edits as are harmless together."""
        if not edits or self._probe.written(_edited(self._sql, edits)) == self._written:
            return edits
        made: list[Edit] = []
        for batch in self.batches(edits):
            made += self.harmless(batch, made)
        return made

    def batches(self, edits: Iterable[Edit]) -> list[list[Edit]]:
        batches: dict[object, list[Edit]] = defaultdict(list)
        counts: Counter[int] = Counter()
        for edit in sorted(edits):
            if (item := self._item_of(edit)) is None:
                batches[edit].append(edit)
            else:
                batches[self._items[item][2], counts[item]].append(edit)
                counts[item] += 1
        return list(batches.values())

    def harmless(self, batch: list[Edit], made: list[Edit]) -> list[Edit]:
        written = self._probe.written(_edited(self._sql, made + batch))
        if written == self._written or len(batch) == 1:
            return batch if written == self._written else []
        found = _item_texts(written or "")
        if len(found) == len(self._expected) == len(self._items):
            return [e for e in batch if found[item := self._item_of(e) or 0] == self._expected[item]]
        half = len(batch) // 2
        return self.harmless(batch[:half], made) + self.harmless(batch[half:], made)

    def _item_of(self, edit: Edit) -> int | None:
        """Return the innermost item that holds the edit."""
        before = bisect_right(self._items, edit[0], key=lambda item: item[0])
        return next((n for n in reversed(range(before)) if self._items[n][1] >= edit[1]), None)


def _select_items(sql: str) -> list[tuple[int, int, int]]:
    """Return the start and the end of each item of each select list, and where its list starts."""
    items: list[tuple[int, int, int]] = []
    levels: list[tuple[int, int] | None] = [None]  # in each bracket, the start of an item and of its list
    previous = ""
    for token in DIALECT.tokens(sql + ")"):
        word, level = token[0], levels[-1] if levels else None
        if level and (word in (",", ")") or (word in _AFTER_A_LIST and previous != "DISTINCT")):
            items.append((level[0], token.start(), level[1]))
            levels[-1] = (token.end(), level[1]) if word == "," else None
        if word == "SELECT":
            levels[-1] = (token.end(), token.end())
        elif word in ("(", "["):
            levels.append(None)
        elif word in (")", "]"):
            levels.pop()
        previous = word
    return sorted(items)


def _item_texts(written: str) -> list[str]:
    """Return the text of each select item but the first, which is the probe's own."""
    return [written[start:end] for start, end, _ in _select_items(written)[1:]]


def _is_numbered(alias: str, name: str) -> bool:
    return bool(re.fullmatch(re.escape(name.strip('"')) + r"(_\d+)*", alias.strip('"')))


def _as_in_list(found: re.Match[str]) -> Edit:
    items = _CASTS.sub(lambda part: "" if part["cast"] else part[0], found["items"])
    return (*found.span(), f"{'IN' if found['test'] == '= ANY' else 'NOT IN'} ({items})")


def _edited(sql: str, edits: Sequence[Edit]) -> str:
    parts, position = [], 0
    for start, end, text in sorted(edits):
        parts += [sql[position:start], text]
        position = end
    return "".join([*parts, sql[position:]])
