"""A DuckDB output of profiles.yml."""

from __future__ import annotations

import logging
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Self

import msgspec

from airflow_dbtlite.errors import CompileError, WarehouseError
from airflow_dbtlite.warehouses.duckdb.dialect import quote_name, quote_text

log = logging.getLogger(__name__)

_MEMORY = ":memory:"
_REMOTE = re.compile(r"\w{2,}:")  # md:, s3:// and the like
_UNSUPPORTED = (
    "plugins",
    "filesystems",
    "remote",
    "use_credential_provider",
    "disable_transactions",
    "extension_repositories",
    "is_ducklake",
    "retries",
)


class Extension(msgspec.Struct, frozen=True):
    name: str
    repo: str | None = None


class Attachment(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    path: str
    alias: str | None = None
    type: str | None = None
    secret: str | None = None
    read_only: bool = False
    options: dict[str, Any] = {}


class DuckDBProfile(msgspec.Struct, frozen=True):
    """The settings of a DuckDB target, and how to connect with them."""

    path: str = _MEMORY
    database: str | None = None
    schema: str = "main"
    external_root: str = "."
    module_paths: list[str] = []
    config_options: dict[str, Any] = {}
    settings: dict[str, Any] = {}
    extensions: list[str | Extension] = []
    attach: list[Attachment] = []
    secrets: list[dict[str, Any]] = []

    @classmethod
    def read(cls, output: Mapping[str, Any]) -> Self:
        for key in _UNSUPPORTED:
            if output.get(key):
                raise CompileError(f"The DuckDB profile key '{key}' is not supported. Remove it.")
        if output.get("path") == "":
            raise CompileError(f"The DuckDB profile's path is empty. Name a file, or write '{_MEMORY}'.")
        try:
            given = {key: value for key, value in output.items() if value is not None}
            return msgspec.convert(given, cls, strict=False)
        except msgspec.ValidationError as error:
            raise CompileError(f"The DuckDB profile is not valid: {error}") from None

    def target_members(self) -> dict[str, Any]:
        """Return the members of `target`.

        It leaves out settings, attachments, secrets and the path's query, which may hold credentials.
        """
        path = self.path.partition("?")[0] if _REMOTE.match(self.path) else self.path
        name = "memory" if path == _MEMORY else database_of(Path(_REMOTE.sub("", path, count=1)))
        return {
            "database": self.database or name,
            "schema": self.schema,
            "path": path,
            "external_root": self.external_root,
        }

    def file(self, project_dir: Path) -> Path | None:
        return _local_file(self.path, project_dir)

    def connect(self, project_dir: Path) -> Any:
        import duckdb

        if self.path == _MEMORY:
            log.warning("This DuckDB target is in memory: what it builds is lost at the end. Set its path.")
        connection = duckdb.connect(self.file(project_dir) or self.path, config=self.config_options)
        for what, sql, is_private in self._database_setup(project_dir):
            try:
                connection.execute(sql)
            except duckdb.Error as error:
                connection.close()
                reason = type(error).__name__ if is_private else error
                raise WarehouseError(f"DuckDB could not {what}: {reason}") from None
        return connection

    def session_setup(self) -> list[str]:
        return [f"set {quote_name(name)} = {_value(value)}" for name, value in self.settings.items()]

    def _database_setup(self, project_dir: Path) -> Iterator[tuple[str, str, bool]]:
        """Yield each step's purpose, its SQL, and whether an error might quote credentials from it."""
        for entry in self.extensions:
            extension = Extension(entry) if isinstance(entry, str) else entry
            name, repo = quote_text(extension.name), extension.repo
            origin = "" if repo is None else f" from {repo if repo.isidentifier() else quote_text(repo)}"
            yield f"load the extension {name}", f"install {name}{origin}; load {name}", False
        for number, secret in enumerate(self.secrets, 1):
            name = quote_name(secret.get("name") or f"dbt_secret_{number}")
            kind = "persistent secret" if secret.get("persistent") else "secret"
            options = _options({key: secret[key] for key in secret if key not in ("name", "persistent")})
            yield f"create the secret {name}", f"create or replace {kind} {name} {options}", True
        for number, item in enumerate(self.attach, 1):
            file = (
                None if item.type not in (None, "duckdb", "sqlite") else _local_file(item.path, project_dir)
            )
            alias = f"as {quote_name(item.alias)}" if item.alias else ""
            given = {"type": item.type, "secret": item.secret, "read_only": item.read_only or None}
            sql = f"attach {quote_text(str(file or item.path))} {alias} {_options(given | item.options)}"
            yield f"attach database {item.alias or number}", sql, file is None


def database_of(file: Path) -> str:
    """Return the name that DuckDB gives a file's database."""
    name = file.name.lstrip(".").partition(".")[0]
    return f"{name}_db" if name.lower() in ("main", "temp", "system") else name


def is_duckdb_error(error: BaseException) -> bool:
    return type(error).__module__.lstrip("_").startswith("duckdb")


def _local_file(path: str, project_dir: Path) -> Path | None:
    return None if path == _MEMORY or _REMOTE.match(path) else project_dir / Path(path).expanduser()


def _options(options: Mapping[str, Any]) -> str:
    given = [f"{quote_name(name)} {_value(value)}" for name, value in options.items() if value is not None]
    return f"({', '.join(given)})" if given else ""


def _value(value: Any) -> str:
    if isinstance(value, Mapping):
        return "map {" + ", ".join(f"{_value(key)}: {_value(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_value, value))}]"
    return str(value).lower() if isinstance(value, bool) else quote_text(str(value))
