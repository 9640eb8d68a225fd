"""Why a node's result may differ from one build to the next, with the same code and declared inputs."""

from __future__ import annotations

from collections.abc import Collection, Iterable

from airflow_dbtlite.execution.reuse.reads import Reads, called_in, reads_of, volatile_part
from airflow_dbtlite.execution.reuse.versions import Versions
from airflow_dbtlite.manifest.nodes import Node
from airflow_dbtlite.templating.context.running import RunContext
from airflow_dbtlite.templating.watch import Watch
from airflow_dbtlite.warehouses.versions import Name, VersionSupport

# The built-in macros write these configs into their statements.
_SQL_CONFIGS = "incremental_predicates predicates unique_key updated_at check_cols fail_calc warn_if error_if"
_QUERIES = ("select", "with", "(", "show", "describe", "desc", "explain", "values", "from", "begin", "commit")
_WRITES = frozenset({"into", "update", "delete"})  # such as within `with`


class Doubts:
    """Reads one node's SQL. `declared` has the names of its inputs."""

    def __init__(
        self,
        context: RunContext,
        support: VersionSupport,
        versions: Versions,
        declared: Iterable[Name],
        own: Name,
    ) -> None:
        self._dialect, self._support, self._versions = context.warehouse.dialect, support, versions
        self._declared, self._own = list(declared), own
        self._read: dict[str, Reads] = {}

    def of_text(self, node: Node, sql: str, watch: Watch) -> str | None:
        """Return the first doubt about all that is known before the build."""
        if node.language != "sql":
            return "it is a Python model"
        if found := self.of_template(watch) or self._of_configs(node):
            return found
        if found := self._of_sql(node.config.get("sql_header") or "") or self._of_sql(sql):
            return f"its SQL {found}"
        if node.materialized != "incremental" and self.reads_itself(node, sql):
            return "its SQL reads its own relation"
        return _of_values(watch.inputs)

    def of_template(self, watch: Watch) -> str | None:
        """What a query gave the template shows in the SQL. A write would be left out of a comparison."""
        calls = set[str]()
        for verb, text in (
            s for sql in watch.compile_statements for s in self._dialect.split_statements(sql)
        ):
            words = self._words(text)
            if verb not in _QUERIES or not _WRITES.isdisjoint(map(str.lower, words)):
                return "its template writes to the warehouse"
            calls |= called_in(words, self._dialect)
        writing = self._support.writing_calls(calls) if calls else ()
        return next((f"its template calls {name}(), which may write" for name in writing), None)

    def of_build(self, node: Node, watch: Watch) -> str | None:
        """Return the first doubt about what the build was seen to do."""
        if watch.builder:
            return f"the project's macro {watch.builder} takes part in building it"
        for relation, is_found in watch.hook_lookups:
            name = self._versions.name_of(relation)
            # The hook may take another branch next time.
            if not is_found or not any(self._is_same(name, known) for known in (self._own, *self._declared)):
                return f"a hook asked whether {relation} exists"
        statements = (s for sql in watch.hook_statements for s in self._dialect.split_statements(sql))
        found = next(filter(None, (self._of_hook(node, verb, text) for verb, text in statements)), None)
        return f"a hook {found}" if found else _of_values(watch.inputs)

    def reads_itself(self, node: Node, sql: str) -> bool:
        """Where an incremental model's SQL cannot be followed to its end, having the name is enough."""
        if node.language == "sql" and not (reads := self._reads(sql)).doubt:
            return any(self._is_same(table, self._own) for table in reads.tables)
        is_named = bool(self._own) and self._own[-1].strip('"`').lower() in sql.lower()
        return node.materialized == "incremental" and is_named

    def _of_configs(self, node: Node) -> str | None:
        for key in _SQL_CONFIGS.split():
            value = node.config.get(key) or ()
            text = ", ".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
            words = self._words(text)
            found = (
                "has a query"
                if "select" in map(str.lower, words)
                else volatile_part(words, type(self._support))
            )
            if not found and "(" in words and text != "count(*)":
                found = self._of_sql(f"select {'0 ' * key.endswith('_if')}{text}")
            if found:
                return f"its `{key}` {found}"
        return None

    def _of_hook(self, node: Node, verb: str, sql: str) -> str | None:
        if found := self._of_sql(sql):
            return found
        reads = self._reads(sql)
        others = [name for name in reads.written if not self._is_same(name, self._own)]
        # A row of constants is taken for a log of the builds, which a reused node has no place in.
        if others and (reads.tables or verb == "create"):
            return f"fills {'.'.join(others[0])}, which may have been emptied or dropped"
        changes_rows = verb in ("update", "delete", "merge", "with", "insert")
        keeps_rows = node.materialized in ("incremental", "snapshot")
        if keeps_rows and changes_rows and any(self._is_same(table, self._own) for table in reads.tables):
            return "may change its rows again with each run"
        return None

    def _of_sql(self, sql: str) -> str | None:
        reads = self._reads(sql)
        for table in reads.tables:
            if not any(self._is_same(table, name) for name in (self._own, *self._declared)):
                return f"reads {'.'.join(table)}, which it does not declare"
        return reads.doubt or self._versions.unsafe_call(self._support, reads, sql)

    def _reads(self, sql: str) -> Reads:
        if sql not in self._read:
            self._read[sql] = reads_of(sql, self._dialect, type(self._support))
        return self._read[sql]

    def _words(self, sql: str) -> list[str]:
        return [token[0] for token in self._dialect.tokens(sql)]

    def _is_same(self, written: Name, name: Name) -> bool:
        if written == name:
            return True
        if not name or written[-1].strip('"').lower() != name[-1].strip('"').lower():
            return False
        one, other = (self._versions.describe(self._support, each) for each in (written, name))
        return one is not None and other is not None and one.name == other.name


def _of_values(keys: Collection[str]) -> str | None:
    if "date" in keys:
        return "its templates read the clock or the run's dates"
    return "its templates read invocation_id" if "invocation" in keys else None
