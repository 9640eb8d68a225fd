"""Compiling a whole project, step by step: packages, macros, properties, nodes, edges."""

from __future__ import annotations

import uuid
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from airflow_dbtlite.collector import collector_paused
from airflow_dbtlite.compiler.builder import Builder, Draft
from airflow_dbtlite.compiler.foreign import foreign_models
from airflow_dbtlite.compiler.linking import Linked, link
from airflow_dbtlite.compiler.macros import describe_macros, read_macros
from airflow_dbtlite.compiler.patches import Patches
from airflow_dbtlite.compiler.properties import Properties
from airflow_dbtlite.compiler.resources.code_nodes import code_nodes, hook_nodes
from airflow_dbtlite.compiler.resources.data_tests import generic_tests
from airflow_dbtlite.compiler.resources.docs import read_docs
from airflow_dbtlite.compiler.resources.exposures import exposures, groups
from airflow_dbtlite.compiler.resources.primary_keys import with_primary_keys
from airflow_dbtlite.compiler.resources.semantic import semantic_layer
from airflow_dbtlite.compiler.resources.sources import sources
from airflow_dbtlite.compiler.resources.unit_tests import unit_tests
from airflow_dbtlite.compiler.session import ParseSession
from airflow_dbtlite.compiler.settings import read_settings
from airflow_dbtlite.compiler.siblings import Siblings
from airflow_dbtlite.compiler.validation.lint import deprecations, lint
from airflow_dbtlite.errors import CompileError
from airflow_dbtlite.manifest.store import Contents, Header
from airflow_dbtlite.manifest.target import TargetProfile
from airflow_dbtlite.project.deps.presence import check_installed
from airflow_dbtlite.project.tracked_files import TrackedFiles
from airflow_dbtlite.templating.invocation import Invocation
from airflow_dbtlite.templating.lookup import MacroIndex


@collector_paused()
def compile_project(
    project_dir: Path,
    target: TargetProfile,
    vars: Mapping[str, Any],
    invocation: Invocation,
    siblings: Siblings | None,
) -> Contents:
    """Compile a project and its packages into the contents of a manifest.

    Without `siblings`, the result is an outline: models, seeds and snapshots, named but not linked.
    """
    tracked = TrackedFiles(project_dir)
    session = ParseSession(tracked, target, vars, invocation)
    packages = session.packages
    about_packages = check_installed(packages)
    notes: list[CompileError] = []
    settings = read_settings(packages, session.warehouse, session.render, notes.append)
    macros = read_macros(packages, target.type, notes.append)
    index = MacroIndex(macros, lambda package, name: macros[package][name], settings, target.type)
    docs = read_docs(packages, notes.append)
    builder = session.builder(settings, index)
    for note in notes:
        builder.note(note)
    properties = Properties(packages, builder, session.in_yaml, docs)
    if siblings:
        drafts = _drafts(builder, properties)
        drafts += foreign_models(drafts, settings, siblings)
        linked = link(drafts, builder)
    else:
        named = (draft.node for draft in code_nodes(builder, Patches(properties)))
        linked = Linked(list({n.unique_id: n for n in named if n.config.get("enabled", True)}.values()))
    lint(builder, linked.nodes, [*linked.disabled, *linked.orphans])

    described = describe_macros(
        macros,
        index,
        properties,
        partial(builder.warn, name="MacroNotFoundForPatch"),
        lists_arguments=bool(settings.flags.get("validate_macro_args")),
    )
    header = Header(
        settings=replace(
            settings,
            warnings=dict.fromkeys(about_packages, "") | builder.warnings,
            deprecations=deprecations(settings, linked.nodes),
        ),
        macro_names={package: list(names) for package, names in macros.items()},
        reads=tracked.reads,
        files_digest=tracked.digest,
        inputs=session.inputs(),
        setting_inputs=sorted(session.in_yaml.seen),
        compile_id=uuid.uuid4().hex,
        siblings=siblings.used if siblings else {},
    )
    return Contents(
        header,
        with_primary_keys(linked.nodes),
        linked.disabled,
        linked.orphans,
        described,
        docs,
        session.environment.templates.code,
        tracked.digests,
    )


def _drafts(builder: Builder, properties: Properties) -> list[Draft]:
    patches = Patches(properties)
    drafts = [*code_nodes(builder, patches), *hook_nodes(builder)]
    tables, tested_tables = sources(builder, properties)
    drafts += tables
    for tested in (*patches.tested(), *tested_tables):
        drafts += generic_tests(builder, properties, tested)
    drafts += list(unit_tests(builder, properties, drafts))
    drafts += semantic_layer(builder, properties)
    return drafts + exposures(builder, properties) + groups(properties)
