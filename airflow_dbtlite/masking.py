"""Keeping secrets out of messages, logs and artifacts."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence

SECRET_PREFIX = "DBT_ENV_SECRET"
MASK = "*****"
_SHORTEST_PASSWORD = 8
_passwords: tuple[str, ...] = ()


def hide_password(password: object, beside: Iterable[object]) -> None:
    """Mask a password from now on, unless ordinary SQL may hold it, as when it equals a name in `beside`."""
    global _passwords
    text = str(password or "")
    if len(text) >= _SHORTEST_PASSWORD and text not in ("password", *map(str, beside), *_passwords):
        _passwords += (text,)


def secrets(others: Sequence[str] = ()) -> list[str]:
    """Return the secret variables' values, passwords and `others`, longest first: one may hold another."""
    values = (os.environ[name] for name in os.environ if name.startswith(SECRET_PREFIX))
    return sorted(filter(str.strip, (*values, *_passwords, *others)), key=len, reverse=True)


def mask(text: str, known: Sequence[str] | None = None) -> str:
    """Hide every secret. A caller with many texts passes `known`, so that they are looked up once."""
    for secret in secrets() if known is None else known:
        text = text.replace(secret, MASK)
    return text
