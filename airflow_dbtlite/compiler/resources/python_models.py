"""Reading a Python model's config, refs and sources from its syntax tree."""

from __future__ import annotations

import ast
import warnings
from typing import Any

from airflow_dbtlite.errors import CompileError, located
from airflow_dbtlite.manifest.nodes import Node
from airflow_dbtlite.templating.context.parsing import ParseContext

_CALLS = ("dbt.ref", "dbt.source", "dbt.config")
_READS = {"dbt.config.get": "config", "dbt.config.meta_get": "meta"}


def read_python(context: ParseContext, node: Node) -> None:
    """Make the model's calls of `dbt`. It cannot run, but its relation and its edges must be right."""
    path, read = context.settings.file_of(node), dict[str, list[Any]]()
    for call in _calls(node, path):
        name = ast.unparse(call.func)
        if name not in (*_CALLS, *_READS):
            continue
        with located(path, node.line + call.lineno - 1):
            args, kwargs = _literals(call, name)
            if name in _CALLS:
                context.call(name.removeprefix("dbt."), *args, **kwargs)
            elif args:
                read.setdefault(f"{_READS[name]}_keys_used", []).append(args[0])
                read.setdefault(f"{_READS[name]}_keys_defaults", []).append([*args, None][1])
    if read:
        context.configure(read)


def _calls(node: Node, path: str) -> list[ast.Call]:
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(node.raw_code)
    except SyntaxError as error:
        line = node.line + (error.lineno or 1) - 1
        raise CompileError(f"This is not valid Python: {error.msg}.", path, line) from None
    except (RecursionError, MemoryError):
        raise CompileError("This Python is nested too deeply.", path, node.line) from None
    calls = (part for part in ast.walk(tree) if isinstance(part, ast.Call))
    return sorted(calls, key=lambda call: (call.lineno, call.col_offset))


def _literals(call: ast.Call, name: str) -> tuple[list[Any], dict[str, Any]]:
    try:
        named = {str(keyword.arg): ast.literal_eval(keyword.value) for keyword in call.keywords}
        return list(map(ast.literal_eval, call.args)), named
    except (ValueError, TypeError):
        raise CompileError(f"{name}() takes only literals, since it is read before the model runs.") from None
