"""The project-wide settings that the manifest keeps."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from airflow_dbtlite.manifest.nodes import Settings
from airflow_dbtlite.project.files import Warn
from airflow_dbtlite.project.packages import Package, Render
from airflow_dbtlite.project.yaml.entries import Entry, plain
from airflow_dbtlite.templating.context.functions import toyaml
from airflow_dbtlite.warehouses.base import Warehouse


def read_settings(
    packages: Sequence[Package], warehouse: type[Warehouse], render: Render, note: Warn
) -> Settings:
    project = packages[0]
    config = project.config
    selectors = _selectors(project, render, note)
    return Settings(
        name=project.name,
        package_roots={package.name: package.root for package in packages},
        vars={package.name: _vars(package, packages) for package in packages},
        project_files={package.name: str(toyaml(package.config.data)) for package in packages},
        dispatch={
            rule.text("macro_namespace"): rule.texts("search_order") for rule in config.children("dispatch")
        },
        flags=plain(config.child("flags").data),
        quoting=_quoting(config.child("quoting"), warehouse),
        query_comment=_query_comment(config),
        selectors={name: plain(entry.data) for name, entry in selectors.items()},
        selector_lines={name: entry.line for name, entry in selectors.items()},
    )


def _vars(package: Package, packages: Sequence[Package]) -> str:
    """Return a package's vars, as YAML.

    The project's vars beat a package's own; in each, those under the package's name beat the others.
    """
    merged: dict[str, Any] = {}
    for owner in (package, packages[0]):
        declared = owner.config.child("vars").data
        scoped = declared.get(package.name)
        merged |= {**declared, **(scoped if isinstance(scoped, dict) else {})}
    return str(toyaml(merged))


def _quoting(entry: Entry, warehouse: type[Warehouse]) -> dict[str, bool]:
    quoting = {part: entry.get(part, default) for part, default in warehouse.quoting.items()}
    for part, value in quoting.items():
        if not isinstance(value, bool):
            raise entry.error(f"`quoting.{part}` must be true or false.", part)
    return quoting


def _query_comment(config: Entry) -> dict[str, Any]:
    """Return {} for the default comment, and an empty `comment` for none."""
    if "query-comment" not in config:
        return {}
    if isinstance(config.get("query-comment"), dict):
        return dict(plain(config.get("query-comment")))
    return {"comment": config.text("query-comment")}


def _selectors(project: Package, render: Render, note: Warn) -> dict[str, Entry]:
    file = project.yaml("selectors.yml")
    selectors: dict[str, Entry] = {}
    for entry in file.rendered(render, lambda _: False).children("selectors") if file else ():
        if entry.name in selectors:
            note(entry.error(f"The selector '{entry.name}' is defined twice. This one is used."))
        if "definition" not in entry:
            raise entry.error(f"The selector '{entry.name}' needs a `definition`.")
        selectors[entry.name] = entry
    return selectors
