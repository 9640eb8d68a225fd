"""The relations that one node reads and writes, and their versions."""

from __future__ import annotations

from msgspec.structs import replace

from airflow_dbtlite.execution.nodes.materializing import writes
from airflow_dbtlite.execution.reuse.builds import inputs_of
from airflow_dbtlite.execution.reuse.code import has_extras
from airflow_dbtlite.execution.reuse.versions import Version, Versions
from airflow_dbtlite.manifest.cache import digest
from airflow_dbtlite.manifest.nodes import Node
from airflow_dbtlite.templating.context.running import RunContext
from airflow_dbtlite.warehouses.versions import Name, VersionSupport


class NodeRelations:
    """`names` has those of the `parents` that have rows. A test that stores nothing has no `own_name`."""

    def __init__(self, context: RunContext, node: Node, support: VersionSupport, versions: Versions) -> None:
        self._node, self._support = node, support
        relations, name_of = context.relations, versions.name_of
        self.own_name = name_of(relations.to_write(node)) if writes(context, node) else ()
        self._pointer: Name = (
            name_of(relations.to_write(replace(node, alias=node.pointer))) if node.pointer else ()
        )
        self.parents = inputs_of(node, context.run.manifest)
        self.names = {
            key: name_of(relations.whole(p)) for key, p in sorted(self.parents.items()) if p.has_rows
        }

    def inputs(self, versions: Versions) -> dict[str, Version]:
        return {key: versions.as_input(self._support, name) for key, name in self.names.items()}

    def own(self, versions: Versions) -> tuple[Version | None, list[str]]:
        """Return the version of the node's own relation, and a digest of each of its traits."""
        if (relation := versions.describe(self._support, self.own_name)) is None:
            return None, []
        own = versions.own(self._support, relation)
        if relation.expires:
            own = replace(own, doubt="its relation expires, unless a build renews it")
        pointer = versions.describe(self._support, self._pointer) if self._pointer else None
        if self._pointer:
            own = replace(own, shape=digest(own.shape, pointer and pointer.view_sql)[:16])
        described = filter(None, (relation, pointer)) if has_extras(self._node) else ()
        lines = ((line, each.name) for each in described for line in self._support.traits(each))
        return own, sorted(line[0] + digest(line, name)[:10] for line, name in lines)
