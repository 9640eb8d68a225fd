"""What a piece of SQL reads: its tables, its functions, and the clock or chance."""

from __future__ import annotations

import logging
import re
from collections.abc import Iterator, Sequence
from functools import cache
from importlib.util import find_spec
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec import Struct

from airflow_dbtlite.manifest.cache import cached
from airflow_dbtlite.warehouses.dialect import Dialect
from airflow_dbtlite.warehouses.versions import Name, VersionSupport

if TYPE_CHECKING:
    from sqlglot import exp

_WORDS = frozenset(
    {"current_date", "current_time", "current_timestamp", "localtime", "localtimestamp", "tablesample"}
    | {"current_user", "session_user", "system_user", "current_role", "current_schema"}
)
_CALLS = frozenset({"now", "sysdate", "random", "rand", "uuid", "nextval", "currval", "current_database"})
_CLOCK_LITERAL = re.compile(
    r"(?:e?'|\$\w*\$)\s*(?:\d\S*\s+)?(now|today|tomorrow|yesterday)(?:\s+(?:\d|utc|allballs).*?)?\s*(?:'|\$\w*\$)"
)
# These read no table, unless they hold a query.
_READ_NOTHING = frozenset({"analyze", "vacuum", "begin", "start", "commit", "set", "reset", "use", "alter"})
_ATTACHED = frozenset({"index", "unique", "policy", "statistics"})


class Reads(Struct, frozen=True):
    tables: list[Name] = []
    calls: list[str] = []  # each word before a parenthesis
    unknown_calls: list[str] = []  # the functions that the parser does not know
    doubt: str | None = None  # a phrase such as "reads current_date"
    written: list[Name] = []  # the tables that it inserts into, and the views that it creates


def reads_of(sql: str, dialect: Dialect, support: type[VersionSupport]) -> Reads:
    """The answer is cached, since importing the parser takes as long as all else that a task does."""
    if dialect.is_blank(sql):
        return Reads()
    key = (support.__module__, support.parser, _parser_edition(), sql)
    return cached("reads", key, Reads, lambda: _reads_of(sql, dialect, support))


@cache
def _parser_edition() -> object:
    found = find_spec("sqlglot")
    return found and found.origin and (found.origin, Path(found.origin).stat().st_mtime_ns)


def _reads_of(sql: str, dialect: Dialect, support: type[VersionSupport]) -> Reads:
    tables, written = list[Name](), list[Name]()
    calls, unknown = set[str](), set[str]()
    for verb, text in dialect.split_statements(sql):
        words = [token[0] for token in dialect.tokens(text)]
        keys = [word.lower() for word in words]
        if verb in ("grant", "revoke", "comment"):
            continue
        if doubt := volatile_part(words, support):
            return Reads(doubt=doubt)
        calls.update(called_in(words, dialect))
        is_plain = verb in _READ_NOTHING or (verb in ("create", "drop") and "".join(keys[1:2]) in _ATTACHED)
        if is_plain and "select" not in keys:
            continue
        try:
            found, functions, target = _parsed(text, support.parser)
        except ValueError:
            return Reads(doubt=f"has a `{verb}` statement that the SQL parser cannot follow")
        if any(
            f"'{table[-1][1:-1]}'" in words
            for table in found
            if table[-1][0] == '"' and table[-1] not in words
        ):
            return Reads(doubt="reads a file")  # whose address may hold a key
        tables += found
        written += target
        unknown.update(functions)
    return Reads(tables, sorted(calls), sorted(unknown), written=written)


def called_in(words: Sequence[str], dialect: Dialect) -> set[str]:
    named = (word for word, after in pairwise(words) if after == "(")
    return {dialect.folded(word) for word in named if re.match(r'[\w"]', word)}


def volatile_part(words: Sequence[str], support: type[VersionSupport]) -> str | None:
    keys = ["", *(word.lower() for word in words), "", ""]
    for index, key in enumerate(keys[1:-2], 1):
        before, after = keys[index - 1], keys[index + 1]
        is_member = before == "." and key != "nextval"
        is_name = before == "as" or is_member or (after == "." and key not in _WORDS)
        is_word = key in _WORDS or key in support.volatile_words or (before, key) == ("using", "sample")
        if is_word and not is_name and not (key == "$" and after.isdigit()):
            return f"reads {key}"
        is_call = after == "(" and (key in _CALLS or key in support.volatile_calls)
        if is_call and not (key == "age" and _has_two_arguments(keys[index + 1 :])):
            return f"calls {key}()"
        if support.reads_times_from_text and (moment := _CLOCK_LITERAL.fullmatch(key)):
            return f"has the text '{moment[1]}', which may stand for a time"
        names_by_text = after == "(" and keys[index + 2][:1] in ("'", "$")
        if key == "table" and (names_by_text or (before in ("", "(", "all", "union", "as") and after != "(")):
            return "has a `table` expression"
    return None


def _has_two_arguments(keys: Sequence[str]) -> bool:
    depth = 0
    for key in keys:
        depth += (key in ("(", "[")) - (key in (")", "]"))
        if depth == 0 or (depth, key) == (1, ","):
            break
    return depth > 0


def _parsed(sql: str, parser: str) -> tuple[list[Name], list[str], list[Name]]:
    """Return what a statement reads, its unknown functions, and what it fills. Raises ValueError."""
    import sqlglot
    from sqlglot import exp

    logging.getLogger("sqlglot").setLevel(logging.ERROR)
    try:
        tree = sqlglot.parse_one(sql, read=parser)
    except Exception as error:  # not all are its own
        raise ValueError from error
    is_view = isinstance(tree, exp.Create) and tree.args.get("kind") == "VIEW"
    kinds = (exp.Query, exp.Values, exp.Insert, exp.Update, exp.Delete, exp.Merge, exp.Pivot)
    if not (is_view or isinstance(tree, kinds)) or tree.find(exp.Command, exp.Into):
        raise ValueError
    if not all(
        isinstance(table.this, exp.Identifier | exp.Func | None) for table in tree.find_all(exp.Table)
    ):
        raise ValueError  # such as a stage
    written = tree.this.find(exp.Table) if is_view or isinstance(tree, exp.Insert) else None
    tables = [
        tuple(part.sql(parser) for part in table.parts)
        for table in tree.find_all(exp.Table)
        if table is not written
        and not isinstance(table.this, exp.Func | None)
        and (table.db or not _is_cte(table))
    ]
    unknown = [call.name for call in tree.find_all(exp.Anonymous)]
    unknown += [
        dot.sql(parser).partition("(")[0]
        for dot in tree.find_all(exp.Dot)
        if isinstance(dot.expression, exp.Func)
    ]
    return tables, unknown, [tuple(part.sql(parser) for part in written.parts)] if written else []


def _is_cte(table: exp.Table) -> bool:
    def spelling(name: exp.Identifier) -> tuple[str, bool]:
        return (name.name, name.name != name.name.lower()) if name.quoted else (name.name.lower(), False)

    return any(spelling(cte.args["alias"].this) == spelling(table.this) for cte in _visible_ctes(table))


def _visible_ctes(table: exp.Table) -> Iterator[exp.CTE]:
    """Yield those that a name can mean where it stands. In `with t as (select * from t)` that is none."""
    from sqlglot import exp

    inner: Any = table
    outer = table.parent
    while outer is not None:
        if isinstance(outer, exp.With):
            yield from outer.expressions[: inner.index]
            # Even under `recursive`, DuckDB takes the name for a table's anywhere but after the union.
            if outer.recursive and isinstance(inner.this, exp.Union):
                yield from (inner for other in inner.this.expression.find_all(exp.Table) if other is table)
        else:
            clauses = (
                part for part in outer.args.values() if isinstance(part, exp.With) and part is not inner
            )
            yield from (cte for clause in clauses for cte in clause.expressions)
        inner, outer = outer, outer.parent
