"""Which node a `ref()` or `source()` call means. Compiling and running ask the same question."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from airflow_dbtlite.errors import CompileError
from airflow_dbtlite.manifest.nodes import REFERABLE, Node, Ref, Settings


def find_ref(named: Iterable[Node], ref: Ref, from_package: str, settings: Settings) -> Node | None:
    """Choose among the nodes that have the ref's name."""
    found = [
        node
        for node in named
        if node.resource_type in REFERABLE
        and (ref.package == node.package_name or (ref.package is None and not node.is_foreign))
        and str(node.version) == str(node.latest_version if ref.version is None else ref.version)
    ]
    if len(found) == 1:
        return found[0]
    packages = dict.fromkeys(node.package_name for node in found)
    found = [last_read([node for node in found if node.package_name == package]) for package in packages]
    order = (settings.name, from_package)
    own_first = settings.flags.get("require_ref_searches_node_package_before_root")
    return _nearest(found, order[::-1] if own_first else order, str(ref))


def last_read(namesakes: Sequence[Node]) -> Node:
    """Choose among one package's nodes of one name as dbt does, which keeps the last that it reads."""
    return max(namesakes, key=lambda node: ("model", "snapshot", "seed").index(node.resource_type))


def find_source(
    named: Iterable[Node], source_name: str, from_package: str, settings: Settings
) -> Node | None:
    """Choose among the nodes that have the table's name."""
    found = [node for node in named if node.source_name == source_name]
    return _nearest(found, (settings.name, from_package), None) or next(iter(found), None)


def find_function(
    named: Iterable[Node], names: tuple[str, ...], from_package: str, settings: Settings
) -> Node | None:
    """Choose among the nodes that have the function's name. `names` may start with a package."""
    found = [n for n in named if n.resource_type == "function" and names[:-1] in ((), (n.package_name,))]
    return _nearest(found, (settings.name, from_package), None)


def _nearest(found: Sequence[Node], packages: Sequence[str], call: str | None) -> Node | None:
    for package in packages:
        for node in found:
            if node.package_name == package:
                return node
    if call and len(found) > 1:
        owners = " and ".join(f"'{node.package_name}'" for node in found)
        raise CompileError(
            f"{call} is ambiguous: the packages {owners} both have it. "
            f"Name one, as in ref('{found[0].package_name}', '{found[0].name}')."
        )
    return next(iter(found), None)
