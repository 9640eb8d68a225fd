"""The statements of an on-run-start hook that set something up, and how far they reach.

As in dbt, what they do to the hook's own session reaches no node. What they do to an embedded database lasts
while the process holds it open, so each task of a DAG does that again.
"""

from __future__ import annotations

from airflow_dbtlite.manifest.cache import digest
from airflow_dbtlite.manifest.nodes import Node
from airflow_dbtlite.masking import mask
from airflow_dbtlite.templating.context.running import RunContext

_READS = ("select", "with", "from", "show", "describe", "values", "(")


class SetupStatements:
    """Watches one hook's statements, or runs just those that set the database up."""

    def __init__(self, hook: Node) -> None:
        self._hook = hook
        self._seen: list[str] = []  # the statements that set the database up

    @property
    def digest(self) -> str | None:
        """Identifies those statements, if there were any. They may hold secrets, and so are not kept."""
        return digest([mask(text.strip()) for text in self._seen]) if self._seen else None

    def watch(self, context: RunContext) -> None:
        def look(sql: str) -> str:
            for words, text in _statements(context, sql):
                if context.warehouse.sets_up_database(words):
                    self._seen.append(text)
                elif context.warehouse.sets_up_session(words):
                    context.note(
                        f"{context.settings.file_of(self._hook)}:{self._hook.line}: `{words[0]}` in an "
                        "on-run-start hook affects only that hook's session, as in dbt. "
                        "If models need it, use a pre-hook, `sql_header` or the connection's settings."
                    )
            return sql

        context.adapter.filter_statements(look)

    def repeat_in(self, context: RunContext) -> None:
        def keep(sql: str) -> str:
            kind, statements = context.warehouse, _statements(context, sql)
            self._seen += [text for words, text in statements if kind.sets_up_database(words)]
            return "\n;".join(
                text
                for words, text in statements
                if kind.sets_up_database(words) or kind.sets_up_session(words) or _only_reads(words)
            )

        context.adapter.filter_statements(keep)


def _only_reads(words: list[str]) -> bool:
    return words[0] in _READS and {"insert", "update", "delete", "merge", "nextval"}.isdisjoint(words)


def _statements(context: RunContext, sql: str) -> list[tuple[list[str], str]]:
    dialect = context.warehouse.dialect
    return [([t[0].lower() for t in dialect.tokens(text)], text) for _, text in dialect.split_statements(sql)]
