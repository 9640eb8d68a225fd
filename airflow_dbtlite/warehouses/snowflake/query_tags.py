"""The query tag, by which Snowflake's history tells where a statement came from."""

from __future__ import annotations

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from airflow_dbtlite.masking import mask

MAX_LENGTH = 2000


def query_tag(origin: Mapping[str, str], *tags: object) -> str:
    """Merge the user's tags, later above earlier, into one JSON object that fits Snowflake's limit."""
    own = {key: value for tag in tags if tag for key, value in _members(tag).items() if key not in origin}
    ours = dict(origin)
    # The user's members give way first: ours are what a query is looked up by.
    while (excess := len(text := _dump(own | ours)) - MAX_LENGTH) > 0:
        members: dict[str, Any] = own or ours
        key = max(members, key=lambda name: len(_dump({name: members[name]})))
        value = members[key]
        if isinstance(value, str) and len(value) > 1:
            members[key] = value[: max(len(value) - excess, len(value) // 2)]
        else:
            del members[key]
    return text


def _members(tag: object) -> dict[str, Any]:
    text = mask(_dump(tag) if isinstance(tag, Mapping) else str(tag))
    with suppress(ValueError):
        if isinstance(members := json.loads(text), dict):
            return members
    return {"query_tag": text}


def _dump(members: Mapping[str, Any]) -> str:
    return json.dumps(dict(members), separators=(",", ":"), default=str)
