"""Which warnings count as errors, by dbt's `warn_error` and `warn_error_options`."""

from __future__ import annotations

import logging
from collections.abc import Mapping
from typing import Any

from msgspec import Struct

from airflow_dbtlite.errors import CompileError
from airflow_dbtlite.masking import mask

# The name of a warning that dbt lacks. It is never an error, since the same run passes under dbt.
NOTE = "Note"


class WarnErrorOptions(Struct, frozen=True):
    """The warnings that count as errors, by dbt's names for them.

    A setting for a warning that is never raised here is accepted as it is.
    """

    errors: frozenset[str] = frozenset()
    exceptions: frozenset[str] = frozenset()

    @classmethod
    def of(cls, warn_error: object, options: Mapping[str, Any] | None) -> WarnErrorOptions:
        if warn_error:
            return cls(frozenset({"all"}))
        return cls(
            _names(options or {}, "error", "include"), _names(options or {}, "warn", "exclude", "silence")
        )

    @classmethod
    def of_project(cls, flags: Mapping[str, Any]) -> WarnErrorOptions:
        return cls.of(flags.get("warn_error"), flags.get("warn_error_options"))

    def is_error(self, *names: str) -> bool:
        is_named = not self.errors.isdisjoint({"all", "*", *names})
        return is_named and self.exceptions.isdisjoint(names) and NOTE not in names

    def warn(self, warnings: Mapping[str, str]) -> None:
        """Log these warnings, unless one is an error."""
        self.check(warnings)
        for message in warnings:
            logging.getLogger(__name__).warning("%s", mask(message))

    def check(self, warnings: Mapping[str, str]) -> None:
        """Raise the first of these warnings that is an error. Each message maps to its name."""
        for message, name in warnings.items():
            if self.is_error(name):
                raise CompileError(f"Warnings are treated as errors: {message}")


def _names(options: Mapping[str, Any], *keys: str) -> frozenset[str]:
    values = [options.get(key) or [] for key in keys]
    return frozenset(
        str(name) for value in values for name in (value if isinstance(value, list) else [value])
    )
