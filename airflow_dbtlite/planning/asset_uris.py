"""The URI of a table's asset."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING
from urllib.parse import quote

from msgspec import Struct

if TYPE_CHECKING:
    from airflow_dbtlite.provider.target import Target
    from airflow_dbtlite.warehouses.relation import Relation

# Airflow leaves schemes that start with `x-` to their users, and checks them against no provider.
OWN_SCHEME = "x-dbtlite"


class AssetNamespace(Struct, frozen=True):
    """What a Target says of where its tables are."""

    type: str
    conn_id: str
    database: str | None = None
    host: str | None = None
    port: int | None = None
    account: str | None = None

    @classmethod
    def of(cls, target: Target, default_conn_id: str) -> AssetNamespace:
        conn_id = target.conn_id or default_conn_id
        return cls(target.type, conn_id, target.database, target.host, target.port, target.account)

    def uri(self, relation: Relation) -> str:
        """Return the provider's form if every part of it is known, else one that names the connection."""
        server, names = FORMS[self.type](self, relation)
        start = server if server and all(names) else f"{OWN_SCHEME}://{_escaped(self.conn_id)}"
        return "/".join((start, *(_escaped(name) for name in names if name)))


def job_uri(dag_id: str) -> str:
    return f"{OWN_SCHEME}-job://{_escaped(dag_id)}"


def _escaped(name: str) -> str:
    """Airflow 2 refuses a URI that is not ASCII, and a slash would add a part."""
    return quote(name, safe="$")


Form = tuple[str | None, list[str | None]]  # the start of the provider's URI, and the stored names


def _postgres(namespace: AssetNamespace, relation: Relation) -> Form:
    names = [
        name if not name or relation.quote_policy.get_part(part) else name.lower()
        for part, name in relation.path.to_dict().items()
    ]
    if not namespace.host:
        return None, names
    host = namespace.host.lower().strip("[]")
    host = f"[{host}]" if ":" in host else _escaped(host)
    return f"postgres://{host}:{namespace.port or 5432}", names


def _snowflake(namespace: AssetNamespace, relation: Relation) -> Form:
    from airflow_dbtlite.warehouses.snowflake.relation import stored_path

    server = namespace.account and f"snowflake://{_escaped(namespace.account)}"
    return server, list(stored_path(relation).to_dict().values())


def _duckdb(namespace: AssetNamespace, relation: Relation) -> Form:
    # The connection's file is the database, whether or not a Target spells its name out.
    attached = None if relation.database == namespace.database else relation.database
    return None, [name and name.lower() for name in (attached, relation.schema, relation.identifier)]


FORMS: dict[str, Callable[[AssetNamespace, Relation], Form]] = {
    "duckdb": _duckdb,
    "postgres": _postgres,
    "snowflake": _snowflake,
}
