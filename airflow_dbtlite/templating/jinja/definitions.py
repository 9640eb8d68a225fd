"""From a `macro`, `test` or `materialization` block to a macro, and from that to its code."""

from __future__ import annotations

import json
import re
from typing import Any

import jinja2
from jinja2 import nodes
from msgspec.structs import replace

from airflow_dbtlite.errors import CompileError
from airflow_dbtlite.manifest.nodes import Macro
from airflow_dbtlite.templating.jinja import sandbox
from airflow_dbtlite.templating.jinja.blocks import Block, find_blocks
from airflow_dbtlite.templating.jinja.calls import calls_in
from airflow_dbtlite.templating.lookup import MACRO_PREFIX

KINDS = ("macro", "test", "materialization")
_SIGNATURE = re.compile(r"(\s*)(\w+)(.*)", re.DOTALL)


def declared(package: str, path: str, block: Block) -> Macro:
    """Return the macro of a block, with no code yet."""
    _, name, parameters = _signature(block)
    details: dict[str, Any] = {}
    if block.kind == "test":
        name = f"test_{name}"
    elif block.kind == "materialization":
        adapter, details["supported_languages"] = _materialization_options(parameters)
        name = f"materialization_{name}_{adapter}"
    return Macro(
        name=name,
        package_name=package,
        original_file_path=path,
        line=block.line,
        macro_sql=block.source,
        is_materialization=block.kind == "materialization",
        details=details,
    )


def compiled(macro: Macro) -> Macro:
    if macro.code:
        return macro
    tree = tree_of(macro)
    return replace(macro, code=sandbox.compile_tree(tree), calls=calls_in(tree))


def failing(macro: Macro, error: CompileError) -> Macro:
    """Give a macro that cannot be compiled the code that raises this error."""
    call = f"exceptions.raise_compiler_error({json.dumps(error.message)})"
    lines = "\n" * ((error.line or macro.line) - macro.line)
    text = f"{{% macro {MACRO_PREFIX}{macro.name}() %}}{lines}{{{{ [varargs, kwargs, caller] and {call} }}}}"
    return replace(macro, code=sandbox.compile_tree(sandbox.parse(text + "{% endmacro %}")))


def tree_of(macro: Macro) -> nodes.Template:
    (block,) = find_blocks(macro.macro_sql, KINDS, macro.original_file_path)
    space, _, parameters = _signature(block)
    if macro.is_materialization:
        parameters = "()" + "\n" * parameters.count("\n")
    start, end = "-" * block.trims_start, "-" * block.trims_end
    head = f"{{% macro {space}{MACRO_PREFIX}{macro.name}{parameters} {start}%}}"
    return sandbox.parse(f"{head}{block.body}{{%{end} endmacro %}}")


def parameters_of(macro: Macro) -> list[str]:
    head = tree_of(macro).find(nodes.Macro)
    return [parameter.name for parameter in head.args] if head else []


def _signature(block: Block) -> tuple[str, ...]:
    if not (signature := _SIGNATURE.match(block.signature)):
        raise jinja2.TemplateSyntaxError(f"this {block.kind} has no name", 1)
    return signature.groups()


def _materialization_options(text: str) -> tuple[str, list[str]]:
    """Read `, adapter='postgres', supported_languages=['sql']` as the arguments of a call."""
    wrong = jinja2.TemplateSyntaxError(
        "a materialization takes `default` or `adapter='name'` after its name", 1
    )
    keywords = re.sub(r",\s*default\b", "", text)
    call = sandbox.parse(f"{{{{ options(name{keywords}) }}}}").find(nodes.Call)
    if call is None or len(call.args) > 1:
        raise wrong
    try:
        options = {keyword.key: keyword.value.as_const() for keyword in call.kwargs}
    except nodes.Impossible:
        raise wrong from None
    if options.keys() - {"adapter", "supported_languages"}:
        raise wrong
    return options.get("adapter", "default"), options.get("supported_languages", ["sql"])
