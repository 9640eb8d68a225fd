"""The context members that are the same in every template."""

from __future__ import annotations

import hashlib
import json
import logging
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NoReturn

import yaml

from airflow_dbtlite.errors import CompileError, DbtLiteError
from airflow_dbtlite.masking import mask
from airflow_dbtlite.templating.jinja.sandbox import ParseUndefined
from airflow_dbtlite.version import DBT_VERSION

template_log = logging.getLogger("airflow_dbtlite.template")
print_log = logging.getLogger("airflow_dbtlite.template.print")


class MacroReturn(Exception):
    """Carries the value of `return()` out of a macro."""

    def __init__(self, value: Any) -> None:
        self.value = value


class _Dumper(yaml.SafeDumper):
    """Writes the context's own kinds of mapping as plain ones."""


_Dumper.add_multi_representer(dict, _Dumper.represent_dict)
_Dumper.add_multi_representer(Mapping, _Dumper.represent_dict)  # type: ignore[type-abstract]


def _return(data: Any) -> NoReturn:
    raise MacroReturn(data)


def _as_dict(value: Any) -> dict[Any, Any] | None:
    if isinstance(value, ParseUndefined):
        return None
    if not isinstance(value, Mapping):
        raise TypeError(f"tojson cannot write a {type(value).__name__}")
    return dict(value)


def tojson(value: Any, default: Any = None, sort_keys: bool = False) -> Any:
    try:
        return json.dumps(value, sort_keys=sort_keys, default=_as_dict)
    except ValueError:
        return default


def fromjson(string: str, default: Any = None) -> Any:
    try:
        return json.loads(string)
    except ValueError:
        return default


def toyaml(value: Any, default: Any = None, sort_keys: bool = False) -> Any:
    try:
        return yaml.dump(value, Dumper=_Dumper, sort_keys=sort_keys)
    except (ValueError, yaml.YAMLError):
        return default


def fromyaml(value: str, default: Any = None) -> Any:
    try:
        return yaml.load(value, yaml.CSafeLoader)
    except (AttributeError, TypeError, ValueError, yaml.YAMLError):
        return default


def _set(value: Iterable[Any], default: Any = None) -> Any:
    try:
        return set(value)
    except TypeError:
        return default


def _zip(*args: Iterable[Any], default: Any = None) -> Any:
    try:
        return zip(*args, strict=False)
    except TypeError:
        return default


def log(msg: Any, info: bool = False) -> str:
    level = logging.INFO if info else logging.DEBUG
    if template_log.isEnabledFor(level):
        template_log.log(level, "%s", mask(str(msg)))
    return ""


def _print(msg: Any) -> str:
    print_log.info("%s", mask(str(msg)))
    return ""


def diff_of_two_dicts(
    dict_a: Mapping[str, list[str]], dict_b: Mapping[str, list[str]]
) -> dict[str, list[str]]:
    """Return the values of `dict_a` that `dict_b` lacks under the same key, ignoring case."""
    present = {(key.casefold(), value.casefold()) for key, values in dict_b.items() for value in values}
    keys = {key.casefold() for key in dict_b}
    left = {
        key: [value for value in values if (key.casefold(), value.casefold()) not in present]
        for key, values in dict_a.items()
    }
    return {key: values for key, values in left.items() if values or key.casefold() not in keys}


def try_or_compiler_error(
    message_if_exception: str, func: Callable[..., Any], *args: Any, **kwargs: Any
) -> Any:
    try:
        return func(*args, **kwargs)
    except (DbtLiteError, ArithmeticError, LookupError, TypeError, ValueError, AttributeError):
        raise CompileError(message_if_exception) from None


class _AnyOf:
    """`validation.any[str, 'a']` accepts a value of one of those types, or equal to one of those values."""

    def __getitem__(self, options: Any) -> Callable[[Any], None]:
        allowed = options if isinstance(options, tuple) else (options,)

        def validate(value: Any) -> None:
            # Templates name Python 2's `basestring` here, which is undefined, so it stands for text.
            kinds = tuple(
                o if isinstance(o, type) else str for o in allowed if isinstance(o, type) or callable(o)
            )
            if not isinstance(value, kinds) and value not in allowed:
                raise CompileError(f"{value!r} is not one of {', '.join(map(repr, allowed))}.")

        return validate


def _refuse(name: str, reason: str) -> Callable[..., NoReturn]:
    def refused(*_: Any, **__: Any) -> NoReturn:
        raise CompileError(f"`{name}` is not supported: {reason}.")

    return refused


REFUSED = {
    "adapter_macro": "dbt replaced it with adapter.dispatch",
}
FUNCTIONS: dict[str, Any] = {
    "dbt_version": DBT_VERSION,
    "return": _return,
    "tojson": tojson,
    "fromjson": fromjson,
    "toyaml": toyaml,
    "fromyaml": fromyaml,
    "set": _set,
    "set_strict": lambda value: set(value),
    "zip": _zip,
    "zip_strict": lambda *args: zip(*args, strict=False),
    "log": log,
    "print": _print,
    "local_md5": lambda value: hashlib.md5(value.encode(), usedforsecurity=False).hexdigest(),
    "diff_of_two_dicts": diff_of_two_dicts,
    "try_or_compiler_error": try_or_compiler_error,
    "validation": {"any": _AnyOf()},
    "defer_relation": None,
    # As under dbt with OpenTelemetry off.
    "otel_trace_id": lambda: "0" * 32,
    "otel_span_id": lambda: "0" * 16,
    **{name: _refuse(name, reason) for name, reason in REFUSED.items()},
}
