"""Files as relations: a source's `external_location`, and the `external` materialization."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path, PurePosixPath
from string import Template
from typing import TYPE_CHECKING, Any

from airflow_dbtlite.errors import CompileError

if TYPE_CHECKING:
    from airflow_dbtlite.manifest.nodes import Node

FORMATS = ("parquet", "csv", "json")
_COMPRESSIONS = {".gz": "gzip", ".zst": "zstd"}
_TEXT_OPTIONS = ("delimiter", "quote", "escape", "null")
# What a CSV file was written with, under the name that reads it back.
_READ_AS = {
    "delimiter": "delim",
    "delim": "delim",
    "sep": "delim",
    "null": "nullstr",
    "nullstr": "nullstr",
} | {name: name for name in ("quote", "escape", "dateformat", "timestampformat")}


def _text(value: object) -> str:
    text = str(value)
    return text if len(text) > 1 and text[0] == text[-1] == "'" else "'" + text.replace("'", "''") + "'"


def _is_true(value: object) -> bool:
    return str(value).lower() in ("true", "1")


def external_location(source: Node) -> str | None:
    """Return the SQL that reads a source's files, if it is made of any."""
    given = {**source.config.get("meta", {}), **source.config}
    if not (template := given.get("external_location")):
        return None
    names: dict[str, Any] = {
        "name": source.name,
        "identifier": source.alias,
        "schema": source.schema,
        "database": source.database,
    }
    names |= {"columns": source.columns, **given}
    fill: dict[str, Callable[[str, Any], str]] = {
        "newstyle": str.format_map,
        "oldstyle": str.__mod__,
        "template": lambda t, v: Template(t).substitute(v),
    }
    if (formatter := given.get("formatter", "newstyle")) not in fill:
        raise CompileError(f"`formatter` is one of {', '.join(fill)}, not '{formatter}'.")
    try:
        location = fill[formatter](str(template), names)
    except (LookupError, ValueError, TypeError, AttributeError) as error:
        raise CompileError(
            f"`external_location` cannot be filled in ({type(error).__name__}: {error}). "
            "Double each brace that is SQL's own, or set `formatter: oldstyle`."
        ) from None
    return location if "(" in location or location.startswith("'") else _text(location)


def external_files(
    adapter: Any, config: Mapping[str, Any], default_stem: str, columns: Sequence[str] = ()
) -> dict[str, Any]:
    """Return how an `external` model is stored: the parts of the SQL that writes and reads it."""
    options = {str(name).lower(): value for name, value in (config.get("options") or {}).items()}
    options |= {name: config[name] for name in ("format", "delimiter") if config.get(name)}
    location = str(config.get("location") or "")
    path = PurePosixPath(location.lower())
    if compression := _COMPRESSIONS.get(path.suffix):
        options.setdefault("compression", compression)
        path = path.with_suffix("")
    usual = path.suffix[1:] if path.suffix[1:] in FORMATS else "csv" if "delimiter" in options else "parquet"
    if (kind := str(options.setdefault("format", usual)).lower()) not in FORMATS:
        raise CompileError(f"An external model's `format` is one of {', '.join(FORMATS)}, not '{kind}'.")
    keys = options.get("partition_by") or []
    keys = keys if isinstance(keys, list) else [key.strip() for key in str(keys).strip("() ").split(",")]
    options |= {"partition_by": f"({', '.join(keys)})"} if keys else {}
    is_folder = bool(keys) or _is_true(options.get("per_thread_output"))
    location = _placed(location or default_stem + ("" if is_folder else f".{kind}"), adapter)
    files = f"{location}{'/*' * len(keys)}/*.{kind}*" if is_folder else location
    if kind == "csv":
        options.setdefault("header", True)
    names = [name for name in columns if name not in keys]
    written = (
        f"{name} {_text(value) if name in _TEXT_OPTIONS else value}" for name, value in options.items()
    )
    return {
        "path": _text(location),
        "files": _text(files),
        "options": ", ".join(written),
        "reader": f"read_{kind}({', '.join([_text(files), *_read_options(kind, options, config, names)])})",
        "keeps_columns": kind == "parquet" and not is_folder,  # even with no rows
        "is_folder": is_folder,
        "appends": _is_true(options.get("append")),
    }


def _placed(location: str, adapter: Any) -> str:
    """A relative path starts in the project. It stays relative there, so that the project can be moved."""
    root = adapter.project_dir()
    is_relative = not re.match(r"\w{2,}://|[/~]", location)
    return str(root / location) if is_relative and root and root.resolve() != Path.cwd() else location


def _read_options(
    kind: str, written: Mapping[str, Any], config: Mapping[str, Any], names: Sequence[str]
) -> list[str]:
    options = {}
    if kind == "csv":
        options = {_READ_AS[name]: _text(value) for name, value in written.items() if name in _READ_AS}
        options["header"] = str(written["header"])
        if names and not _is_true(written["header"]):
            options["names"] = f"[{', '.join(map(_text, names))}]"
    for name, value in (config.get(f"{kind}_read_options") or {}).items():
        options[_READ_AS.get(name, name)] = _text(value) if isinstance(value, str) else str(value)
    return [f"{name} = {value}" for name, value in options.items()]
