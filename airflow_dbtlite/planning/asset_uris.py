"""The URI of a table's asset."""

from __future__ import annotations

from typing import TYPE_CHECKING
from urllib.parse import quote

from airflow_dbtlite.warehouses.plugin import AssetNamespace
from airflow_dbtlite.warehouses.registry import plugin_for

if TYPE_CHECKING:
    from airflow_dbtlite.warehouses.relation import Relation

# Airflow leaves schemes that start with `x-` to their users, and checks them against no provider.
OWN_SCHEME = "x-dbtlite"


def table_uri(namespace: AssetNamespace, relation: Relation) -> str:
    """Return the provider's form if every part of it is known, else one that names the connection."""
    server, names = plugin_for(namespace.type).asset_name(namespace, relation)
    start = server if server and all(names) else f"{OWN_SCHEME}://{_escaped(namespace.conn_id)}"
    return "/".join((start, *(_escaped(name) for name in names if name)))


def job_uri(dag_id: str) -> str:
    return f"{OWN_SCHEME}-job://{_escaped(dag_id)}"


def _escaped(name: str) -> str:
    """Percent-encode a name: Airflow 2 refuses a URI that is not ASCII, and a slash would add a part."""
    return quote(name, safe="$")
