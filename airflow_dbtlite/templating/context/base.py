"""The context of a model, test, hook or macro: what parsing and running have in common."""

from __future__ import annotations

import logging
from abc import ABC, abstractmethod
from collections import ChainMap
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import yaml
from jinja2 import Template, Undefined
from msgspec import to_builtins

from airflow_dbtlite.errors import CompileError
from airflow_dbtlite.manifest.documents import node_document
from airflow_dbtlite.manifest.nodes import Macro, Node, Ref, Settings
from airflow_dbtlite.manifest.target import TargetProfile
from airflow_dbtlite.masking import mask
from airflow_dbtlite.templating.adapter.base import Adapter
from airflow_dbtlite.templating.adapter.behavior import PROJECT_FLAGS
from airflow_dbtlite.templating.context.exceptions import exceptions
from airflow_dbtlite.templating.context.functions import MacroReturn
from airflow_dbtlite.templating.context.objects import DbtObject, Resolver, runtime_config
from airflow_dbtlite.templating.context.seeds import load_agate_table
from airflow_dbtlite.templating.context.statements import Statements
from airflow_dbtlite.templating.context.values import RenderEnvironment, ValueScope
from airflow_dbtlite.templating.jinja.direct import DirectRun
from airflow_dbtlite.templating.jinja.macro_code import code_of
from airflow_dbtlite.templating.jinja.sandbox import PlainCallable
from airflow_dbtlite.templating.jinja.scope import Members
from airflow_dbtlite.templating.lookup import BUILT_IN, MACRO_PREFIX, MacroIndex
from airflow_dbtlite.templating.resolver import RelationResolver
from airflow_dbtlite.templating.watch import RUN_HOOKS, WATCH
from airflow_dbtlite.warehouses.base import Session, Warehouse
from airflow_dbtlite.warehouses.relation import Relation

if TYPE_CHECKING:
    from airflow_dbtlite.templating.jinja.direct_macros import DirectMacros

log = logging.getLogger("airflow_dbtlite.template")


@dataclass(frozen=True, kw_only=True)
class Engine:
    """What the contexts of one project share."""

    environment: RenderEnvironment
    project_dir: Path
    settings: Settings
    target: TargetProfile
    vars: Mapping[str, Any]
    macros: MacroIndex
    warehouse: type[Warehouse]
    direct_macros: DirectMacros | None = None  # only while parsing
    _vars: dict[str, Mapping[str, Any]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.environment.project_flags.update(PROJECT_FLAGS | self.settings.flags)

    def vars_of(self, package: str) -> Mapping[str, Any]:
        if package not in self._vars:
            declared = yaml.load(self.settings.vars.get(package, "{}"), yaml.CSafeLoader)
            self._vars[package] = ChainMap(dict(self.vars), dict(self.target.vars), declared)
        return self._vars[package]

    def relation_of(self, node: Node) -> Relation:
        quoting = node.foreign_quoting or self.settings.quoting
        if node.resource_type == "source":  # as in dbt, the project's `quoting` does not reach sources
            own = node.details["quoting"]
            quoting = {
                part: on if own[part] is None else own[part] for part, on in self.warehouse.quoting.items()
            }
        # A DAG's Target may leave the database to the connection.
        database = node.database or self.environment.invocation.connection_fields.get("database")
        kind = "function" if node.resource_type == "function" else None
        relation = self.warehouse.relation.create(database, node.schema, node.alias, kind, quoting)
        return self.warehouse.source_relation(relation, node) if node.source_name else relation


class BoundMacro(PlainCallable):
    """A compiled macro, tied to the context that calls it."""

    def __init__(self, context: MacroContext, macro: Macro) -> None:
        self._context = context
        self._macro = macro
        self._unique_id = macro.unique_id
        self._made: tuple[Template, Callable[..., Any], None] | None = None

    def _load(self) -> tuple[Template, Callable[..., Any], DirectRun | None]:
        context, macro = self._context, self._macro
        if (direct := context.engine.direct_macros) and (definition := direct.definition_for_call(macro)):
            blank = context.templates.of_text("", native=False)
            run = DirectRun(context.templates.environment, context.jinja_context(blank))
            return blank, run.function_of(definition), run
        template = context.templates.of_code(macro.code or code_of(macro))
        module = context.jinja_context(template)
        list(template.root_render_func(module))
        self._made = template, module.vars.pop(MACRO_PREFIX + macro.name), None
        return self._made

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        context, macro = self._context, self._macro
        template, function, run = self._made or self._load()
        if not context.stack:
            context.called[self._unique_id] = None
        context.stack.append(self._unique_id)
        try:
            if (watch := WATCH.get()) is None:
                return function(*args, **kwargs)
            for name in ("modules", "graph", "selected_resources") if macro.name == RUN_HOOKS else ():
                context.values.pop(name, None)  # so that a hook's use of it is seen
            with watch.calling(macro):
                return function(*args, **kwargs)
        except MacroReturn as result:
            return result.value
        except Exception as error:
            line = macro.line + run.line - 1 if run else macro.line
            raise context.explain(error, template, context.file_of(macro), line) from None
        finally:
            context.stack.pop()

    def __repr__(self) -> str:
        return f"<macro {self._macro.package_name}.{self._macro.name}>"


class PackageMacros(Mapping[str, Callable[..., Any]]):
    """A package's macros by name, such as `dbt_utils` in `dbt_utils.star()`."""

    def __init__(self, context: MacroContext, package: str) -> None:
        self._context = context
        self._package = package
        self._names = context.engine.macros.names[package]

    def __getitem__(self, name: str) -> Callable[..., Any]:
        if name not in self._names:
            raise KeyError(name)
        return self._context.bind(self._context.engine.macros.load(self._package, name))

    def __iter__(self) -> Iterator[str]:
        return iter(sorted(self._names))

    def __len__(self) -> int:
        return len(self._names)


class MacroContext(ValueScope, ABC):
    """dbt's Jinja context, with macros, `ref` and `adapter`. The base of ParseContext and RunContext."""

    audit: Any = None
    ends_build = True
    is_resumed = False  # an earlier attempt wrote the table, from the inputs as they were then
    is_written = False
    on_progress: Callable[[], object] | None = None
    var_advice = (
        "Add it under `vars` in dbt_project.yml, pass it with --vars or the DAG's `vars`, or give a default."
    )

    def __init__(self, engine: Engine, node: Node | None, package: str, session: Session | None) -> None:
        super().__init__(engine.environment, engine.vars_of(package))
        self.engine = engine
        self.node = node
        self.package = package
        self.session = session
        self.settings = engine.settings
        self.target = engine.target
        self.project_dir = engine.project_dir
        self.warehouse = engine.warehouse
        self.relations = RelationResolver(engine.relation_of, is_empty=self.invocation.empty)
        self.written: str | None = None  # the main statement, for target/run
        self.on_built: dict[str, Callable[[], object]] = {}
        self.steps: list[str] = []
        self.stack: list[str] = []
        self.called: dict[str, None] = {}  # the macros that the node's own text called, in order
        self._bound: dict[str, BoundMacro] = {}

    @abstractmethod
    def resolve_ref(self, ref: Ref) -> Relation: ...

    @abstractmethod
    def resolve_source(self, source_name: str, table_name: str) -> Relation: ...

    @abstractmethod
    def resolve_function(self, names: tuple[str, ...]) -> Relation: ...

    @cached_property
    def adapter(self) -> Adapter:
        return Adapter(self)

    @cached_property
    def statements(self) -> Statements:
        return Statements()

    @cached_property
    def config(self) -> dict[str, Any]:
        """The node's config, which this context may change."""
        return dict(to_builtins(self.node.config)) if self.node else {}

    @cached_property
    def model(self) -> dict[str, Any]:
        """As in dbt, `model` lacks the keys that are null, though `config.get` and `graph` have them."""
        document = node_document(self.node, self.settings) if self.node else {}
        return _without_nulls(document | {"config": _without_nulls(self.config)}) if document else {}

    def members(self) -> Members:
        node = self.node
        members = super().members() | {
            "execute": lambda: self.session is not None,
            "ref": lambda: Resolver(self, self._ref),
            "source": lambda: Resolver(self, self._source),
            "function": lambda: Resolver(self, self._function),
            "submit_python_job": lambda: self.adapter.submit_python_job,
            "adapter": lambda: self.adapter,
            "api": lambda: {"Relation": self.adapter.Relation, "Column": self.warehouse.column},
            "column": lambda: self.warehouse.column,
            "exceptions": lambda: exceptions(self.warn),
            "model": lambda: self.model,
            "airflow_run": self._airflow_run,
            "project_name": lambda: self.settings.name,
            "database": lambda: (
                self.engine.relation_of(node).database if node else self.lookup("target")["database"]
            ),
            "schema": lambda: node.schema if node else self.target.schema,
            "sql": lambda: self.model.get("compiled_code"),
            "compiled_code": lambda: self.model.get("compiled_code"),
            "pre_hooks": lambda: self.config.get("pre-hook", []),
            "post_hooks": lambda: self.config.get("post-hook", []),
            "store_result": lambda: self.statements.store_result,
            "store_raw_result": lambda: self.statements.store_raw_result,
            "load_result": lambda: self.statements.load_result,
            "load_agate_table": lambda: partial(load_agate_table, self),
            "write": lambda: self._write,
            "env": lambda: self.lookup("target"),
            "sql_now": lambda: self.call("current_timestamp"),
            "context_macro_stack": lambda: {"call_stack": self.stack},
        }
        if node:
            members["this"] = lambda: (
                None if node.unique_id.startswith("operation.") else self.relations.to_write(node)
            )
        return members

    def release(self) -> None:
        super().release()
        self._bound = {}
        vars(self).pop("adapter", None)

    def render_var(self, text: str) -> str:
        return self.render(text)

    def _write(self, payload: Any) -> str:
        self.written = str(payload)
        return ""

    def runtime_config(self) -> DbtObject:
        return runtime_config(self)

    def _airflow_run(self) -> dict[str, Any] | None:
        date, interval = self.invocation.logical_date, self.invocation.data_interval
        if date is None or interval is None:
            return None
        return {"logical_date": date, "data_interval_start": interval[0], "data_interval_end": interval[1]}

    def find(self, name: str) -> Any:
        if watch := WATCH.get():
            watch.looked_up(name)
        names = self.engine.macros.names
        if name in names and name not in names[self.package] and name not in names[self.settings.name]:
            return PackageMacros(self, name)
        return self.macro(name) or super().find(name)

    def known_names(self) -> Iterable[str]:
        names = self.engine.macros.names
        return {
            *super().known_names(),
            *names,
            *names[self.package],
            *names[self.settings.name],
            *names[BUILT_IN],
        }

    def bind(self, macro: Macro) -> Callable[..., Any]:
        key = macro.unique_id
        if key not in self._bound:
            self._bound[key] = BoundMacro(self, macro)
        return self._bound[key]

    def file_of(self, macro: Macro) -> str | None:
        """Return the file to blame for an error in a macro. A built-in one blames its caller."""
        return None if macro.package_name == BUILT_IN else self.settings.file_of(macro)

    def macro(self, name: str) -> Callable[..., Any] | None:
        found = self.engine.macros.plain(name, self.package)
        return self.bind(found) if found else None

    def call(self, name: str, /, *args: Any, **kwargs: Any) -> Any:
        function = self.lookup(name)
        if not callable(function):
            raise CompileError(f"There is no macro '{name}'.")
        return function(*args, **kwargs)

    def dispatch(self, macro_name: str, macro_namespace: str | None = None) -> Callable[..., Any]:
        if not isinstance(macro_namespace, str | None):
            raise CompileError(
                "adapter.dispatch takes one package's name. List more under `dispatch` in dbt_project.yml."
            )
        return self.bind(self.engine.macros.dispatch(macro_name, macro_namespace, self.package))

    def is_overridden(self, name: str) -> bool:
        return self.engine.macros.is_overridden(name, self.package)

    def builds(self, schema: str, name: str) -> bool:
        return False

    def note(self, message: str) -> None:
        log.warning("%s", mask(message))

    def warn(self, message: str) -> None:
        if self.invocation.warn_error_options.is_error("JinjaLogWarning"):
            raise CompileError(message)
        log.warning("%s", mask(message))

    def _ref(self, *args: Any, version: Any = None, v: Any = None, package: Any = None, **_: Any) -> Relation:
        if len(args) not in (1, 2) or not all(isinstance(part, str) for part in (*args, package or "")):
            raise CompileError(f"ref() takes a name, or a package and a name, as text; {_got(args)}")
        version = v if version is None else version
        if not isinstance(version, str | int | float | None):
            raise CompileError(f"The version in ref('{args[-1]}') must be a number or text.")
        return self.resolve_ref(Ref(str(args[-1]), str(args[0]) if len(args) == 2 else package, version))

    def _source(self, *args: Any, **named: Any) -> Relation:
        names = (*args, *(named[key] for key in ("source_name", "table_name") if key in named))
        if len(names) != 2 or not all(isinstance(name, str) for name in names):
            raise CompileError(f"source() takes a source's name and a table's name, as text; {_got(names)}")
        return self.resolve_source(str(names[0]), str(names[1]))

    def _function(self, *names: Any) -> Relation:
        if len(names) not in (1, 2) or not all(isinstance(name, str) for name in names):
            raise CompileError(f"function() takes a name, or a package and a name, as text; {_got(names)}")
        return self.resolve_function(tuple(map(str, names)))


def _got(arguments: tuple[Any, ...]) -> str:
    unquoted = any(isinstance(argument, Undefined) for argument in arguments)
    return "put each name in quotes." if unquoted else f"it got {arguments!r}."


def _without_nulls(mapping: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in mapping.items() if value is not None}
