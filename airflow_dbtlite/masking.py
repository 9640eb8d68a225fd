"""Keeping secrets out of messages, logs and artifacts."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping, Sequence

SECRET_PREFIX = "DBT_ENV_SECRET"
MASK = "*****"
_SHORTEST_PASSWORD = 8
_passwords: tuple[str, ...] = ()
_last_password = ""
_vars: dict[str, str] = {}
_STAND_IN = re.compile("\ue000([^\ue000]+)\ue000")


def hide_password(password: object, beside: Iterable[object]) -> None:
    """Mask a password from now on, unless ordinary SQL may hold it, as when it equals a name in `beside`."""
    global _passwords, _last_password
    text = _last_password = str(password or "")
    if len(text) >= _SHORTEST_PASSWORD and text not in ("password", *map(str, beside), *_passwords):
        _passwords += (text,)


def hide_vars(vars: Mapping[str, object]) -> None:
    """Mask from now on the vars that are named as secret variables are."""
    _vars.update({name: str(value) for name, value in vars.items() if str(name).startswith(SECRET_PREFIX)})


def secrets(others: Sequence[str] = ()) -> list[str]:
    """Return the secret variables' values, passwords and `others`, longest first: one may hold another."""
    values = (os.environ[name] for name in os.environ if name.startswith(SECRET_PREFIX))
    return sorted(filter(str.strip, (*values, *_vars.values(), *_passwords, *others)), key=len, reverse=True)


def mask(text: str, known: Sequence[str] | None = None) -> str:
    """Hide every secret. A caller with many texts passes `known`, so that they are looked up once."""
    for secret in secrets() if known is None else known:
        text = text.replace(secret, MASK)
    return text


class NamedSecrets:
    """Swaps each secret in a text for its name, so that another process that knows it can put it back."""

    def __init__(self, others: Sequence[str] = ()) -> None:
        named = {name: value for name, value in os.environ.items() if name.startswith(SECRET_PREFIX)}
        named |= {f"var {name}": value for name, value in _vars.items()}
        named |= {"password": _last_password} | {f"var {n}": value for n, value in enumerate(others)}
        self._values = {name: value for name, value in named.items() if value.strip()}
        self._names = {value: name for name, value in sorted(self._values.items())}
        longest_first = sorted(self._names, key=len, reverse=True)
        self._pattern = re.compile("|".join(map(re.escape, longest_first)) or "(?!)")

    def hide(self, text: str) -> str:
        return self._pattern.sub(lambda found: f"\ue000{self._names[found[0]]}\ue000", text)

    def reveal(self, text: str) -> str:
        """Raises KeyError for a secret that this process lacks."""
        return _STAND_IN.sub(lambda found: self._values[found[1]], text)
