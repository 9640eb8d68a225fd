"""The changes to a model's contract that would break its readers."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from datetime import UTC, datetime
from typing import Any

from msgspec.json import decode

from airflow_dbtlite.manifest.nodes import Node
from airflow_dbtlite.manifest.state.artifacts import Entry

_ENFORCING = ("table", "incremental")


def is_enforced(old: Entry) -> bool:
    return bool(decode(old.contract).get("enforced"))


def is_same(old: Entry, new: Node) -> bool:
    if not (is_enforced(old) and new.config["contract"]["enforced"]):
        return is_enforced(old) == bool(new.config["contract"]["enforced"])
    if checksum := decode(old.contract).get("checksum"):
        return bool(checksum == new.details["contract_checksum"])
    return _promised(decode(old.columns), old.constraints) == _promised(
        new.columns, new.details.get("constraints", [])
    )


def may_go(old: Entry) -> bool:
    """Tell whether a model can be removed without breaking a contract."""
    date = old.deprecation_date and datetime.fromisoformat(old.deprecation_date).astimezone(UTC)
    return not is_enforced(old) or bool(date and date < datetime.now(UTC))


def breaking_changes(old: Entry, new: Node, unenforced: Collection[str]) -> Iterator[str]:
    if not is_enforced(old):
        return
    if not new.config["contract"]["enforced"]:
        yield "the contract is no longer enforced"
    columns, was = decode(old.columns), decode(old.config)["materialized"]
    for name, column in sorted(columns.items()):
        if name not in new.columns:
            yield f"the column {name} was removed"
        elif _base_type(column) != _base_type(new.columns[name]):
            yield f"the column {name} went from {column['data_type']} to {new.columns[name]['data_type']}"
    before = _promised(columns, old.constraints)[1]
    if was in _ENFORCING:
        now = _promised(new.columns, new.details.get("constraints", []))[1]
        for place, kind, *_ in sorted(before - now):
            if kind not in unenforced and place in ("", *new.columns):
                yield f"the {kind} constraint on {place or 'the model'} was removed"
        if before and new.materialized not in _ENFORCING:
            yield f"it went from {was} to {new.materialized}, which has no constraints"


def _base_type(column: Mapping[str, Any]) -> str:
    return str(column.get("data_type")).partition("(")[0].strip().lower()


def _promised(columns: Mapping[str, Any], on_model: Any) -> tuple[dict[str, Any], set[tuple[str, ...]]]:
    """A compiled manifest has a relation in a foreign key's `to`, so that is left out."""
    owners = {"": on_model} | {name: column.get("constraints", ()) for name, column in columns.items()}
    constraints = {
        (place, *(str(c.get(key) or "") for key in ("type", "name", "expression", "columns", "to_columns")))
        for place, listed in owners.items()
        for c in listed
    }
    return {name: column.get("data_type") for name, column in columns.items()}, constraints
