"""Exposures, and the groups that own models."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from msgspec.structs import replace

from airflow_dbtlite.compiler.builder import Builder, Draft
from airflow_dbtlite.compiler.properties import Item, Properties, meta_of, tags_of
from airflow_dbtlite.manifest.nodes import Node, ResourceType
from airflow_dbtlite.project.yaml.entries import Entry, plain
from airflow_dbtlite.templating.context.parsing import ParseContext

EXPOSURE_TYPES = ("dashboard", "notebook", "analysis", "ml", "application")


def declared_node(kind: ResourceType, item: Item, properties: Properties) -> Node:
    """Start a node that exists only as an entry of a property file."""
    package, name = item.package.name, item.entry.name
    return Node(
        unique_id=f"{kind}.{package}.{name}",
        resource_type=kind,
        package_name=package,
        name=name,
        fqn=(package, *item.file.folders, name),
        path=item.file.path,
        original_file_path=item.file.original_path,
        line=item.entry.line,
        description=properties.description(item.package, item.entry),
    )


def with_dependencies(builder: Builder, node: Node, calls: Iterable[str], line: int) -> Draft:
    """Evaluate calls written without braces, such as `ref('orders')`."""
    context = ParseContext(builder.engine, node, node.package_name)
    for call in calls:
        context.render(f"{{{{ {call} }}}}", builder.settings.file_of(node), line)
    return Draft(node, context.refs, context.sources, context.metrics)


def exposures(builder: Builder, properties: Properties) -> list[Draft]:
    drafts = []
    for item in properties.section("exposures"):
        entry = item.entry
        if entry.text("type") not in EXPOSURE_TYPES:
            raise entry.error(f"An exposure's `type` is one of {', '.join(EXPOSURE_TYPES)}.", "type")
        details = {key: entry.text(key) or None for key in ("type", "label", "maturity", "url")}
        node = replace(
            declared_node("exposure", item, properties), details=details | {"owner": _owner(entry)}
        )
        beside = Entry({"tags": tags_of(entry), "meta": meta_of(entry)}, entry.path, entry.line)
        # As in dbt, `meta` needs no `+` at the top of this one section of dbt_project.yml.
        section = item.package.config.child("exposures")
        shared = Entry({"meta": section.get("meta", {})}, section.path, section.line)
        node = builder.configured(
            node, [shared, beside, entry.child("config")], plain(entry.child("config").data)
        )
        node = replace(node, tags=tuple(sorted(node.tags)), config=node.config | {"tags": sorted(node.tags)})
        drafts.append(
            with_dependencies(builder, node, entry.texts("depends_on"), entry.line_at("depends_on"))
        )
    return drafts


def groups(properties: Properties) -> list[Draft]:
    return [
        Draft(
            replace(
                declared_node("group", item, properties),
                config={"meta": meta_of(item.entry)},
                details={"owner": _owner(item.entry), "description": item.entry.text("description") or None},
            )
        )
        for item in properties.section("groups")
    ]


def _owner(entry: Entry) -> dict[str, Any]:
    owner = entry.child("owner")
    if not (owner.get("name") or owner.get("email")):
        raise entry.error(f"'{entry.name}' needs an `owner` with a `name` or an `email`.", "owner")
    return {"email": None, "name": None, **plain(owner.data)}
