"""The context in which a node is rendered to find its dependencies and config. No query runs."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from typing import Any

from jinja2 import Undefined

from airflow_dbtlite.errors import CompileError
from airflow_dbtlite.manifest.nodes import Node, Ref
from airflow_dbtlite.project.yaml.entries import plain
from airflow_dbtlite.templating.context.base import Engine, MacroContext
from airflow_dbtlite.templating.jinja.sandbox import verbatim_texts
from airflow_dbtlite.templating.jinja.scope import Members
from airflow_dbtlite.templating.jinja.static_parser import static_segments
from airflow_dbtlite.warehouses.relation import Relation

RENDERED_KEYS = ("materialized", "schema", "alias", "database")
HOOK_KEYS = ("pre_hook", "post_hook", "pre-hook", "post-hook")
_PLAIN_CALL = re.compile(r"""(ref|source)\( *(['"])(\w+)\2 *(?:, *(['"])(\w+)\4 *)?\)""")


class ParseConfig:
    """`config` while parsing: calls are collected, and there is nothing to read yet."""

    def __init__(self, context: ParseContext) -> None:
        self._context = context

    def __call__(self, *args: Any, **kwargs: Any) -> str:
        if (
            (args and kwargs)
            or len(args) > 1
            or not isinstance(values := args[0] if args else kwargs, Mapping)
        ):
            raise CompileError("config() takes either named arguments or one mapping.")
        self._context.configure(values)
        return ""

    def set(self, name: str, value: Any) -> str:
        return self({name: value})

    def get(self, name: str, default: Any = None, validator: Any = None) -> str:
        return ""

    require = meta_get = meta_require = get

    def persist_relation_docs(self) -> bool:
        return False

    persist_column_docs = persist_relation_docs


class ParseContext(MacroContext):
    """Collects a node's refs, sources and configs. Without a node, it serves `generate_*_name` macros."""

    def __init__(self, engine: Engine, node: Node | None, package: str) -> None:
        super().__init__(engine, node, package, None)
        self.refs: dict[Ref, int | None] = {}  # each with the line of the node that asked for it
        self.sources: dict[tuple[str, str], int | None] = {}
        self.functions: dict[tuple[str, ...], int | None] = {}
        self.metrics: list[str] = []
        self.configs: list[tuple[dict[str, Any], int | None]] = []
        self.problems: list[tuple[str, int | None]] = []
        self.warnings: list[str] = []
        self.notes: list[str] = []  # warnings that are never errors
        self._late: str | None = None
        self._read_clock = False

    def members(self) -> Members:
        return super().members() | {
            "config": lambda: ParseConfig(self),
            "graph": dict,
            "selected_resources": list,
            "metric": lambda: self._metric,
        }

    def parse_statically(self, text: str, path: str, line: int) -> None:
        """Collect the calls that rendering the text would make, through the static parser where it can."""
        segments = static_segments(text)
        relations = [self._plain_relation(segment) for segment, _ in segments or ()]
        if segments is None or not self.templates.are_valid(
            segment for (segment, _), plain in zip(segments, relations, strict=True) if not plain
        ):
            self.render(text, path, line)
            return
        for (segment, above), relation in zip(segments, relations, strict=True):
            if relation:
                self.depend_on(relation, line + above)
            else:
                self.render(segment, path, line + above)

    def _plain_relation(self, segment: str) -> Ref | tuple[str, str] | None:
        return self.relation_named(segment[2:-2].strip(" ")) if segment.startswith("{{") else None

    def relation_named(self, call: str) -> Ref | tuple[str, str] | None:
        """Read a `ref` or `source` call of plain names, unless a macro replaces that function."""
        found = _PLAIN_CALL.fullmatch(call)
        if not found or self.engine.macros.plain(found[1], self.package):
            return None
        function, first, second = found.group(1, 3, 5)
        if function == "source":
            return (first, second) if second else None
        return Ref(second, first) if second else Ref(first)

    def depend_on(self, relation: Ref | tuple[str, str], line: int | None) -> None:
        if isinstance(relation, Ref):
            self.refs.setdefault(relation, line)
        else:
            self.sources.setdefault(relation, line)

    def resolve_ref(self, ref: Ref) -> Relation:
        self.depend_on(ref, self.current_line())
        return self._placeholder()

    def resolve_source(self, source_name: str, table_name: str) -> Relation:
        self.depend_on((source_name, table_name), self.current_line())
        return self._placeholder()

    def resolve_function(self, names: tuple[str, ...]) -> Relation:
        self.functions.setdefault(names, self.current_line())
        return self._placeholder()

    def _metric(self, *names: str) -> str:
        self.metrics.append(names[-1])
        return names[-1]

    def _placeholder(self) -> Relation:
        if self.node is None:
            raise CompileError("ref() and source() cannot be used while names are being worked out.")
        return self.engine.relation_of(self.node)

    def configure(self, values: Mapping[str, Any]) -> None:
        self._refuse_second_rendering(values)
        for hook in ("pre_hook", "post_hook"):
            if hook in values and hook.replace("_", "-") in values:
                self.notes.append(f"dbt refuses this: `{hook}` is given in both spellings. Both are run.")
        rendered = {
            key: self.render(value) if key in RENDERED_KEYS and isinstance(value, str) else value
            for key, value in values.items()
        }
        for key in [key for key, value in rendered.items() if isinstance(value, Undefined)]:
            message = f"The value of `{key}` in config() is undefined. If it is text, put it in quotes."
            if key in ("enabled", "materialized", "meta", *HOOK_KEYS):
                raise CompileError(message)
            self.notes.append(f"{message} It counts as empty.")
        config = plain(rendered)
        # Whatever was read before this call may have shaped it.
        if self._late:
            super().late_field(self._late)
        if self._read_clock:
            super().read_clock()
        self.configs.append((config, self.current_line()))

    def _refuse_second_rendering(self, values: Mapping[str, Any]) -> None:
        """Refuse a run's var that holds Jinja, in a config that is rendered again.

        These configs are templates, so a parameter's text that was pasted into one would be rendered.
        """
        for key in (key for key in (*RENDERED_KEYS, *HOOK_KEYS) if key in values):
            for name, value in self.engine.vars.items():
                if any(_holds(values[key], text) for text in verbatim_texts(value)):
                    raise CompileError(
                        f"The var '{name}' holds Jinja's marks, and `{key}` would render it as a template. "
                        f"Read it inside the quotes instead, as in \"{{{{ var('{name}') }}}}\"."
                    )

    def missing_var(self, name: str) -> Any:
        # As in dbt, a var that is missing stops only the node that needs it.
        try:
            return super().missing_var(name)
        except CompileError as error:
            if self.node is None:
                raise
            self.problems.append((error.message, self.current_line()))
            return None

    def late_field(self, name: str) -> str:
        if self.node is None:
            return super().late_field(name)
        self._late = name
        return ""

    def read_invocation_id(self) -> str:
        """Return `invocation_id`, without making a node's parse depend on it.

        Most nodes use it only in their SQL, which is rendered again. The compiler sees to the others.
        """
        return self.invocation.id if self.node else super().read_invocation_id()

    def read_clock(self) -> None:
        self._read_clock = True
        if self.node is None:
            super().read_clock()

    def warn(self, message: str) -> None:
        self.warnings.append(message)


def _holds(config: Any, text: str) -> bool:
    if isinstance(config, dict | list | tuple):
        return any(_holds(item, text) for item in (config.values() if isinstance(config, dict) else config))
    # `before_begin()` and its siblings give their hook as JSON.
    return text in str(config) or json.dumps(text)[1:-1] in str(config)
