"""Fetching over HTTP. dbt does so with requests, so the same certificates, proxies and .netrc apply."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import TypeVar

import requests

from airflow_dbtlite.errors import CompileError
from airflow_dbtlite.version import __version__

T = TypeVar("T")

TIMEOUT_SECONDS = 30
PAUSES = (0.5, 2.0, 5.0)


class DamagedError(CompileError):
    """A download failed or was incomplete, and another attempt may succeed."""


def download(url: str, shown: str, read: Callable[[bytes], T]) -> T:
    """Return what `read` makes of the reply. Messages hold `shown`, never the URL, which may hold a token."""
    for pause in PAUSES:
        try:
            return read(_get(url, shown))
        except DamagedError:
            time.sleep(pause)
    return read(_get(url, shown))


def _get(url: str, shown: str) -> bytes:
    failure = f"Cannot download {shown}"
    try:
        response = requests.get(
            url, headers={"User-Agent": f"dbtlite/{__version__}"}, timeout=TIMEOUT_SECONDS
        )
    except ValueError:
        raise CompileError(f"{failure}: it is not a valid http or https URL.") from None
    except OSError as error:
        raise DamagedError(f"{failure}: {_first_cause(error)}. Check the address and any proxy.") from None
    status = response.status_code
    if status >= 500 or status in (408, 429):
        raise DamagedError(f"{failure}: the server answered {status}. Try again later.")
    if not response.ok:
        raise CompileError(f"{failure}: the server answered {status}. Check the address and its credentials.")
    return response.content


def _first_cause(error: BaseException) -> str:
    """Return the innermost error's text, because the errors that wrap it quote the URL."""
    while cause := error.__cause__ or error.__context__:
        error = cause
    return str(error).rstrip(".")
