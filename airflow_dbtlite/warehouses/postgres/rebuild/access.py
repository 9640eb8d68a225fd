"""Who may read a rebuilt relation. A view reads with its owner's rights, which end with the old relation."""

from __future__ import annotations

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from airflow_dbtlite.warehouses.postgres.dialect import quote_text
from airflow_dbtlite.warehouses.postgres.rebuild.dependents import Query, View

log = logging.getLogger(__name__)

Grant = tuple[str, str]  # a role, and a column in brackets or nothing; both as SQL

# What takes grants: the relation itself, and each column.
_OBJECTS = """
select oid, '' as columns, relacl as acl from pg_class where oid = to_regclass({name})
union all select attrelid, format('(%I)', attname), attacl from pg_attribute
where attrelid = to_regclass({name}) and attnum > 0 and not attisdropped
"""
_GRANTS = f"""
select coalesce(nullif(grantee, 0)::regrole::text, 'public'), columns
from ({_OBJECTS}) objects join pg_class using (oid), aclexplode(acl), unnest(array[{{owners}}]) reader
where privilege_type = 'SELECT' and not pg_has_role(reader, relowner, 'usage')
  and case grantee when 0 then true else pg_has_role(reader, grantee, 'usage') end
"""


class Access:
    """The grants through which the owners of these views may read the relation, as it is now."""

    def __init__(self, query: Query, sql_name: str, views: Sequence[View], *, configured: bool) -> None:
        self._query = query
        self._name = sql_name
        self._owners = ", ".join({f"{quote_text(view.owner)}::regrole" for view in views})
        self._configured = configured
        self._owed = self._held() if views else set()

    def pass_on(self) -> None:
        """Give each grant to the relation that now has the name. Only once, so that a hook can revoke it."""
        if self._owed and not self._configured:
            self._owed -= self._grant(self._owed)

    @contextmanager
    def lent(self) -> Iterator[None]:
        """Let materialized views be refreshed, also where the `grants` config shuts their owners out."""
        self.pass_on()
        lent: set[Grant] = set()
        if self._owed and self._configured:
            # Revoking would take a role's own grants with it.
            readers = {role for role, _ in self._held()}
            lent = self._grant({grant for grant in self._owed if grant[0] not in readers})
        yield
        if lent:
            self._query(f"revoke select on {self._name} from {', '.join({role for role, _ in lent})}")

    def _grant(self, grants: set[Grant]) -> set[Grant]:
        """Give and return those whose column is there."""
        present = {columns for _, columns, _ in self._query(_OBJECTS.format(name=quote_text(self._name)))}
        if given := {grant for grant in grants if grant[1] in present}:
            self._query(
                ";\n".join(f"grant select {columns} on {self._name} to {role}" for role, columns in given)
            )
        return given

    def _held(self) -> set[Grant]:
        return set(self._query(_GRANTS.format(owners=self._owners, name=quote_text(self._name))))


def keep_shut_out(query: Query, sql_name: str, roles: Sequence[str], *, configured: bool) -> None:
    """Take back what default privileges gave to roles that could not read the old relation."""
    if roles:
        query(f"revoke select on {sql_name} from {', '.join(roles)} cascade")
    if roles and not configured:
        log.warning(
            "%s could not read %s, so default privileges do not apply to the rebuilt one. "
            "To open it, grant that once, or add it to the `grants` config.",
            ", ".join(roles),
            sql_name,
        )
