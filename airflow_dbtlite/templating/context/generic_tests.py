"""Calling a generic test's macro with the arguments from its property file."""

from __future__ import annotations

import re
from typing import Any

from airflow_dbtlite.errors import CompileError, did_you_mean, located
from airflow_dbtlite.manifest.nodes import GenericTest, Macro, Node
from airflow_dbtlite.templating.context.base import MacroContext
from airflow_dbtlite.templating.jinja.sandbox import has_jinja

_BARE_CALL = re.compile(r"\s*(env_var|ref|var|source|doc)\s*\(.+\)\s*")
# Most tests name their relations in this form, which needs no template.
_PLAIN_RELATION = re.compile(
    r"(\{\{ get_where_subquery\()?(ref|source)\('(\w+)'(?:, '(\w+)')?\)(?(1)\) \}\})"
)


def find_test_macro(context: MacroContext, test: GenericTest) -> Macro:
    index, name = context.engine.macros, f"test_{test.name}"
    if (
        macro := index.first([(test.namespace, name)])
        if test.namespace
        else index.plain(name, context.package)
    ):
        return macro
    known = [
        macro[5:]
        if (package, macro) in index.plain_order(macro, context.package)
        else f"{package}.{macro[5:]}"
        for package, macros in index.names.items()
        for macro in macros
        if macro.startswith("test_")
    ]
    written = f"{test.namespace}.{test.name}" if test.namespace else test.name
    fix = "If a package defines it, run `dbtlite deps` and write package.test."
    raise CompileError(f"There is no generic test '{written}'.{did_you_mean(written, known, fix)}")


def is_literal(argument: Any) -> bool:
    if isinstance(argument, str):
        return not has_jinja(argument) and not _BARE_CALL.fullmatch(argument)
    return not isinstance(argument, (dict, list))


def render_arguments(context: MacroContext, node: Node, test: GenericTest) -> dict[str, Any]:
    path = context.settings.file_of(node)
    with located(path, node.line):
        return {
            key: value if key == "column_name" else _rendered(context, value, path, node.line)
            for key, value in test.kwargs.items()
        }


def _rendered(context: MacroContext, value: Any, path: str, line: int) -> Any:
    if isinstance(value, dict):
        return {key: _rendered(context, item, path, line) for key, item in value.items()}
    if isinstance(value, list):
        return [_rendered(context, item, path, line) for item in value]
    if not isinstance(value, str):
        return value
    if plain := _PLAIN_RELATION.fullmatch(value):
        relation = context.call(plain[2], *filter(None, plain.group(3, 4)))
        return context.call("get_where_subquery", relation) if plain[1] else relation
    return context.evaluate(f"{{{{ {value} }}}}" if _BARE_CALL.fullmatch(value) else value, path, line)


def call_test(context: MacroContext, node: Node, macro: Macro, arguments: dict[str, Any]) -> str:
    path = context.settings.file_of(node)
    try:
        return str(context.bind(macro)(**arguments))
    except CompileError as error:
        if error.path:
            error.message += f"\n  reached from {path}:{node.line}"
        else:
            error.path, error.line = path, node.line
        raise
