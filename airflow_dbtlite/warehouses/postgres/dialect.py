"""PostgreSQL's SQL text: its quoting, and where a transaction ends within it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import pairwise

from airflow_dbtlite.warehouses.dialect import Dialect

DIALECT = Dialect(
    [r"[eE]'(?:[^'\\]+|\\.|'')*+'", r"'[^']*'", r'"[^"]*"', r"(?P<tag>\$(?:[^\W\d]\w*)?\$).*?(?P=tag)"],
    nests_comments=True,
)
quote_name, quote_text = DIALECT.quote_name, DIALECT.quote_text


def _statements(sql: str) -> Iterator[tuple[int, str, str]]:
    """Yield where each statement starts, its first word and its text. `end` is given as `commit`."""
    # `end` also closes the body of a function that starts with `begin atomic`.
    ends = not re.search(r"\batomic\b", sql, re.I)
    start = 0
    for first_word, text in DIALECT.split_statements(sql):
        start = sql.index(text, start)
        yield start, "commit" if ends and first_word == "end" else first_word, text
        start += len(text)


def around_commit(sql: str) -> tuple[str, str] | None:
    """Split the text before its first statement that commits, if it has one."""
    return next(((sql[:start], sql[start:]) for start, word, _ in _statements(sql) if word == "commit"), None)


def after_each_transaction(sql: str, prefix: str) -> str:
    """Put `prefix` before each statement of the text that follows the end of a transaction."""
    for (_, word, text), (start, _, _) in reversed(list(pairwise(_statements(sql)))):
        if word in ("commit", "rollback", "abort") and not any(
            t[0].lower() == "to" for t in DIALECT.tokens(text)
        ):
            sql = sql[:start] + prefix + sql[start:]
    return sql
