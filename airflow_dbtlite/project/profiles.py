"""Finding one target in profiles.yml. No message here shows a value from the file's credentials."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from airflow_dbtlite.errors import CompileError, did_you_mean
from airflow_dbtlite.masking import hide_password
from airflow_dbtlite.project.files import line_of, read_yaml

FILE_NAME = "profiles.yml"
_PASSWORD_KEYS = ("password", "pass", "private_key_passphrase", "token", "oauth_client_secret")
Render = Callable[[Any], Any]


@dataclass(frozen=True, kw_only=True)
class Profile:
    """The chosen target of a profile, rendered."""

    name: str
    target_name: str
    type: str
    threads: int
    vars: Mapping[str, Any]
    output: Mapping[str, Any] = field(repr=False)
    path: str
    line: int | None


def profile_files(profiles_dir: Path | None, project_dir: Path) -> list[Path]:
    """Return the places to look, in order. The project comes last, so that dbt's choice always wins."""
    folders = [profiles_dir] if profiles_dir else [Path.cwd(), Path.home() / ".dbt", project_dir]
    return [folder / FILE_NAME for folder in dict.fromkeys(folders)]


class ProfilesFile:
    """A profiles.yml, from which one target at a time is rendered."""

    def __init__(self, path: Path) -> None:
        self._path = str(path)
        try:
            content = read_yaml(path, self._path)
        except CompileError as error:
            if error.line is None:
                raise
            # The parser's own words can quote a password.
            message = "This is not valid YAML. Check the indentation, and quote passwords and Jinja."
            raise CompileError(message, self._path, error.line) from None
        self._profiles = self._mapping(content or {}, "The file", 1)

    def __contains__(self, name: object) -> bool:
        return name in self._profiles

    def load(self, name: str, target: str | None, render: Render, only: Collection[str] = ()) -> Profile:
        """Render one target, or `only` some of its keys: the rest may need variables that are unset."""
        profile = self._child(self._profiles, name, "profile")
        if target is None:
            target = str(self._rendered(profile, "target", render)) if "target" in profile else "default"
        line = line_of(self._profiles, name)
        outputs = self._mapping(profile.get("outputs"), f"`outputs` of the profile '{name}'", line)
        written = self._child(outputs, target, "target")
        output = {key: self._rendered(written, key, render) for key in written if not only or key in only}

        for key in _PASSWORD_KEYS:
            hide_password(output.get(key), (value for name, value in output.items() if name != key))

        line = line_of(outputs, target)
        if not isinstance(output.get("type"), str):
            raise CompileError(f"The target '{target}' needs a `type`, such as postgres.", self._path, line)
        threads = str(output.get("threads", 1))
        if not threads.isdecimal() or int(threads) < 1:
            message = "`threads` must be a whole number, 1 or more."
            raise CompileError(message, self._path, line_of(written, "threads"))
        return Profile(
            name=name,
            target_name=target,
            type=output["type"],
            threads=int(threads),
            vars=self._mapping(output.pop("vars", None) or {}, "`vars`", line_of(written, "vars") or line),
            output=output,
            path=self._path,
            line=line,
        )

    def _mapping(self, value: object, what: str, line: int | None) -> Mapping[str, Any]:
        if not isinstance(value, Mapping):
            raise CompileError(f"{what} must be a mapping of names to settings.", self._path, line)
        return value

    def _child(self, parent: Mapping[str, Any], name: str, kind: str) -> Mapping[str, Any]:
        if name not in parent:
            known = [str(key) for key, value in parent.items() if isinstance(value, Mapping)]
            otherwise = f"Choose one with --{kind}: {', '.join(known)}." if known else "Add it."
            message = f"There is no {kind} named '{name}'.{did_you_mean(name, known, otherwise)}"
            raise CompileError(message, self._path, line_of(parent))
        return self._mapping(parent[name], f"The {kind} '{name}'", line_of(parent, name))

    def _rendered(self, parent: Mapping[str, Any], key: str, render: Render) -> Any:
        try:
            return render(parent[key])
        except CompileError as error:
            # Text that calls no function is likely a password that only looks like Jinja.
            reason = (
                error.message
                if "var(" in str(parent[key])
                else "It is not valid Jinja. Put literal braces between {% raw %} and {% endraw %}."
            )
            raise CompileError(f"Cannot render `{key}`. {reason}", self._path, line_of(parent, key)) from None
