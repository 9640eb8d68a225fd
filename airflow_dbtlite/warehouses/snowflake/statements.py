"""What a statement does to its session on Snowflake."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from itertools import islice

from airflow_dbtlite.warehouses.snowflake.dialect import DIALECT
from airflow_dbtlite.warehouses.snowflake.relation import stored_name

_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}
_HEAD_TOKENS = 24  # enough for the longest `create ... if not exists a.b.c`
_DDL = frozenset({"create", "alter", "drop", "undrop", "comment", "grant", "revoke"})
_SETS_STATE = frozenset({"use", "set", "unset", "call", "execute", "declare"})
_TEMPORARY = frozenset({"temp", "temporary", "volatile"})
_MODIFIERS = _TEMPORARY | {"or", "replace", "alter", "local", "global", "secure", "transient", "recursive"}


def head(statement: str) -> list[str]:
    """Return a statement's first tokens, in lower case unless they are quoted."""
    texts = (token[0] for token in islice(DIALECT.tokens(statement), _HEAD_TOKENS))
    return [text if text[0] in "'\"$" else text.lower() for text in texts]


def _unquote_text(literal: str) -> str:
    if literal.startswith("$$"):
        return literal[2:-2]
    if not literal.startswith("'"):
        return literal.strip('"')
    return re.sub(r"\\(.)|'(')", lambda mark: mark[2] or _ESCAPES.get(mark[1], mark[1]), literal[1:-1])


def controls_transaction(words: list[str]) -> bool:
    return words[0] in ("begin", "start", "commit", "rollback")


@dataclass
class SessionState:
    """What a node's statements have left in its session. Asking Snowflake would cost a round trip."""

    in_transaction: bool = False
    query_tag: str | None = None  # set by `alter session`
    _changed: bool = False
    _temporary: set[tuple[str, ...]] = field(default_factory=set)

    @property
    def is_clean(self) -> bool:
        return not (self._changed or self._temporary)

    def before(self, words: list[str]) -> None:
        """Note what a statement may leave behind even if it fails."""
        if words[0] in _SETS_STATE or words[:2] == ["alter", "session"]:
            self._changed = True

    def after(self, words: list[str]) -> None:
        if controls_transaction(words):
            self.in_transaction = words[0] in ("begin", "start")
        elif words[:2] == ["alter", "session"]:
            if "query_tag" in words:
                value = words[words.index("query_tag") + 2 :]
                self.query_tag = _unquote_text(value[0]) if words[2] == "set" and value else None
        elif words[0] in _DDL:
            self.in_transaction = False
            self._note_object(words[0], words[1:])

    def _note_object(self, verb: str, words: list[str]) -> None:
        start = next((index for index, word in enumerate(words) if word not in _MODIFIERS), 0)
        rest = [word for word in words[start + 1 :] if word not in ("if", "not", "exists")]
        length = next((index for index in range(1, len(rest), 2) if rest[index] != "."), len(rest))
        name = tuple(map(stored_name, rest[:length:2]))
        if verb == "drop":
            self._temporary.discard(name)
        elif verb == "create" and _TEMPORARY.intersection(words[:start]):
            self._temporary.add(name)
        elif verb == "create" and words[start : start + 1] in (["schema"], ["database"]):
            self._changed = True  # it becomes the current one
