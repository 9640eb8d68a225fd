"""Rendering against names that are worked out only when a template asks for them."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, MutableMapping
from typing import Any

import jinja2
from jinja2.runtime import Context
from jinja2.utils import missing

from airflow_dbtlite.errors import CompileError, DbtLiteError, did_you_mean
from airflow_dbtlite.templating.context.functions import FUNCTIONS, MacroReturn
from airflow_dbtlite.templating.jinja.direct import DirectRun
from airflow_dbtlite.templating.jinja.sandbox import Printed, Templates, Verbatim, has_jinja, syntax_error
from airflow_dbtlite.templating.lookup import MACRO_PREFIX

Members = dict[str, Callable[[], Any]]


class Scope:
    """The names of one rendering. Subclasses add `members`, and may put macros in front of them."""

    def __init__(self, templates: Templates) -> None:
        self.templates = templates
        self.values: dict[str, Any] = {}
        self._members: Members | None = None
        self._reached: Callable[[], int] | None = None

    def members(self) -> Members:
        return {
            "context": lambda: Names(self),
            "builtins": self._builtins,
            "render": lambda: self._render_text,
        }

    @property
    def own_members(self) -> Members:
        if self._members is None:
            self._members = self.members()
        return self._members

    def known_names(self) -> Iterable[str]:
        return {*FUNCTIONS, *self.templates.environment.globals, *self.own_members, *self.values}

    def find(self, name: str) -> Any:
        if member := self.own_members.get(name):
            return member()
        return FUNCTIONS.get(name, self.templates.environment.globals.get(name, missing))

    def lookup(self, name: str) -> Any:
        if name not in self.values:
            if (value := self.find(name)) is missing:
                return missing
            self.values[name] = value
        return self.values[name]

    def _builtins(self) -> LazyMapping:
        constants: Members = {name: _constant(value) for name, value in FUNCTIONS.items()}
        return LazyMapping(constants | self.own_members)

    def _render_text(self, string: Any) -> str:
        return self.render(str(string))

    def render(self, text: str, path: str | None = None, line: int = 1) -> str:
        """Render text that starts at this line of this file."""
        if isinstance(text, Verbatim):
            return str(text)
        return "".join(self._run(text, path, line, native=False)) if has_jinja(text) else text

    def evaluate(self, text: str, path: str | None = None, line: int = 1) -> Any:
        """Render a YAML value: a lone `{{ }}` keeps its type."""
        if not has_jinja(text):
            return text.removesuffix("\n")  # as Jinja would
        parts = self._run(text, path, line, native=True)
        return parts[0].value if len(parts) == 1 and isinstance(parts[0], Printed) else "".join(parts)

    def _run(self, text: str, path: str | None, line: int, *, native: bool) -> list[str]:
        tree = self.templates.simple_tree(text, native=native)
        try:
            template = self.templates.of_text("" if tree else text, native=native)
        except jinja2.TemplateSyntaxError as error:
            raise syntax_error(error, path, line) from None
        context, outer = self.jinja_context(template), self._reached
        run = DirectRun(self.templates.environment, context) if tree else None
        output: Any = run.output(tree.body) if run and tree else template.root_render_func(context)
        if path and not outer:
            self._reached = lambda: (
                line + (run.line if run else template.get_corresponding_lineno(output.gi_frame.f_lineno)) - 1
            )
        try:
            return list(output)
        except MacroReturn as returned:
            raise CompileError("`return` works only inside a macro.", path, line) from returned
        except Exception as error:
            raise self.explain(error, template, path, line + run.line - 1 if run else line) from None
        finally:
            self._reached = outer

    def release(self) -> None:
        """Forget the names that were worked out. They refer back to the scope, which keeps it in memory."""
        self.values, self._members = {}, None

    def current_line(self) -> int | None:
        """Return the line that the file being rendered has reached."""
        return self._reached() if self._reached else None

    def jinja_context(self, template: jinja2.Template) -> Context:
        context = _LazyContext(template.environment, {}, None, template.blocks)
        context.scope = self
        return context

    def explain(
        self, error: Exception, template: jinja2.Template, path: str | None, line: int
    ) -> DbtLiteError:
        """Add this template's place to an error. The innermost place leads, and its callers follow."""
        explained = error if isinstance(error, DbtLiteError) else CompileError(self._describe(error))
        if path is None:
            return explained
        line += _failing_line(error, template) - 1
        if explained.path is None:
            explained.path, explained.line = path, line
        elif f"{path}:{line}" not in str(explained):
            explained.message += f"\n  reached from {path}:{line}"
        return explained

    def _describe(self, error: Exception) -> str:
        text = str(error).replace(MACRO_PREFIX, "").rstrip(".")
        if isinstance(error, RecursionError):
            return "Macros or vars call each other without end, or over 100 deep."
        if isinstance(error, jinja2.UndefinedError) and (
            unknown := re.fullmatch(r"'(\w+)' is undefined", text)
        ):
            fix = (
                "If it is a package or one of its macros, run `dbtlite deps` and call it as package.macro()."
            )
            return f"{text}.{did_you_mean(unknown[1], self.known_names(), fix)}"
        return f"{text}." if isinstance(error, jinja2.TemplateError) else f"{type(error).__name__}: {text}."


def _constant(value: Any) -> Callable[[], Any]:
    return lambda: value


def _failing_line(error: Exception, template: jinja2.Template) -> int:
    line, frames = 1, error.__traceback__
    while frames:
        if frames.tb_frame.f_globals.get("__jinja_template__") is template:
            line = template.get_corresponding_lineno(frames.tb_lineno)
        frames = frames.tb_next
    return line


class _LazyContext(Context):
    scope: Scope

    def resolve_or_missing(self, key: str) -> Any:
        return self.vars[key] if key in self.vars else self.scope.lookup(key)


class LazyMapping(MutableMapping[str, Any]):
    """A mapping that makes each value on first use."""

    def __init__(self, makers: Members) -> None:
        self._makers = dict(makers)
        self._made: dict[str, Any] = {}

    def __getitem__(self, key: str) -> Any:
        if key not in self._made:
            self._made.setdefault(key, self._makers[key]())
        return self._made[key]

    def __setitem__(self, key: str, value: Any) -> None:
        self._makers[key], self._made[key] = _constant(value), value

    def __delitem__(self, key: str) -> None:
        del self._makers[key]
        self._made.pop(key, None)

    def __contains__(self, key: object) -> bool:
        return key in self._makers

    def __iter__(self) -> Iterator[str]:
        return iter(self._makers)

    def __len__(self) -> int:
        return len(self._makers)

    def __repr__(self) -> str:
        return repr(self.copy())

    def copy(self) -> dict[str, Any]:
        return dict(self)


class Names(MutableMapping[str, Any]):
    """`context`: every name of a scope, as a mapping."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope

    def __getitem__(self, key: str) -> Any:
        if (value := self._scope.lookup(key)) is missing:
            raise KeyError(key)
        return value

    def __setitem__(self, key: str, value: Any) -> None:
        self._scope.values[key] = value

    def __delitem__(self, key: str) -> None:
        del self._scope.values[key]

    def __iter__(self) -> Iterator[str]:
        return iter(sorted(self._scope.known_names()))

    def __len__(self) -> int:
        return len(set(self._scope.known_names()))

    def __bool__(self) -> bool:
        return True
