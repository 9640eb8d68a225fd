"""The package hub: which releases a package has, and which of them to take."""

from __future__ import annotations

import logging
import os
from collections.abc import Sequence
from functools import cached_property
from typing import Any, TypeVar

import msgspec

from airflow_dbtlite.errors import CompileError, did_you_mean, located
from airflow_dbtlite.project.deps.download import DamagedError, download
from airflow_dbtlite.project.deps.requests import Request, without_credentials
from airflow_dbtlite.project.deps.versions import Version, allows_our_dbt, conditions, satisfies
from airflow_dbtlite.version import DBT_VERSION

log = logging.getLogger(__name__)
T = TypeVar("T")

DEFAULT_URL = "https://hub.getdbt.com/"


class Downloads(msgspec.Struct, frozen=True):
    tarball: str


class Release(msgspec.Struct, frozen=True):
    name: str
    downloads: Downloads
    packages: list[dict[str, Any]] = []
    require_dbt_version: Any = None


class Listing(msgspec.Struct, frozen=True):
    versions: dict[str, Release]
    redirectnamespace: str | None = None
    redirectname: str | None = None


class Hub:
    """A client of dbt's package hub."""

    def __init__(self, *, version_check: bool) -> None:
        self._url = (os.environ.get("DBT_PACKAGE_HUB_URL") or DEFAULT_URL).rstrip("/")
        self._version_check = version_check
        self._listings: dict[str, Listing] = {}

    def choose(self, requests: Sequence[Request]) -> tuple[str, Release]:
        """Return the newest release that suits every request for one package."""
        wanted = []
        for request in requests:
            with located(request.entry.path, request.entry.line_at("version")):
                wanted += conditions(request.entry.get("version"))
        prereleases = any(not condition.version.final for condition in wanted) or any(
            request.entry.get(key)
            for request in requests
            for key in ("install_prerelease", "install-prerelease")
        )
        name = requests[0].source
        releases = self._listing(name).versions
        known = sorted((version, text) for text in releases if (version := Version.parse(text)))
        matching = [
            text for version, text in known if satisfies(version, wanted) and (version.final or prereleases)
        ]
        for text in reversed(matching):
            if not self._version_check or allows_our_dbt(releases[text].require_dbt_version):
                return text, releases[text]
        asked = "; ".join(f"{request.place} asks for {request.entry.get('version')}" for request in requests)
        if matching:
            raise CompileError(
                f"No version of {name} in the range accepts dbt {DBT_VERSION}: {asked}. "
                "Change the range, or pass --no-version-check."
            )
        newest = ", ".join(text for _, text in known[-8:])
        raise CompileError(f"No version of {name} fits: {asked}. The newest are {newest}. Change the range.")

    @cached_property
    def _names(self) -> list[str]:
        return self._get("index", list[str])

    def _listing(self, name: str) -> Listing:
        if name not in self._listings:
            if name not in self._names:
                advice = did_you_mean(name, self._names, "Write it as owner/name.")
                raise CompileError(f"The hub has no package '{name}'.{advice}")
            listing = self._listings[name] = self._get(name, Listing)
            if listing.redirectnamespace or listing.redirectname:
                owner, _, short = name.partition("/")
                moved = f"{listing.redirectnamespace or owner}/{listing.redirectname or short}"
                log.warning("%s is now called %s. Use that name to get its later versions.", name, moved)
        return self._listings[name]

    def _get(self, name: str, shape: type[T]) -> T:
        url = f"{self._url}/api/v1/{name}.json"
        shown = without_credentials(url)

        def read(content: bytes) -> T:
            try:
                return msgspec.json.decode(content, type=shape)
            except (msgspec.DecodeError, UnicodeDecodeError) as error:
                raise DamagedError(
                    f"{shown} is not a package hub's answer ({error}). "
                    "Check DBT_PACKAGE_HUB_URL and any proxy."
                ) from None

        return download(url, shown, read)
