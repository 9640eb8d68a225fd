"""What templates read from outside the project's files. The cache is valid only while these are unchanged."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from typing import Any

from airflow_dbtlite.manifest.cache import digest
from airflow_dbtlite.manifest.target import TargetProfile
from airflow_dbtlite.templating.invocation import Invocation
from airflow_dbtlite.warehouses.registry import plugin_edition

EVERY_MEMBER = "*"
METADATA_PREFIX = "DBT_ENV_CUSTOM_ENV_"
DEFAULT_ARGS: Mapping[str, Any] = {
    "invocation_command": "dbtlite",
    "select": (),
    "exclude": (),
    "vars": {},
    "debug": False,
    "quiet": False,
    "fail_fast": False,
    "indirect_selection": "eager",
    "introspect": True,
    "write_json": True,
    "use_colors": False,
    "log_format": "default",
    "printer_width": 80,
    "partial_parse": True,
    "static_parser": True,
    "version_check": True,
    "cache_selected_only": False,
    "send_anonymous_usage_stats": False,
    "defer": False,
    "favor_state": False,
    "print": True,
    "no_print": None,
    "log_level": "info",
    "log_path": "logs",
    "log_cache_events": False,
    "populate_cache": True,
    "use_experimental_parser": False,
    "hints_enabled": False,
    "maximum_seed_size_mib": 1,
    "target_path": None,
    "warn_error_options": {"error": [], "warn": [], "silence": []},
}


def arguments(invocation: Invocation) -> dict[str, Any]:
    """Return `invocation_args_dict`. `flags` is the same, in upper case."""
    return {
        **DEFAULT_ARGS,
        **({"profiles_dir": invocation.profiles_dir} if invocation.profiles_dir else {}),
        **invocation.args,
        "which": invocation.which,
        "full_refresh": invocation.full_refresh,
        "store_failures": invocation.store_failures,
        "warn_error": invocation.warn_error_options.is_error(),
        "empty": invocation.empty,
        "sample": invocation.sample and dict(zip(("start", "end"), invocation.sample, strict=True)),
    }


def metadata_envs() -> dict[str, str]:
    names = sorted(name for name in os.environ if name.startswith(METADATA_PREFIX))
    return {name.removeprefix(METADATA_PREFIX): os.environ[name] for name in names}


def input_digest(key: str, invocation: Invocation, target: TargetProfile, vars: Mapping[str, Any]) -> str:
    kind, _, name = key.partition(":")
    match kind:
        case "env":
            return digest(os.environ.get(name))
        case "argument":
            given = arguments(invocation)
            return digest(given if name == EVERY_MEMBER else given.get(name.lower()))
        case "var":
            return digest([given[name] for given in (vars, target.vars) if name in given][:1])
        case "target":
            members = target.members
            return digest(members if name == EVERY_MEMBER else members.get(name))
        case "plug-in":
            return digest(plugin_edition(target.type))
        case "place":  # such a manifest is kept for its folder alone
            return ""
        case "metadata":
            return digest(metadata_envs())
        case "date":
            return digest(datetime.now(UTC).date())
        case _:
            return digest(invocation.id)


def describe_input(key: str) -> str:
    if key in ("invocation", f"argument:{EVERY_MEMBER}"):
        return "invocation_id" if key == "invocation" else "a flag"
    kind, _, name = key.partition(":")
    named = {"env": "the environment variable {}", "argument": "the flag {}", "var": "the var {}"}
    return (named | {"target": "target.{}"}).get(kind, f"the {kind}").format(name)


class TrackedDict(dict[str, Any]):
    """A dict that records which keys a template reads. Copying, printing or iterating reads them all."""

    def __init__(self, values: Mapping[str, Any], kind: str, seen: set[str]) -> None:
        super().__init__(values)
        self._kind, self._seen = kind, seen

    def __getitem__(self, key: str) -> Any:
        self._seen.add(f"{self._kind}:{key}")
        return super().__getitem__(key)

    def __contains__(self, key: object) -> bool:
        self._seen.add(f"{self._kind}:{key}")
        return super().__contains__(key)

    def get(self, key: str, default: Any = None, /) -> Any:
        self._seen.add(f"{self._kind}:{key}")
        return super().get(key, default)


def _reading_all(method: Callable[..., Any]) -> Callable[..., Any]:
    def tracked(self: TrackedDict, *args: Any) -> Any:
        self._seen.add(f"{self._kind}:{EVERY_MEMBER}")
        return method(self, *args)

    return tracked


for _name in ("keys", "values", "items", "copy", "pop", "popitem", "setdefault"):
    setattr(TrackedDict, _name, _reading_all(getattr(dict, _name)))
# Overriding `__iter__` also keeps `dict(...)` from copying the members unseen.
for _name in ("iter", "reversed", "repr", "eq", "ne", "or", "ror"):
    setattr(TrackedDict, f"__{_name}__", _reading_all(getattr(dict, f"__{_name}__")))
