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
    """Make the model's calls of `dbt`. Its code is read, and not run."""
    path = context.settings.file_of(node)
    read: dict[str, list[Any]] = {
        f"{kind}_keys_{part}": [] for kind in _READS.values() for part in ("used", "defaults")
    }
    tree = _tree(node, path)
    if not any(isinstance(part, ast.FunctionDef) and part.name == "model" for part in tree.body):
        context.problems.append(("A Python model must define `model(dbt, session)`.", node.line))
    calls = (part for part in ast.walk(tree) if isinstance(part, ast.Call))
    for call in sorted(calls, key=lambda call: (call.lineno, call.col_offset)):
        name = ast.unparse(call.func)
        if name not in (*_CALLS, *_READS):
            continue
        with located(path, node.line + call.lineno - 1):
            args, kwargs = _literals(call, name)
            if name in _CALLS:
                context.call(name.removeprefix("dbt."), *args, **kwargs)
            elif args:
                read[f"{_READS[name]}_keys_used"].append(args[0])
                read[f"{_READS[name]}_keys_defaults"].append([*args, None][1])
    if any(read.values()):
        context.configure(read)


def _tree(node: Node, path: str) -> ast.Module:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(node.raw_code)
    except SyntaxError as error:
        line = node.line + (error.lineno or 1) - 1
        raise CompileError(f"This is not valid Python: {error.msg}.", path, line) from None
    except (RecursionError, MemoryError):
        raise CompileError("This Python is nested too deeply.", path, node.line) from None


def _literals(call: ast.Call, name: str) -> tuple[list[Any], dict[str, Any]]:
    try:
        named = {str(keyword.arg): ast.literal_eval(keyword.value) for keyword in call.keywords}
        return list(map(ast.literal_eval, call.args)), named
    except (ValueError, TypeError):
        raise CompileError(f"{name}() takes only literals, since it is read before the model runs.") from None
