"""Unit tests: one node for each version of the tested model, with its fixtures read in."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterator, Sequence
from typing import Any

from msgspec.structs import replace

from airflow_dbtlite.compiler import checksums
from airflow_dbtlite.compiler.builder import Builder, Draft
from airflow_dbtlite.compiler.properties import Item, Properties
from airflow_dbtlite.compiler.resources.exposures import declared_node
from airflow_dbtlite.errors import did_you_mean
from airflow_dbtlite.manifest.nodes import Node, Problem, Ref, Version
from airflow_dbtlite.project.packages import Package
from airflow_dbtlite.project.yaml.entries import Entry, plain

OVERRIDES = ("macros", "vars", "env_vars")
_KEYS = ("name", "model", "description", "config", "given", "expect", "overrides", "versions")
_FIXTURE_KEYS = ("rows", "format", "fixture")


def unit_tests(builder: Builder, properties: Properties, drafts: Sequence[Draft]) -> Iterator[Draft]:
    items = properties.section("unit_tests")
    models = [draft.node for draft in drafts if draft.node.resource_type == "model"] if items else []
    for item in items:
        entry, name = item.entry, item.entry.text("model")
        tested = [model for model in models if model.name == name and model.package_name == item.package.name]
        if not tested:
            advice = did_you_mean(name, (model.name for model in models))
            raise entry.error(
                f"This unit test's `model`, '{name}', is not a model of its package.{advice}", "model"
            )
        node = _node(builder, properties, item, name)
        for version in _versions(builder, entry, tested):
            suffix = "" if version is None else f"_v{version}"
            model = Ref(name, item.package.name, version)
            own = replace(
                node, unique_id=node.unique_id + suffix, details=node.details | {"version": version}
            )
            yield Draft(own, {model: entry.line_at("model")}, declared_on=model)


def _node(builder: Builder, properties: Properties, item: Item, model: str) -> Node:
    entry = item.entry
    # Without its `rows` a fixture is empty, so a misspelling could make the test pass.
    entry.allow_only(_KEYS, "A unit test")
    entry.child("expect").allow_only(_FIXTURE_KEYS, "`expect`")
    entry.child("overrides").allow_only(OVERRIDES, "`overrides`")
    if "expect" not in entry:
        raise entry.error("A unit test needs `expect`, with the rows that the model should give.")
    for given in entry.children("given"):
        given.allow_only(("input", *_FIXTURE_KEYS), "`given`")
        if not given.text("input"):
            raise given.error("Each `given` needs an `input`, such as ref('orders').")
    overrides = {key: dict(entry.child("overrides").child(key).data) for key in OVERRIDES}
    faults: list[str] = []  # as in dbt, these fail only this test
    details = {
        "model": model,
        "given": [
            {"input": g.text("input"), **_fixture(item.package, g, faults)} for g in entry.children("given")
        ],
        "expect": _fixture(item.package, entry.child("expect"), faults),
        "overrides": overrides if entry.get("overrides") else None,
        "versions": plain(entry.get("versions")),
    }
    node = declared_node("unit_test", item, properties)
    node = replace(
        node,
        unique_id=f"unit_test.{node.package_name}.{model}.{node.name}",
        fqn=(*node.fqn[:-1], model, node.name),
        schema=builder.engine.target.schema,
        checksum=checksums.of_unit_test(details),
        details=plain(details),
        problems=tuple(Problem(fault, node.line) for fault in faults),
    )
    return builder.configured(node, [entry.child("config")], {})


def _versions(builder: Builder, entry: Entry, tested: Sequence[Node]) -> list[Version | None]:
    rule = entry.child("versions")
    if rule.get("include") and rule.get("exclude"):
        builder.note(entry.error("dbt takes `include` or `exclude` here, not both.", "versions"))
    versions = [
        version
        for version in dict.fromkeys(model.version for model in tested)
        if str(version) not in rule.texts("exclude")
        and (not rule.get("include") or str(version) in rule.texts("include"))
    ]
    if not versions:
        raise entry.error("`versions` leaves no version of the model to test.", "versions")
    return versions


def _fixture(package: Package, entry: Entry, faults: list[str]) -> dict[str, Any]:
    kind, name = entry.text("format", "dict").lower(), entry.text("fixture") or None
    rows: Any
    if kind == "dict" and not name and entry.get("rows") is None and (seed := _seed(package, entry)):
        rows = _csv_rows(seed, 1, faults)
    elif kind == "dict" and not name:
        rows = [dict(row.data) for row in entry.children("rows")]
    elif kind in ("csv", "sql"):
        source = _fixture_file(package, entry, name, kind) if name else entry
        rows = source.text("rows") if kind == "sql" else _csv_rows(source, 1 if name else None, faults)
    else:
        raise entry.error("A fixture's `format` is dict, csv or sql; one in a file is csv or sql.", "format")
    return {"rows": rows, "format": kind, "fixture": name}


def _seed(package: Package, entry: Entry) -> Entry | None:
    """Return the seed that an input names. Its rows are the fixture, where the test gives none."""
    names = re.findall(r"""['"]([^'"]+)['"]""", entry.text("input")) if "ref" in entry.text("input") else []
    files = (file for file in package.files("seeds", (".csv",)) if [file.stem] == names[-1:])
    return next((Entry({"rows": file.text}, file.shown_as) for file in files), None)


def _fixture_file(package: Package, entry: Entry, name: str, kind: str) -> Entry:
    files = {
        file.stem: file for file in package.files("tests", (f".{kind}",)) if file.folders[:1] == ("fixtures",)
    }
    if name not in files:
        raise entry.error(f"There is no tests/fixtures/{name}.{kind}.{did_you_mean(name, files)}", "fixture")
    return Entry({"rows": files[name].text}, files[name].shown_as)


def _csv_rows(source: Entry, first_line: int | None, faults: list[str]) -> list[dict[str, str | None]]:
    reader = csv.DictReader(io.StringIO(source.text("rows").strip("\n")))
    rows = []
    for row in reader:
        if None in row:
            line = (first_line or source.line_at("rows") + 1) + reader.line_num - 1
            faults.append(f"{source.path}:{line} has more cells than its header. Quote its commas.")
            del row[None]
        rows.append({name: value or None for name, value in row.items()})
    return rows
