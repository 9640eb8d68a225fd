"""dbt's rules for a model's contract and constraints, and the edges that its foreign keys add."""

from __future__ import annotations

import re
from collections.abc import Sequence

from msgspec.structs import replace

from airflow_dbtlite.compiler.builder import Builder, Draft
from airflow_dbtlite.compiler.patches import Patch
from airflow_dbtlite.errors import CompileError, did_you_mean
from airflow_dbtlite.manifest.nodes import Node, Ref
from airflow_dbtlite.project.yaml.entries import Entry
from airflow_dbtlite.templating.context.parsing import ParseContext

_TYPES = ("not_null", "unique", "primary_key", "foreign_key", "check", "custom")
_CALL = re.compile(r"\s*(?:ref|source)\s*\([^()]*\)\s*")
_SCHEMA_CHANGES = ("append_new_columns", "fail")


def with_contract(builder: Builder, draft: Draft, patch: Patch | None) -> Draft:
    node = draft.node
    if node.resource_type != "model" or not node.config["enabled"]:
        return draft
    on_columns = [c for column in patch.columns for c in column.children("constraints")] if patch else []
    on_model = patch.last_with("constraints").children("constraints") if patch else []
    constraints = [*on_columns, *on_model]
    for constraint in constraints:
        _check_shape(constraint)
    _check_primary_keys(on_columns, on_model)
    if node.config["contract"]["enforced"]:
        _check_enforced(builder, node, constraints)
    for constraint in constraints:
        if constraint.get("type") == "foreign_key" and constraint.get("to"):
            draft = _with_parent(builder, draft, constraint)
    return draft


def _check_shape(constraint: Entry) -> None:
    if (kind := constraint.text("type")) not in _TYPES:
        hint = did_you_mean(kind, _TYPES, f"Use one of {', '.join(_TYPES)}.")
        raise constraint.error(f"'{kind}' is not a `type` of constraint.{hint}", "type")
    for key in ("name", "expression", "to"):
        constraint.text(key)
    for key in ("columns", "to_columns"):
        if not all(isinstance(name, str) for name in constraint.items(key)):
            raise constraint.error(f"Each of `{key}` must be a column's name. Put it in quotes.", key)


def _check_primary_keys(on_columns: Sequence[Entry], on_model: Sequence[Entry]) -> None:
    keys = [c for c in on_columns if c.get("type") == "primary_key"]
    if keys and (others := [*keys[1:], *(c for c in on_model if c.get("type") == "primary_key")]):
        raise others[0].error(
            "A model has one primary key. For several columns, give the model one "
            "`primary_key` constraint with `columns`, and the columns none."
        )


def _check_enforced(builder: Builder, node: Node, constraints: Sequence[Entry]) -> None:
    if node.materialized == "incremental" and node.config["on_schema_change"] not in _SCHEMA_CHANGES:
        raise CompileError(
            f"An incremental model with an enforced contract needs `on_schema_change` to be "
            f"{' or '.join(_SCHEMA_CHANGES)}, not {node.config['on_schema_change']}.",
            builder.settings.file_of(node),
            node.line,
        )
    ignored = [c for c in constraints if c.get("warn_unsupported", True)]
    if ignored and node.materialized in ("view", "materialized_view", "ephemeral"):
        builder.warn(
            ignored[0].error(
                f"The constraints of '{node.name}' are left out, because a {node.materialized} model "
                "cannot have any. `warn_unsupported: false` silences this."
            ),
            "UnsupportedConstraintMaterialization",
        )


def _with_parent(builder: Builder, draft: Draft, constraint: Entry) -> Draft:
    node, to = draft.node, constraint.text("to")
    if not _CALL.fullmatch(to):
        raise constraint.error(f"`to` must be a call such as ref('customers'), not {to!r}.", "to")
    context = ParseContext(builder.engine, node, node.package_name)
    context.render(f"{{{{ builtins.{to.strip()} }}}}", constraint.path, constraint.line_at("to"))
    refs = [ref for ref in context.refs if not _is_itself(node, ref)]
    return replace(
        draft,
        refs=draft.refs | {ref: None for ref in refs if ref not in draft.refs},
        sources=draft.sources | {source: None for source in context.sources if source not in draft.sources},
    )


def _is_itself(node: Node, ref: Ref) -> bool:
    version = node.latest_version if ref.version is None else ref.version
    same_name = ref.name == node.name and ref.package in (None, node.package_name)
    return same_name and str(version) == str(node.version)
