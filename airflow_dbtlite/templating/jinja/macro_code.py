"""A macro's code, compiled when it is first needed and then kept for every project."""

from __future__ import annotations

import threading

from jinja2 import TemplateSyntaxError

from airflow_dbtlite.manifest.cache import cached
from airflow_dbtlite.manifest.nodes import Macro

_CODE: dict[str, bytes] = {}
_COMPILING = threading.Lock()


def code_of(macro: Macro) -> bytes:
    def build() -> bytes:
        from airflow_dbtlite.templating.jinja.definitions import code_from

        return code_from(macro)

    if macro.macro_sql not in _CODE:
        with _COMPILING:  # the first nodes of every thread ask for the same macros
            try:
                _CODE[macro.macro_sql] = code_at_hand(macro) or cached("code", macro.macro_sql, bytes, build)
            except TemplateSyntaxError:  # not kept: the callers may have used up Python's stack
                from airflow_dbtlite.templating.jinja.definitions import compiled

                return compiled(macro).code
    return _CODE[macro.macro_sql]


def code_at_hand(macro: Macro) -> bytes:
    return _CODE.get(macro.macro_sql, b"")
