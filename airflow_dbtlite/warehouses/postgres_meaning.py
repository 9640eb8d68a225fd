"""Proving that a view's or a policy's text keeps its meaning over changed columns.

PostgreSQL keeps no author's text. What it writes out has aliases by position and casts that were implicit,
and both suit only the columns that the text was first read against.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from msgspec import Struct

from airflow_dbtlite.warehouses.outcome import StatementError
from airflow_dbtlite.warehouses.postgres_dependents import UNFIT, Query
from airflow_dbtlite.warehouses.sql import quote_text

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
_COLUMNS = """
select attname::text, quote_ident(attname), format_type(atttypid, null),
  array[format('%s.%I', relnamespace::regnamespace, relname), c.oid::regclass::text]
from pg_class c join pg_attribute on attrelid = c.oid
where c.oid = to_regclass({name}) and attnum > 0 and not attisdropped order by attnum
"""


class Columns(Struct, frozen=True):
    """A relation's columns by name, in order."""

    types: dict[str, str]  # without a length or precision, on which no cast depends
    quoted: dict[str, str]
    spellings: Sequence[str]  # of the relation's name, in a text that PostgreSQL writes

    def retyped_in(self, later: Columns) -> list[str]:
        return [name for name, kind in self.types.items() if later.types.get(name, kind) != kind]


def may_change_meaning(sql: str, before: Columns, after: Columns) -> bool:
    """`varchar` has no operators or functions but those of `text`, unless it meets a `char`."""
    changes = {(before.types[name], after.types[name]) for name in before.retyped_in(after)}
    return bool(changes - {("character varying", "text")} or (changes and "bpchar" in sql))


def read_columns(query: Query, sql_name: str) -> Columns:
    rows = query(_COLUMNS.format(name=quote_text(sql_name)))
    return Columns({r[0]: r[2] for r in rows}, {r[0]: r[1] for r in rows}, rows[0][3] if rows else ())


def doubt(reason: str) -> StatementError:
    return StatementError(reason, "42000")


def realias(sql: str, before: Columns, after: Columns, *, has_named_join: bool) -> str:
    """Give each alias in a list such as `app.orders o(id_1, amount)` to the column that it stood for."""
    old, new = list(before.types), list(after.types)
    if old == new or not old:
        return sql
    by_position = doubt("it names the columns by their positions, which have changed")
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


def other_readings(query: Query, sql: str) -> list[str] | None:
    """Return the texts with fewer casts that the author may have written, or None if that cannot be told.

    They are those that give the same plan, so this needs the columns as they were.
    """
    casts = [(*found.span(), "") for found in _CASTS.finditer(sql) if found["cast"]]
    if not casts:
        return []
    with _planner(query) as plan_of:
        if (plan := plan_of(sql)) is None:
            return None

        def harmless(text: str, edits: list[Edit], made: list[Edit]) -> list[Edit]:
            if not edits or plan_of(_edited(text, made + edits)) == plan:
                return made + edits
            half = len(edits) // 2
            return harmless(text, edits[half:], harmless(text, edits[:half], made)) if half else made

        removed = harmless(sql, casts, [])
        barest = _edited(sql, removed)
        lists = [_as_in_list(found) for found in _IN_LISTS.finditer(barest) if found["test"]]
        # In `a::numeric / b::numeric`, either cast may be the implicit one.
        either = [_edited(sql, [cast]) for cast in {*casts} - {*removed} if harmless(sql, [cast], [])]
        return sorted({barest, _edited(barest, harmless(barest, lists, [])), *either} - {sql})


def require_one_meaning(query: Query, sql: str, readings: Sequence[str] | None) -> None:
    """Refuse the text unless all its readings give one plan over the columns as they are now."""
    if readings:
        with _planner(query) as plan_of:
            plan = plan_of(sql)
            if plan and all(plan_of(text) == plan for text in readings):
                return
    if readings != []:
        raise doubt(
            "a column's type has changed, and it has casts for the old type that may not be its author's"
        )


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


@contextmanager
def _planner(query: Query) -> Iterator[Callable[[str], list[str] | None]]:
    """Give a function that returns a query's plan, or None if it has none."""

    def plan_of(sql: str) -> list[str] | None:
        try:
            rows = query(f"explain (verbose, costs off) {sql}")
        except StatementError as error:
            if not error.code.startswith(UNFIT):
                raise
            query("rollback to savepoint dbtlite_plans")
            return None
        return [line for (line,) in rows if not line.startswith("Query Identifier")]

    query("savepoint dbtlite_plans")
    yield plan_of
    # That also frees the locks that planning took.
    query("rollback to savepoint dbtlite_plans; release savepoint dbtlite_plans")
