"""`dbtlite init`: a new project, and a profile for it. Nothing that exists is replaced."""

from __future__ import annotations

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import click
import yaml

from airflow_dbtlite.cli.commands.debug import Checks
from airflow_dbtlite.cli.options import Options
from airflow_dbtlite.cli.session import nearest_project
from airflow_dbtlite.compiler.load import project_basics
from airflow_dbtlite.errors import CompileError
from airflow_dbtlite.project.files import read_yaml
from airflow_dbtlite.project.profiles import FILE_NAME, ProfilesFile, profile_files
from airflow_dbtlite.warehouses.registry import installed, plugin_for

TEMPLATE = "profile_template.yml"
STARTER = {
    "dbt_project.yml": "name: {name}\nversion: '1.0.0'\nprofile: {profile}\n\n"
    "clean-targets: [target, dbt_packages]\n\n"
    "models:\n  {name}:\n    +materialized: view\n",
    ".gitignore": "target/\ndbt_packages/\nlogs/\n.env\n*.duckdb*\n",
    "models/example/orders.sql": "select 1 as id, 12 as amount\nunion all\nselect 2, 30\n",
    "models/example/revenue.sql": "{{{{ config(materialized='table') }}}}\n\n"
    "select sum(amount) as revenue from {{{{ ref('orders') }}}}\n",
    "models/example/schema.yml": "models:\n  - name: orders\n    description: One row for each order.\n"
    "    columns:\n      - name: id\n        data_tests: [unique, not_null]\n",
    **{f"{folder}/.gitkeep": "" for folder in ("analyses", "macros", "seeds", "snapshots", "tests")},
}
_TYPES = {"int": int, "float": float, "bool": bool}


def init(options: Options, name: str | None, *, sets_up_profile: bool, debugs: bool) -> None:
    try:
        project_dir = _existing_project(options) or _new_project(options, name)
        profile = project_basics(project_dir, options.vars).profile
        if sets_up_profile and profile and _add_profile(options, project_dir, profile) and debugs:
            Checks(replace(options, project_dir=project_dir)).run(only_connection=False)
    except OSError as error:
        raise CompileError(f"Cannot write {error.filename}: {error.strerror}.") from None


def _existing_project(options: Options) -> Path | None:
    with suppress(CompileError):
        found = options.project_dir or nearest_project()
        return found if (found / "dbt_project.yml").is_file() else None
    return None


def _new_project(options: Options, name: str | None) -> Path:
    while not re.fullmatch(r"[^\d\W]\w*", name or "") or name == "dbt":
        if name:
            click.echo(f"'{name}' cannot be a project's name.")
        name = click.prompt("The project's name (letters, digits and underscores)")
    folder = (options.project_dir or Path.cwd()) / str(name)
    if folder.exists():
        raise CompileError(f"{folder} exists. Choose another name.")
    if options.profile and not _file_with(options.profile, options, folder):
        raise CompileError(f"There is no profile named '{options.profile}'. Leave --profile out to make one.")
    names = {"name": name, "profile": options.profile or name}
    quoted = {
        key: yaml.safe_dump([value], default_flow_style=True).strip()[1:-1] for key, value in names.items()
    }
    for path, text in STARTER.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text.format(**quoted), "utf-8")
    click.echo(f"Made the project {name}. Next: cd {name} && dbtlite build")
    return folder


def _file_with(profile: str, options: Options, project_dir: Path) -> Path | None:
    files = (path for path in profile_files(options.profiles_dir, project_dir) if path.is_file())
    return next((path for path in files if profile in ProfilesFile(path)), None)


def _add_profile(options: Options, project_dir: Path, name: str) -> bool:
    if found := _file_with(name, options, project_dir):
        click.echo(f"The profile '{name}' is in {found}, and stays as it is.")
        return True
    if (project_dir / TEMPLATE).is_file():
        template = read_yaml(project_dir / TEMPLATE, TEMPLATE)
    else:
        kind = click.prompt("Which warehouse", type=click.Choice(sorted(installed())))
        template = {"fixed": {"type": kind}, "prompts": plugin_for(kind).profile_prompts}
    if not isinstance(template, Mapping):
        raise CompileError("This file must hold `fixed` and `prompts`.", TEMPLATE)
    output = {**(template.get("fixed") or {}), **_answers(template.get("prompts") or {})}
    target = output.pop("target", "dev")
    file = (options.profiles_dir or Path.home() / ".dbt") / FILE_NAME
    file.parent.mkdir(parents=True, exist_ok=True)
    file.touch(0o600)
    # Added as text, so that the other profiles keep their comments.
    addition = yaml.safe_dump({name: {"target": target, "outputs": {target: output}}}, sort_keys=False)
    content = file.read_bytes() + b"\n" + addition.encode()
    try:
        yaml.safe_load(content)
    except yaml.YAMLError:
        raise CompileError(
            "The new profile cannot follow what this file holds. Add it by hand.", str(file)
        ) from None
    file.write_bytes(content.lstrip(b"\n"))
    click.echo(f"Added the profile '{name}' to {file}.")
    return True


def _answers(prompts: Mapping[str, Any]) -> dict[str, Any]:
    """Ask what a profile template asks: `_choose` keys offer groups of prompts, and `_fixed` ones a value."""
    answers: dict[str, Any] = {}
    for key, prompt in prompts.items():
        if key.startswith("_choose"):
            choice = click.prompt(
                key.removeprefix("_choose_").replace("_", " "), type=click.Choice(list(prompt))
            )
            answers |= _answers(prompt[choice])
        elif key.startswith("_fixed"):
            answers[key.removeprefix("_fixed_")] = prompt
        else:
            prompt = prompt or {}
            text = f"{key} ({prompt['hint']})" if prompt.get("hint") else key
            kind = _TYPES.get(str(prompt.get("type")), str)
            answers[key] = click.prompt(
                text, prompt.get("default"), bool(prompt.get("hide_input")), type=kind
            )
    return answers
