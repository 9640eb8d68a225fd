"""The context of YAML values, on which the context of models and macros builds."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from airflow_dbtlite.errors import CompileError, did_you_mean
from airflow_dbtlite.manifest.target import TargetProfile
from airflow_dbtlite.masking import SECRET_PREFIX
from airflow_dbtlite.project.yaml.entries import Entry
from airflow_dbtlite.templating.context.inputs import TrackedDict, arguments, metadata_envs
from airflow_dbtlite.templating.context.modules import modules
from airflow_dbtlite.templating.invocation import Invocation
from airflow_dbtlite.templating.jinja.sandbox import Templates, Verbatim, has_jinja, names_in
from airflow_dbtlite.templating.jinja.scope import Members, Scope

REQUIRED: Any = object()


@dataclass(frozen=True)
class RenderEnvironment:
    """What every template of one compilation or run shares."""

    templates: Templates
    invocation: Invocation
    target: TargetProfile | None = None
    seen: set[str] = field(default_factory=set)  # the keys of the inputs that templates have read
    project_flags: dict[str, Any] = field(default_factory=dict)  # filled once dbt_project.yml is read

    @cached_property
    def arguments(self) -> TrackedDict:
        return Arguments(self.project_flags | arguments(self.invocation), "argument", self.seen)

    @cached_property
    def flags(self) -> TrackedDict:
        given = self.project_flags | arguments(self.invocation)
        return Arguments({name.upper(): value for name, value in given.items()}, "argument", self.seen)


class Arguments(TrackedDict):
    """`flags` or `invocation_args_dict`."""

    def __missing__(self, key: str) -> Any:
        if key.lower() in ("project_dir", "profiles_dir"):
            raise CompileError(f"dbt's `{key}` is not known here, as no command line gave it.")
        raise KeyError(key)


class Var:
    def __init__(self, scope: ValueScope) -> None:
        self._scope = scope

    def has_var(self, var_name: str) -> bool:
        self._scope.environment.seen.add(f"var:{var_name}")
        return var_name in self._scope.vars

    def __call__(self, var_name: str, default: Any = REQUIRED) -> Any:
        if self.has_var(var_name):
            value = self._scope.vars[var_name]
            return self._scope.render_var(value) if isinstance(value, str) else value
        return self._scope.missing_var(var_name) if default is REQUIRED else default


class TargetView(TrackedDict):
    """`target`. While a DAG is imported, the members that come from its connection are not known yet."""

    def __init__(
        self, values: Mapping[str, Any], late: tuple[str, ...], on_late: Callable[[str], str], seen: set[str]
    ) -> None:
        super().__init__(values, "target", seen)
        self._late = late
        self._on_late = on_late

    def __missing__(self, key: str) -> str:
        if key not in self._late:
            raise KeyError(key)
        return self._on_late(key)

    def get(self, key: str, default: Any = None, /) -> Any:
        return self[key] if key in self or key in self._late else default


class ValueScope(Scope):
    """The Jinja context of YAML values: `var`, `env_var`, `target` and the like, but no macros."""

    var_advice = "Pass it with --vars or the DAG's `vars`, or give var() a default."
    allows_secrets = False

    def __init__(self, environment: RenderEnvironment, vars: Mapping[str, Any]) -> None:
        super().__init__(environment.templates)
        self.environment = environment
        self.invocation = environment.invocation
        self.vars = vars

    def members(self) -> Members:
        members = super().members() | {
            "var": lambda: Var(self),
            "env_var": lambda: self.env_var,
            "flags": lambda: self.environment.flags,
            "invocation_args_dict": lambda: self.environment.arguments,
            "invocation_id": self.read_invocation_id,
            "run_started_at": self._started_at,
            "modules": lambda: modules(self.read_clock),
            # Tasks run side by side, as threads do, and packages keep their state apart by this.
            "thread_id": lambda: self.invocation.origin.get("task_id") or threading.current_thread().name,
            "dbt_metadata_envs": self._metadata_envs,
        }
        if target := self.environment.target:
            members["target"] = lambda: self._target(target)
        return members

    def render_var(self, text: str) -> str:
        """Render a var's text, unless it is meant for a model. dbt leaves any as it is in YAML."""
        if (
            has_jinja(text)
            and not isinstance(text, Verbatim)
            and not names_in(text) <= set(self.known_names())
        ):
            return text
        return self.render(text)

    def missing_var(self, name: str) -> Any:
        raise CompileError(
            f"The var '{name}' is not set.{did_you_mean(str(name), self.vars)} {self.var_advice}"
        )

    def late_field(self, name: str) -> str:
        raise CompileError(
            f"target.{name} is needed to compile the project, before any connection is read. "
            f"Use a var instead, or pass it as Target({name}=...)."
        )

    def read_invocation_id(self) -> str:
        self.environment.seen.add("invocation")
        return self.invocation.id

    def read_clock(self) -> None:
        self.environment.seen.add("date")

    def env_var(self, var: str, default: Any = None) -> Any:
        if var.startswith(SECRET_PREFIX) and not self.allows_secrets:
            raise CompileError(f"The secret {var} may be read only in profiles.yml and packages.yml.")
        self.environment.seen.add(f"env:{var}")
        value = os.environ.get(var, default)
        if value is None:
            raise CompileError(
                f"The environment variable {var} is not set. "
                "Set it, or give env_var() a default other than none."
            )
        return value

    def _started_at(self) -> Any:
        self.read_clock()
        import pytz  # dbt's has this zone; few templates ask, so a task does not import it ahead

        return self.invocation.started_at.astimezone(pytz.utc)

    def _metadata_envs(self) -> dict[str, str]:
        self.environment.seen.add("metadata")
        return metadata_envs()

    def _target(self, target: TargetProfile) -> TargetView:
        connected = {
            name: value
            for name, value in self.invocation.connection_fields.items()
            if name in target.late_fields
        }
        return TargetView(
            target.members | connected, target.late_fields, self.late_field, self.environment.seen
        )


def render_settings(
    value: Any, vars: Mapping[str, Any], *, secrets: bool, path: str | None = None, line: int = 1
) -> Any:
    """Render the Jinja in a value of a file that is read before the project, such as profiles.yml."""
    scope = ValueScope(RenderEnvironment(Templates(parsing=False), Invocation(which="parse")), vars)
    scope.allows_secrets = secrets
    entry = Entry({"value": value}, "").rendered(
        lambda text, *_: scope.evaluate(text, path, line), lambda _: False
    )
    return entry.data["value"]
