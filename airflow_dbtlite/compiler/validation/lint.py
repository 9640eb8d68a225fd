"""Lint: warnings for settings that are likely mistakes, though the project compiles."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial

from airflow_dbtlite.compiler.builder import Builder
from airflow_dbtlite.compiler.config import PROJECT_SECTIONS
from airflow_dbtlite.errors import CompileError, did_you_mean
from airflow_dbtlite.manifest.nodes import Node
from airflow_dbtlite.project.packages import PROJECT_FILE
from airflow_dbtlite.project.yaml.entries import Entry

PROJECT_KEYS = (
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
    """Warn of repeated YAML keys, unused config paths, and refs to deprecated models."""
    project = builder.packages[builder.settings.name]
    config = project.config
    for name in (PROJECT_FILE, "selectors.yml", "packages.yml", "dependencies.yml"):
        project.yaml(name, partial(builder.warn, name="DuplicateYAMLKeysDeprecation"))
    used: set[tuple[str, ...]] = set()
    for node in (*nodes, *disabled):
        for section in PROJECT_SECTIONS.get(node.resource_type, ("models",)):
            used.update((section, *node.fqn[:depth]) for depth in range(1, len(node.fqn) + 1))
    for section in ("models", "seeds", "snapshots", "sources", "tests", "data_tests"):
        for warning in _unused_paths(config.child(section), (section,), used):
            builder.warn(warning, "UnusedResourceConfigPath")

    dated = {node.unique_id: node for node in nodes if node.details.get("deprecation_date")}
    for node in nodes if dated else ():
        for parent in (dated[key] for key in node.parents if key in dated and node.resource_type == "model"):
            day = parent.details["deprecation_date"][:10]
            message = f"This reads '{parent.name}', which is deprecated from {day}."
            builder.warn(
                CompileError(message, builder.settings.file_of(node), node.line), "DeprecatedReference"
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
