"""Resolving refs to the models of other projects."""

from __future__ import annotations

from collections.abc import Sequence

from airflow_dbtlite.compiler.builder import Draft
from airflow_dbtlite.compiler.siblings import Siblings
from airflow_dbtlite.errors import CompileError, did_you_mean, located
from airflow_dbtlite.manifest.nodes import TESTS, Node, Ref, Settings
from airflow_dbtlite.manifest.references import find_ref


def foreign_models(drafts: Sequence[Draft], settings: Settings, siblings: Siblings) -> list[Draft]:
    """Return a placeholder, with a relation and no code, for each model of another project that is read."""
    found: dict[str, Node] = {}
    for draft in drafts:
        node = draft.node
        for ref, line in draft.refs.items() if node.config.get("enabled", True) else ():
            # As in dbt, an installed package wins the name.
            if ref.package and ref.package not in settings.package_roots:
                with located(settings.file_of(node), line or node.line):
                    if model := _resolve(ref, ref.package, node, settings, siblings):
                        found[model.unique_id] = model
    return [Draft(model) for model in found.values()]


def _resolve(ref: Ref, project: str, asking: Node, settings: Settings, siblings: Siblings) -> Node | None:
    named = siblings.models(project, ref.name)
    model = find_ref(named or (), ref, asking.package_name, settings)
    if model is None and asking.resource_type in TESTS:
        return None  # linking leaves the test out, with a warning
    if named is None:
        advice = did_you_mean(
            project,
            [*settings.package_roots, *siblings.project_names()],
            "Run `dbtlite deps`, or put that project's folder next to this one.",
        )
        raise CompileError(
            f"{ref} names a package that is not installed, and no project beside this one.{advice}"
        )
    if model is None:
        if named:
            raise CompileError(f"{ref} matches none of: {', '.join(node.unique_id for node in named)}.")
        advice = did_you_mean(ref.name, siblings.public_names(project), "Check its name in that project.")
        raise CompileError(f"{ref} matches no enabled model of the project '{project}'.{advice}")
    if model.resource_type != "model" or model.is_ephemeral:
        kind = "ephemeral model" if model.is_ephemeral else model.resource_type
        raise CompileError(
            f"Another project cannot read the {kind} '{ref.name}'. Put a public view over it in '{project}'."
        )
    if (access := model.config.get("access", "protected")) != "public":
        raise CompileError(
            f"'{ref.name}' is {access} in the project '{project}'. Give it `access: public` there."
        )
    return model
