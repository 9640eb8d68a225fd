"""Lint: warnings for settings that are likely mistakes, though the project compiles."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import partial

from airflow_dbtlite.compiler.builder import Builder
from airflow_dbtlite.compiler.config import PROJECT_SECTIONS, project_sections
from airflow_dbtlite.compiler.validation.portability import project_faults, refused_by_dbt
from airflow_dbtlite.errors import CompileError, did_you_mean
from airflow_dbtlite.manifest.nodes import Deprecation, Node, Settings
from airflow_dbtlite.project.packages import PROJECT_FILE, VARS_FILE, vars_of_file
from airflow_dbtlite.project.yaml.entries import Entry

_DEFINITION = re.compile(r"\{%[-+]?\s*(docs|test|materialization)\s")
V2_KEYS = ("info_schema", "check-paths", "checks")
PROJECT_KEYS = (
    *("osi-paths", *V2_KEYS),
    *("name", "version", "config-version", "profile", "require-dbt-version", "project-root", "dbt-cloud"),
    *(
        f"{kind}-paths"
        for kind in ("model", "macro", "seed", "test", "analysis", "snapshot", "docs", "asset")
    ),
    *("function-paths", "source-paths", "data-paths", "target-path", "log-path", "packages-install-path"),
    *("clean-targets", "quoting", "on-run-start", "on-run-end", "dispatch", "vars", "flags", "query-comment"),
    *("models", "analyses", "functions", "packages", "restrict-access", "anchors"),
    *(section for sections in PROJECT_SECTIONS.values() for section in sections),
)


def check_project_keys(config: Entry) -> None:
    """Refuse unknown keys in dbt_project.yml, as dbt does: a misspelt `models` would lose every config."""
    config.allow_only(PROJECT_KEYS, PROJECT_FILE)


def lint(builder: Builder, nodes: Sequence[Node], disabled: Sequence[Node]) -> None:
    """Warn of repeated YAML keys, unused config paths and files, and what dbt would refuse."""
    project = builder.packages[builder.settings.name]
    config = project.config
    for name in (PROJECT_FILE, "selectors.yml", "packages.yml", "dependencies.yml"):
        project.yaml(name, partial(builder.warn, name="DuplicateYAMLKeysDeprecation"))
    used: set[tuple[str, ...]] = set()
    for node in (*nodes, *disabled):
        for section in project_sections(node.resource_type, builder.settings.flags):
            used.update((section, *node.fqn[:depth]) for depth in range(1, len(node.fqn) + 1))
    for section in ("models", "seeds", "snapshots", "sources", "tests", "data_tests"):
        for warning in _unused_paths(config.child(section), (section,), used):
            builder.warn(warning, "UnusedResourceConfigPath")

    for note in (
        *_unread_files(builder),
        *_stray_definitions(builder.settings, nodes),
        *(note for node in nodes if not node.is_foreign for note in refused_by_dbt(builder, node)),
    ):
        builder.note(note)


def deprecations(settings: Settings, nodes: Sequence[Node]) -> tuple[Deprecation, ...]:
    """Return the warnings about models that have a `deprecation_date`, and about those that read them."""
    dates = {
        n.unique_id: (n, n.details["deprecation_date"]) for n in nodes if n.details.get("deprecation_date")
    }
    found = []
    for node in (node for node in nodes if dates and node.resource_type == "model"):
        for model, date in filter(None, map(dates.get, (node.unique_id, *node.parents))):
            subject = "This model" if model is node else f"This reads '{model.name}', which"
            message = f"{settings.file_of(node)}:{node.line}: {subject} is deprecated from {date[:10]}."
            names = (
                ("DeprecatedModel",)
                if model is node
                else ("DeprecatedReference", "UpcomingReferenceDeprecation")
            )
            found.append(Deprecation(datetime.fromisoformat(date), message, *names))
    return tuple(found)


def _stray_definitions(settings: Settings, nodes: Sequence[Node]) -> Iterator[CompileError]:
    for node in nodes:
        if not node.generic_test and (found := _DEFINITION.search(node.raw_code)):
            fix = "a .md file" if found[1] == "docs" else "macros/"
            line = node.line + node.raw_code.count("\n", 0, found.start())
            yield CompileError(
                f"This {found[1]} block defines nothing here. Move it to {fix}.", settings.file_of(node), line
            )


def _unread_files(builder: Builder) -> Iterator[CompileError]:
    project = builder.packages[builder.settings.name]
    config, tracked = project.config, project.tracked
    yield from project_faults(config)
    for key in V2_KEYS:
        if key in config:
            yield config.error(f"`{key}` is for dbt 2, and is not used.", key)
    if (file := project.yaml(VARS_FILE)) and file.data and not vars_of_file(tracked).data:
        yield file.error(f"No var is read from here. dbt reads those under `vars:` in {VARS_FILE}.")
    for folder in config.texts("osi-paths") or ("osi", "OSI"):
        for path in tracked.tree(folder, (".json",)):
            yield CompileError(
                "OSI documents are not supported, so `graph` lacks this one.", f"{folder}/{path}"
            )


def _unused_paths(level: Entry, path: tuple[str, ...], used: set[tuple[str, ...]]) -> Iterator[CompileError]:
    for key, value in level.data.items():
        if not value or not isinstance(value, dict) or str(key).startswith("+"):
            continue
        if (*path, key) in used:
            yield from _unused_paths(level.child(key), (*path, key), used)
        else:
            siblings = (known[-1] for known in used if known[:-1] == path)
            advice = did_you_mean(str(key), siblings, f"If it is a config, write +{key}.")
            yield level.error(
                f"Nothing is under {'.'.join(path)}.{key}, so its config is not used.{advice}", key
            )
