"""The `adapter` of templates. While parsing there is no session, and its methods find and do nothing."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from airflow_dbtlite.errors import CompileError, did_you_mean
from airflow_dbtlite.templating.adapter.attempts import AttemptMethods
from airflow_dbtlite.templating.adapter.behavior import Switch, switches
from airflow_dbtlite.templating.adapter.ddl import DdlMethods
from airflow_dbtlite.templating.adapter.host import Host
from airflow_dbtlite.templating.adapter.snapshots import SnapshotMethods
from airflow_dbtlite.templating.adapter.wap import WapMethods
from airflow_dbtlite.templating.context.seeds import column_kind, load_rows
from airflow_dbtlite.templating.context.tables import QueryTable, data_of
from airflow_dbtlite.templating.watch import WATCH
from airflow_dbtlite.warehouses.base import Session, ViewPolicy
from airflow_dbtlite.warehouses.column import Column
from airflow_dbtlite.warehouses.outcome import Outcome, Response
from airflow_dbtlite.warehouses.registry import adapter_methods, with_parents
from airflow_dbtlite.warehouses.relation import Policy, Relation

_MATERIALIZED = frozenset({"model", "seed", "snapshot", "test", "unit_test"})
_EXACT = Policy(True, True, True)
_DBT_STRATEGIES = ("append", "delete+insert", "merge", "insert_overwrite", "microbatch")


class RelationFactory:
    """`adapter.Relation`: the warehouse's class, with the project's quoting as the default."""

    def __init__(self, host: Host) -> None:
        self._host = host

    def create(
        self,
        database: str | None = None,
        schema: str | None = None,
        identifier: str | None = None,
        type: str | None = None,
        **kwargs: Any,
    ) -> Relation:
        quoting = self._host.settings.quoting
        relation = self._host.warehouse.relation.create(database, schema, identifier, type, quoting)
        return relation.incorporate(**kwargs)

    def scd_args(self, primary_key: str | Sequence[str], updated_at: str) -> list[str]:
        return [primary_key, updated_at] if isinstance(primary_key, str) else [*primary_key, updated_at]

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._host.warehouse.relation, name)


class Cursor:
    """The part of a DB-API cursor that macros read after `adapter.add_query`."""

    def __init__(self, outcome: Outcome) -> None:
        self._rows = iter(outcome.rows)
        self.description = list(zip(outcome.column_names, outcome.type_codes, strict=True)) or None
        self.rowcount = outcome.response.rows_affected
        self.statusmessage = str(outcome.response)

    def fetchone(self) -> tuple[Any, ...] | None:
        return next(self._rows, None)

    def fetchall(self) -> list[tuple[Any, ...]]:
        return list(self._rows)


class Adapter(AttemptMethods, DdlMethods, SnapshotMethods, WapMethods):
    """dbt's adapter methods, and ours for the built-in macros. Most call a macro or the node's session."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self._may_begin_implicitly = True
        self._filter: Callable[[str], str] = str
        self._own_relation: dict[str, Relation | None] = {}
        vars(self).update((name, partial(own, self)) for name, own in adapter_methods(self.type()).items())

    @property
    def config(self) -> Any:
        return self._host.runtime_config()

    @property
    def behavior(self) -> dict[str, Switch]:
        return switches(self._host.settings.flags, with_parents(self.type()))

    def type(self) -> str:
        return self._host.warehouse.type

    def dispatch(
        self, macro_name: str, macro_namespace: str | None = None, packages: Any = None
    ) -> Callable[..., Any]:
        if packages is not None:
            raise CompileError("adapter.dispatch no longer takes 'packages'. Pass a macro_namespace.")
        return self._host.dispatch(macro_name, macro_namespace)

    def is_overridden(self, macro_name: str) -> bool:
        return self._host.is_overridden(macro_name)

    # Statements

    def execute(
        self, sql: str, auto_begin: bool = False, fetch: bool = False, limit: int | None = None
    ) -> tuple[Response, QueryTable]:
        outcome = self._run(sql, auto_begin, fetch=fetch, limit=limit)
        return outcome.response, QueryTable(outcome)

    def add_query(
        self,
        sql: str,
        auto_begin: bool = True,
        bindings: Sequence[Any] | None = None,
        abridge_sql_log: bool = False,
    ) -> tuple[None, Cursor]:
        return None, Cursor(self._run(sql, auto_begin, fetch=True, bindings=bindings))

    def submit_python_job(self, parsed_model: Mapping[str, Any], compiled_code: str) -> Response:
        if (session := self._host.session) is None or (node := self._host.node) is None:
            return Response("OK")
        return session.run_python(
            str(compiled_code), parsed_model, self._host.settings.file_of(node), node.line
        )

    def filter_statements(self, change: Callable[[str], str]) -> None:
        """Pass the text of each later statement through this function."""
        self._filter = change

    def run_sql_header(self) -> None:
        """Run `sql_header` now, before any query that needs it, and only once: it may create something."""
        self._run(self._host.config.pop("sql_header", None) or "", True)

    def try_query(self, sql: str) -> Sequence[tuple[Any, ...]] | None:
        return self._host.session.try_query(str(sql)) if self._host.session else None

    def project_dir(self) -> Path | None:
        """Return the folder of the project's data. An earlier version's code is read from another."""
        return self._host.session.project_dir if self._host.session else None

    def note(self, message: str) -> None:
        self._host.note(message)

    def table_of(self, outcome: Outcome) -> QueryTable:
        return QueryTable(outcome)

    def commit(self) -> None:
        self._may_begin_implicitly = False
        if session := self._host.session:
            session.commit()

    # Names

    def quote(self, identifier: str) -> str:
        return self._host.warehouse.dialect.quote_name(str(identifier))

    def quote_as_configured(self, identifier: str, quote_key: str) -> str:
        return self.quote(identifier) if self._host.settings.quoting.get(quote_key) else identifier

    def quote_seed_column(self, column: str, quote_config: bool | None) -> str:
        if quote_config is not None and not isinstance(quote_config, bool):
            raise CompileError(f"quote_columns must be true or false, not {quote_config!r}.")
        quoted = self._host.warehouse.quotes_seed_columns if quote_config is None else quote_config
        return self.quote(column) if quoted else column

    # Schemas

    def verify_database(self, database: str | None) -> str:
        if database and (session := self._host.session):
            session.verify_database(database)
        return ""

    def list_schemas(self, database: str) -> list[str]:
        return [row[0] for row in self._rows("list_schemas", database)]

    def check_schema_exists(self, database: str, schema: str) -> bool:
        information_schema = self.Relation.create(database, schema).information_schema()
        return any(row[0] for row in self._rows("check_schema_exists", information_schema, schema))

    def create_schema(self, relation: Relation) -> None:
        self._call("create_schema", relation.without_identifier())
        self.commit()

    def drop_schema(self, relation: Relation) -> None:
        self._own_relation.clear()
        self._call("drop_schema", relation.without_identifier())
        self.commit()

    def ensure_schema(self, relation: Relation) -> None:
        """Create the schema only if it is missing: a user may lack the right to create schemas."""
        if (session := self._host.session) is None:
            return
        self.verify_database(relation.database)
        if not session.has_schema(relation):
            session.create_schema_once(
                relation, lambda: self._call("create_schema", relation.without_identifier())
            )

    # Relations

    def get_relation(self, database: str | None, schema: str, identifier: str) -> Relation | None:
        if self._host.session is None:
            return None
        wanted, node = self.Relation.create(database, schema, identifier), self._host.node
        if node and (node.database or database, node.schema, node.alias) == (database, schema, identifier):
            # As under dbt, is_incremental() must stay false in the post-hooks of a model's first build.
            if identifier not in self._own_relation:
                self._own_relation[identifier] = self._find(wanted)
            found = self._own_relation[identifier]
        else:
            found = self._find(wanted)
        if watch := WATCH.get():
            watch.searched(found or wanted, is_found=found is not None)
        return found

    def already_exists(self, schema: str, name: str) -> bool:
        return self.get_relation(self._host.target.database, schema, name) is not None

    def list_relations_without_caching(self, schema_relation: Relation) -> list[Relation]:
        create = self._host.warehouse.relation.create
        rows = self._call("_relation_rows", schema_relation) or ()
        return [create(database, schema, name, kind, _EXACT) for database, name, schema, kind in rows]

    def drop_relation(self, relation: Relation) -> None:
        if self._host.session and relation.type is None:
            raise CompileError(f"{relation} has no type, so it cannot be dropped. Use load_relation() on it.")
        self._own_relation.clear()
        self._call("drop_relation", relation)

    def truncate_relation(self, relation: Relation) -> None:
        self._call("truncate_relation", relation)

    def rename_relation(self, from_relation: Relation, to_relation: Relation) -> None:
        self._own_relation.clear()
        self._call("rename_relation", from_relation, to_relation)

    def replace_relation(
        self,
        relation: Relation,
        create: Callable[[], object],
        built: Relation | None,
        drop: bool,
        granted: bool,
    ) -> None:
        self._own_relation.clear()
        if session := self._session_for_ddl():
            node = self._host.node
            hooks = node.config.get("post-hook") or () if node else ()
            hooked = bool(node and node.is_microbatch) or any(hook.get("transaction", True) for hook in hooks)
            policy = ViewPolicy(self._is_ours, drop, granted, hooked)
            session.replace(relation, lambda: self.drop_relation(relation), create, policy, built)

    def empty_relation(self, relation: Relation) -> None:
        if session := self._session_for_ddl():
            may_delete = not self.is_overridden("truncate_relation")
            session.empty(relation, lambda: self.truncate_relation(relation), may_delete=may_delete)

    def holds_views(self, relation: Relation) -> bool:
        return bool(self._host.session and self._host.session.holds_views(relation))

    def keep_views(
        self,
        relation: Relation,
        change: Callable[[], object],
        retyped: Sequence[str],
        drop: bool,
        granted: bool,
    ) -> None:
        if session := self._session_for_ddl():
            session.keep_views(relation, change, ViewPolicy(self._is_ours, drop, granted), retyped)

    def lock_relation(self, relation: Relation, with_views: bool = False) -> None:
        if session := self._session_for_ddl():
            session.lock(relation, with_views=with_views)

    def cache_added(self, relation: Relation | None) -> str:
        self._own_relation.clear()
        return ""

    cache_dropped = cache_added

    def cache_renamed(self, from_relation: Relation | None, to_relation: Relation | None) -> str:
        return self.cache_added(to_relation)

    def catalog_rows_of(self, catalog: Any, relations: Sequence[Relation]) -> Any:
        names = {f"{relation.schema}.{relation.identifier}".lower() for relation in relations}
        return catalog.where(lambda row: f"{row['table_schema']}.{row['table_name']}".lower() in names)

    # Columns

    def get_columns_in_relation(self, relation: Relation) -> list[Column]:
        if self._host.session:
            relation = self._host.session.in_place_of(relation)
        return self._call("get_columns_in_relation", relation) or []

    def get_pseudocolumns_for_relation(self, relation: Relation) -> list[Column]:
        return []

    def get_columns_in_table(self, schema: str, identifier: str) -> list[Column]:
        return self.get_columns_in_relation(
            self.Relation.create(self._host.target.database, schema, identifier)
        )

    def get_missing_columns(self, from_relation: Relation, to_relation: Relation) -> list[Column]:
        present = {column.name for column in self.get_columns_in_relation(to_relation)}
        return [
            column for column in self.get_columns_in_relation(from_relation) if column.name not in present
        ]

    def expand_target_column_types(self, from_relation: Relation, to_relation: Relation) -> None:
        # A string column with no limit already holds anything.
        limited = {
            column.name: column for column in self.get_columns_in_relation(to_relation) if column.char_size
        }
        changes = [
            {"column_name": source.name, "new_type": source.string_type(source.string_size())}
            for source in (self.get_columns_in_relation(from_relation) if limited else ())
            if source.name in limited and limited[source.name].can_expand_to(source)
        ]
        if changes:
            self._call("_alter_column_types", to_relation, changes)

    def get_column_schema_from_query(self, sql: str) -> list[Column]:
        if (session := self._host.session) is None:
            return []
        outcome = self._run(sql, False, fetch=True, limit=1)
        described = zip(outcome.column_names, map(session.type_name, outcome.type_codes), strict=True)
        return [leaf for name, dtype in described for leaf in self.Column.create(name, dtype).flatten()]

    # Seeds and incremental models

    def convert_type(self, agate_table: Any, col_idx: int) -> str:
        return self._host.warehouse.seed_types[column_kind(agate_table, col_idx)]

    def copy_rows(self, relation: Relation, columns_sql: str, agate_table: Any) -> int:
        """Load a seed or any agate table in bulk, and return the number of rows."""
        if (session := self._host.session) is None:
            return 0
        return load_rows(session, self._host.warehouse, relation.render(), columns_sql, agate_table)

    def valid_incremental_strategies(self) -> list[str]:
        return list(self._host.warehouse.strategies)

    def get_incremental_strategy_macro(self, model_context: Any, strategy: str) -> Callable[..., Any]:
        name = f"get_incremental_{strategy.replace('+', '_')}_sql"
        if macro := self._host.macro(name):
            return macro
        supported = self.valid_incremental_strategies()
        advice = f"Use one of {', '.join(supported)}, or define the macro {name}."
        hint = f" {advice}" if strategy in _DBT_STRATEGIES else did_you_mean(strategy, supported, advice)
        raise CompileError(f"The incremental strategy '{strategy}' is not supported.{hint}")

    def _run(self, sql: str, auto_begin: bool, **options: Any) -> Outcome:
        if (session := self._host.session) is None:
            return Outcome()
        if watch := WATCH.get():
            watch.sent(str(sql))
        outcome = session.execute(self._filter(str(sql)), begin=self._begins(auto_begin), **options)
        if outcome.response.code in ("COMMIT", "ROLLBACK"):
            self._may_begin_implicitly = False
        return outcome

    def _begins(self, auto_begin: bool) -> bool:
        if not self._host.warehouse.begins_implicitly:
            return auto_begin
        # As under dbt, a node's first statements belong to its build and fail with it,
        # while each statement of an operation or a project hook commits by itself.
        node = self._host.node
        is_build = node is not None and node.resource_type in _MATERIALIZED
        return is_build and (auto_begin or self._may_begin_implicitly)

    def _session_for_ddl(self) -> Session | None:
        if (session := self._host.session) and self._begins(True):
            session.begin()
        return session

    def _is_ours(self, schema: str, name: str) -> bool:
        return self._host.builds(schema, name.removesuffix("__dbt_tmp").removesuffix("__dbt_backup"))

    def _call(self, macro: str, *args: Any) -> Any:
        return self._host.call(macro, *args) if self._host.session else None

    def _rows(self, macro: str, *args: Any) -> list[tuple[Any, ...]]:
        table = self._call(macro, *args)
        return data_of(table) if table else []

    def _find(self, wanted: Relation) -> Relation | None:
        if self._host.session and not self._host.is_overridden("list_relations_without_caching"):
            return self._host.session.find_relation(wanted)
        listed = self.list_relations_without_caching(wanted.without_identifier())
        wanted = wanted.incorporate(dbt_created=True)
        return next((found for found in listed if wanted.matches(identifier=found.identifier)), None)

    # These two stand last: below them, their names would hide the classes in annotations.

    @property
    def Relation(self) -> RelationFactory:
        return RelationFactory(self._host)

    @property
    def Column(self) -> Any:
        return self._host.warehouse.column
