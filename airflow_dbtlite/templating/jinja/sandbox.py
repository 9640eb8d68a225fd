"""The Jinja sandbox: compiling text to code that can be stored, and loading that code."""

from __future__ import annotations

import ast
import marshal
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from types import BuiltinFunctionType, FunctionType, MethodType
from typing import Any, Self

import jinja2
from jinja2 import meta, nodes
from jinja2.ext import Extension
from jinja2.parser import Parser
from jinja2.runtime import Context
from jinja2.sandbox import SandboxedEnvironment

from airflow_dbtlite.errors import CompileError
from airflow_dbtlite.templating.jinja.direct import is_simple
from airflow_dbtlite.templating.jinja.syntax import tree_of_text

NATIVE = "\0"  # marks the stored key of a template that gives a value rather than text
_TOO_DEEP = "it is nested too deeply. Move a part of it into a macro"
_has_value_filter = re.compile("as_(?:bool|number|native|text)").search
_FUNCTION_TYPES = (FunctionType, MethodType, BuiltinFunctionType)
_DICT_ATTRIBUTES = frozenset(dir(dict))
has_jinja = re.compile(r"\{[{%#]").search


class ParseUndefined(jinja2.Undefined):
    """An undefined value that allows any attribute, item or call: while parsing, queries give nothing."""

    __slots__ = ()

    def __getattr__(self, name: str) -> Any:
        if name.startswith(("__", "jinja_")) or name in ("unsafe_callable", "alters_data"):
            raise AttributeError(name)
        return self

    def __getitem__(self, _: Any) -> Self:  # type: ignore[override]
        return self

    def __call__(self, *_: Any, **__: Any) -> Self:  # type: ignore[override]
        return self


class Verbatim(str):
    """Text from outside the project. It may look like a template, but it is never rendered as one."""


def verbatim(value: Any) -> Any:
    """Mark the text in a var's value as `Verbatim`, so that it is never rendered."""
    if isinstance(value, dict):
        return {key: verbatim(item) for key, item in value.items()}
    if isinstance(value, list):
        return [verbatim(item) for item in value]
    return Verbatim(value) if isinstance(value, str) and has_jinja(value) else value


def verbatim_texts(value: Any) -> Iterator[str]:
    if isinstance(value, Verbatim):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from verbatim_texts(item)


class Printed(str):
    """The text of one `{{ }}`, which remembers its value."""

    value: Any

    def __str__(self) -> str:
        return self


@jinja2.pass_context  # keeps Jinja from folding a constant into plain text
def _remember(_: object, value: Any) -> Printed:
    if isinstance(value, jinja2.Undefined) and not isinstance(value, ParseUndefined):
        value = ""
    printed = Printed(value)
    printed.value = value
    return printed


def _as_bool(value: Any) -> Any:
    return (
        {"true": True, "false": False}.get(value.strip().lower(), value) if isinstance(value, str) else value
    )


def _as_native(value: Any) -> Any:
    try:
        return ast.literal_eval(value) if isinstance(value, str) else value
    except (ValueError, SyntaxError):
        return value


def _strictly(name: str, *types: type) -> Callable[[Any], Any]:
    def checked(value: Any) -> Any:
        converted = VALUE_FILTERS[name](value)
        if types and type(converted) not in types:
            raise CompileError(f"`{name}` cannot convert {value!r}.")
        return converted

    return checked


# As in dbt, these convert in YAML only. `as_bool` converts in SQL too.
VALUE_FILTERS: dict[str, Callable[[Any], Any]] = {
    "as_bool": _as_bool,
    "as_number": _as_native,
    "as_native": _as_native,
    "as_text": str,
}
_FILTER_TYPES = {"as_bool": (bool,), "as_number": (int, float)}


def _refuse_file(name: str) -> str:
    raise CompileError(f"As in dbt, a template cannot include, import or extend '{name}'. Use a macro.")


class _Definitions(Extension):
    """Passes over a definition that stands in a node's file. As in dbt, it gives no text."""

    tags = {"docs", "test", "materialization"}

    def parse(self, parser: Parser) -> list[nodes.Node]:
        end = f"name:end{next(parser.stream).value}"
        while parser.stream.current.type not in ("block_end", "eof"):
            next(parser.stream)
        parser.parse_statements((end,), drop_needle=True)
        return []


class PlainCallable:
    """A function of our own, which wants nothing from Jinja and is always safe to call."""


class _Sandbox(SandboxedEnvironment):
    def getattr(self, obj: Any, attribute: str) -> Any:
        if type(obj) is dict and attribute in obj and attribute not in _DICT_ATTRIBUTES:
            return obj[attribute]
        return super().getattr(obj, attribute)

    def call(self, context: Context, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        """Call a function that bears no mark of Jinja's or of the sandbox's without searching it for each."""
        is_unmarked = type(function) in _FUNCTION_TYPES and not getattr(function, "__dict__", None)
        if not is_unmarked and not isinstance(function, PlainCallable):
            return super().call(context, function, *args, **kwargs)
        if kwargs:
            kwargs.pop("_block_vars", None)
            kwargs.pop("_loop_vars", None)
        return function(*args, **kwargs)


def _environment(undefined: type[jinja2.Undefined]) -> SandboxedEnvironment:
    environment = _Sandbox(
        extensions=["jinja2.ext.do", "jinja2.ext.loopcontrols", _Definitions],
        undefined=undefined,
        optimized=False,
        loader=jinja2.FunctionLoader(_refuse_file),
    )
    environment.filters |= {name: lambda value: value for name in VALUE_FILTERS}
    environment.filters |= {f"value_{name}": convert for name, convert in VALUE_FILTERS.items()}
    environment.filters |= {
        f"strict_{name}": _strictly(name, *_FILTER_TYPES.get(name, ())) for name in VALUE_FILTERS
    }
    environment.filters |= {
        "as_bool": _as_bool,
        "is_list": lambda value: isinstance(value, list),
        "value_kept": _remember,
    }
    return environment


RUNNING = _environment(jinja2.Undefined)
PARSING = _environment(ParseUndefined)


@contextmanager
def _refusing_depth() -> Iterator[None]:
    try:
        yield
    except (RecursionError, MemoryError):  # Python's own parser raises the second
        raise jinja2.TemplateSyntaxError(_TOO_DEEP, 1) from None


@_refusing_depth()
def parse(text: str) -> nodes.Template:
    tree = tree_of_text(RUNNING, text)
    for comparison in tree.find_all(nodes.Compare) if _has_value_filter(text) else ():
        _compare_as_text(comparison)
    return tree


def _compare_as_text(comparison: nodes.Compare) -> None:
    """Convert nothing that is compared with text. In `name == 'prod' | as_bool`, the filter gets 'prod'."""
    sides = [comparison.expr, *(operand.expr for operand in comparison.ops)]
    filters = [side for side in sides if isinstance(side, nodes.Filter) and side.name in VALUE_FILTERS]
    written = [side.node if isinstance(side, nodes.Filter) and side in filters else side for side in sides]
    items = (item for side in written for item in getattr(side, "items", [side]))
    if any(isinstance(item, nodes.Const) and isinstance(item.value, str) for item in items):
        for side in filters:
            side.name = "as_text"


@_refusing_depth()
def compile_tree(tree: nodes.Template) -> bytes:
    try:
        return marshal.dumps(RUNNING.compile(tree))
    except SyntaxError as error:  # Jinja leaves a few faults, such as a repeated keyword, for Python to find
        raise jinja2.TemplateSyntaxError(_TOO_DEEP if "too many" in error.msg else error.msg, 1) from None


def names_in(text: str) -> set[str]:
    """Return the names that a template needs from its context."""
    return meta.find_undeclared_variables(parse(text).set_environment(RUNNING))  # type: ignore[arg-type]


def syntax_error(error: jinja2.TemplateSyntaxError, path: str | None, first_line: int) -> CompileError:
    problem = (error.message or "it cannot be read").rstrip(".")
    return CompileError(f"This is not valid Jinja: {problem}.", path, first_line + error.lineno - 1)


@_refusing_depth()
def _keep_values(tree: nodes.Template) -> nodes.Template:
    # As in dbt, only the filter that gives the whole value refuses what it cannot convert.
    whole = tree.body[0].nodes if len(tree.body) == 1 and isinstance(tree.body[0], nodes.Output) else []
    for call in tree.find_all(nodes.Filter):
        if call.name in VALUE_FILTERS:
            call.name = f"{'strict' if len(whole) == 1 and call is whole[0] else 'value'}_{call.name}"
    for output in list(tree.find_all(nodes.Output)):
        output.nodes = [
            part
            if isinstance(part, nodes.TemplateData)
            else nodes.Filter(part, "value_kept", [], [], None, None, lineno=part.lineno, environment=RUNNING)
            for part in output.nodes
        ]
    return tree


def _tree(text: str, *, native: bool) -> nodes.Template:
    return _keep_values(parse(text)) if native else parse(text)


class Templates:
    """Compiles each text once, or with `direct` only those that are not simple enough to run as they are.

    `stored` gives the code of texts that an earlier process compiled.
    """

    def __init__(
        self, *, parsing: bool, direct: bool = False, stored: Callable[[str], bytes | None] = lambda _: None
    ) -> None:
        self.environment = PARSING if parsing else RUNNING
        self.code: dict[str, bytes] = {}
        self._direct = direct
        self._stored = stored
        self._trees: dict[tuple[str, bool], nodes.Template | None] = {}
        self._loaded: dict[bytes, jinja2.Template] = {}

    def of_text(self, text: str, *, native: bool) -> jinja2.Template:
        key = NATIVE + text if native else text
        if key not in self.code:
            self.code[key] = self._stored(key) or compile_tree(_tree(text, native=native))
        return self.of_code(self.code[key])

    def simple_tree(self, text: str, *, native: bool = False) -> nodes.Template | None:
        """Return the syntax tree of a valid text that can run without being compiled."""
        if self._direct and (text, native) not in self._trees:
            self._trees[text, native] = None
            with suppress(jinja2.TemplateSyntaxError, RecursionError):
                if is_simple(tree := _tree(text, native=native), self.environment):
                    self._trees[text, native] = tree
        return self._trees.get((text, native))

    def are_valid(self, texts: Iterable[str]) -> bool:
        try:
            for text in texts:
                if not self.simple_tree(text):
                    self.of_text(text, native=False)
        except jinja2.TemplateSyntaxError:
            return False
        return True

    def of_code(self, code: bytes) -> jinja2.Template:
        if code not in self._loaded:
            self._loaded[code] = jinja2.Template.from_code(self.environment, marshal.loads(code), {})
        return self._loaded[code]
