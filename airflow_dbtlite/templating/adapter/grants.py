"""The `grants` config: how a grantee is written in SQL, and what to grant and revoke."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence

from airflow_dbtlite.errors import CompileError
from airflow_dbtlite.warehouses.dialect import Dialect

Grants = dict[str, list[str]]

_NAME = r'(?:[^\W\d][\w$]*|"(?:[^"]|"")+")'
_ROLE = rf"(?:group\s+)?({_NAME})"
_ROLES = re.compile(rf"\s*{_ROLE}(?:\s*,\s*{_ROLE})*\s*", re.IGNORECASE)
_PRIVILEGES = re.compile(rf"(?:{_NAME}(?![\w$])|[\s,()])++")


def grantees_sql(grantees: Iterable[str], dialect: Dialect) -> list[str]:
    """Return each grantee as SQL.

    dbt pastes a grantee into SQL, so text that is valid as names stays so. Any other is quoted as one.
    """
    return [
        name
        for text in grantees
        for name in (
            re.findall(_ROLE, text, re.IGNORECASE) if _ROLES.fullmatch(text) else [dialect.quote_name(text)]
        )
    ]


def privilege_sql(privilege: str) -> str:
    if not _PRIVILEGES.fullmatch(privilege):
        raise CompileError(f"{privilege!r} in `grants` is not a privilege. Use one such as select or insert.")
    return privilege


def changes(held: Grants, wanted: Mapping[str, Sequence[str]], dialect: Dialect) -> tuple[Grants, Grants]:
    """Return what to revoke and what to grant. `held` has names as the catalog stores them."""
    have = {
        (privilege.lower(), "public" if name == "PUBLIC" else name): "public"
        if name == "PUBLIC"
        else dialect.quote_name(name)
        for privilege, names in held.items()
        for name in names
    }
    want = {
        (privilege.lower(), dialect.folded(name)): (privilege, name)
        for privilege, names in wanted.items()
        for name in grantees_sql(names, dialect)
    }
    revoked = ((key[0], name) for key, name in have.items() if key not in want)
    return by_privilege(revoked), by_privilege(pair for key, pair in want.items() if key not in have)


def by_privilege(pairs: Iterable[tuple[str, str]]) -> Grants:
    grants: Grants = {}
    for privilege, grantee in pairs:
        grants.setdefault(privilege, []).append(grantee)
    return grants
