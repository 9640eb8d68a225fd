"""Guarding a pack's next attempt against what has happened in the warehouse since the last."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache
from itertools import takewhile

from airflow_dbtlite.errors import CompileError
from airflow_dbtlite.manifest.impact import lineage, stores_no_rows
from airflow_dbtlite.manifest.nodes import Node
from airflow_dbtlite.templating.context.running import RunContext
from airflow_dbtlite.warehouses.relation import Relation

_MAKE_A_RELATION = ("table", "view", "incremental", "seed", "snapshot")
_CHANGES = ("delete", "truncate", "update", "merge", "drop")
_AFTER_TARGET = ("set", "using", "where")


def dropped(context: RunContext, keys: Iterable[str]) -> list[str]:
    """Return those of these built nodes whose relations are gone."""

    @cache
    def names_in(schema: Relation) -> set[str]:
        return {
            str(found.identifier).lower() for found in context.adapter.list_relations_without_caching(schema)
        }

    manifest = context.run.manifest
    nodes = (manifest.node(key) for key in keys if not key.startswith("test.") and manifest.has(key))
    built = {n.unique_id: context.relations.to_write(n) for n in nodes if n.materialized in _MAKE_A_RELATION}
    # A listing is quicker than a search for each, and the search has the last word.
    unlisted = (
        k for k, r in built.items() if str(r.identifier).lower() not in names_in(r.without_identifier())
    )
    return [key for key in unlisted if context.session and not context.session.find_relation(built[key])]


def unless_it_changes_an_input(context: RunContext, node: Node, sql: str) -> str:
    """Refuse a resumed build's hook that marks or removes what was read, as rows may have come since."""
    dialect = context.warehouse.dialect
    above = lineage(node, context.run.manifest, lambda other: other is node or stores_no_rows(other))
    inputs = {str(other.alias).lower(): other for other in above if other is not node}
    own = [token[0] for token in dialect.tokens(context.relations.to_write(node).render())]
    for _, text in dialect.split_statements(sql):
        words = (token[0] for token in dialect.tokens(text))
        target = list(takewhile(lambda word: word.lower() not in _AFTER_TARGET, words))
        named = {part.lower() for word in target for part in word.strip('"`').split(".")} & inputs.keys()
        changes = any(word.lower() in _CHANGES for word in target)
        if changes and named and " ".join(own) not in " ".join(target):
            raise CompileError(
                f"An earlier attempt has appended this model's rows, and failed before a hook that changes "
                f"{inputs[min(named)].unique_id}. That may have new rows by now, which the hook would "
                "take for appended. Do its work by hand for the old rows, and trigger a new run."
            )
    return sql
