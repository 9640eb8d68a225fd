"""Choosing the macros that run from their syntax trees while parsing, which calls most only a few times."""

from __future__ import annotations

from collections import Counter
from contextlib import suppress

import jinja2
from jinja2 import nodes
from jinja2.sandbox import SandboxedEnvironment

from airflow_dbtlite.manifest.nodes import Macro
from airflow_dbtlite.templating.jinja.calls import GIVEN_BY_JINJA
from airflow_dbtlite.templating.jinja.definitions import tree_of
from airflow_dbtlite.templating.jinja.direct import is_simple
from airflow_dbtlite.templating.jinja.macro_code import code_at_hand
from airflow_dbtlite.templating.jinja.syntax import below

MOST_CALLS = 30  # by then compiling costs less
_SPECIAL = GIVEN_BY_JINJA - {"loop"}


class DirectMacros:
    """The macros of one parse that are not worth compiling yet."""

    def __init__(self, environment: SandboxedEnvironment) -> None:
        self._environment = environment
        self._definitions: dict[str, nodes.Macro | None] = {}
        self._calls: Counter[str] = Counter()

    def definition_for_call(self, macro: Macro) -> nodes.Macro | None:
        """Count a call. Returns the tree to run for it, or None if the macro's code must be used."""
        text = macro.macro_sql
        self._calls[text] += 1
        if self._calls[text] > MOST_CALLS or macro.code or code_at_hand(macro):
            return None
        if text not in self._definitions:
            self._definitions[text] = self._simple(macro)
        return self._definitions[text]

    def _simple(self, macro: Macro) -> nodes.Macro | None:
        with suppress(jinja2.TemplateSyntaxError, RecursionError):
            (definition,) = tree_of(macro).body
            assert isinstance(definition, nodes.Macro)
            names = (part.name for part in below(definition) if type(part) is nodes.Name)
            # A default may read a name that the macro sets later, which Jinja then takes for undefined.
            defaults = (part for default in definition.defaults for part in below(default))
            if _SPECIAL.isdisjoint(names) and not any(type(part) is nodes.Name for part in defaults):
                whole = nodes.Template([*map(nodes.ExprStmt, definition.defaults), *definition.body])
                return definition if is_simple(whole, self._environment) else None
        return None
