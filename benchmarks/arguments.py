"""Reads the command line."""

from __future__ import annotations

import argparse
import os
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import get_args

from airflow_dbtlite.planning.options import TestMode
from benchmarks.catalog import CASES
from benchmarks.options import QUICK, Options, Sizes
from benchmarks.projects import MIN_MODELS
from benchmarks.workbench import ROOT

# The variable that names each peer's program, and where `make PEER` installs it.
PEERS = {
    "dbt": ("DBTLITE_TEST_DBT", ".venv-dbt/bin/dbt"),
    "cosmos": ("DBTLITE_BENCH_COSMOS", ".venv-cosmos/bin/python"),
}
PROJECT_FLAGS = ("profiles-dir", "profile", "target", "vars")


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be 1 or more")
    return int(text)


def size(text: str) -> tuple[str, int]:
    name, _, value = text.partition("=")
    if name not in asdict(QUICK):
        raise argparse.ArgumentTypeError(f"the sizes are {', '.join(asdict(QUICK))}")
    if name not in ("rows", "projects") and int(value) < MIN_MODELS:
        raise argparse.ArgumentTypeError(f"a project has at least {MIN_MODELS} models")
    return name, positive(value)


def absolute(text: str | Path) -> Path:
    # Resolving links would take an environment's Python out of its environment.
    return Path(text).absolute()


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("python -m benchmarks", description="See docs/internals/performance.md.")
    add = parser.add_argument
    sizes = " ".join(f"{name}={value}" for name, value in asdict(Sizes()).items())
    add("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    add("--quick", action="store_true", help="tiny sizes and one run, to see that a case works")
    add("--size", type=size, action="append", default=[], metavar="NAME=N", help=f"change one of: {sizes}")
    add("--repeats", type=positive, metavar="N", help="runs of dbtlite and of the floor")
    add("--peer-repeats", type=positive, metavar="N", help="runs of dbt-core and of Cosmos")
    add("--without", choices=PEERS, action="append", default=[], help="leave a peer out")
    add("--slots", type=positive, default=4, metavar="N", help="Airflow's parallelism and dbt's threads (4)")
    add("--tests", choices=get_args(TestMode), default="grouped", help="for the case `green`")
    add("--keep", action="store_true", help="keep the projects and logs, as a failure does")
    add("--project", type=absolute, metavar="DIR", help="time a cold parse of this project")
    for flag in PROJECT_FLAGS:
        add(f"--{flag}", dest=flag, type=absolute if flag.endswith("dir") else str, help="for --project")
    return parser


def read(arguments: Sequence[str] | None) -> tuple[list[str], Options, bool]:
    """Return the cases to run, their options, and whether to keep their files."""
    parser = make_parser()
    given = parser.parse_intermixed_args(arguments)
    names = list(dict.fromkeys([*given.cases, *(["project"] if given.project else [])]))
    names = names or [name for name, case in CASES.items() if case.by_default]
    if unknown := [name for name in names if name not in CASES]:
        parser.error(f"there is no case {unknown[0]}. Choose from {', '.join(CASES)}.")
    if "project" in names and not (given.project and (given.project / "dbt_project.yml").exists()):
        parser.error("--project must name a folder that has a dbt_project.yml.")
    programs = {}
    for peer in sorted({peer for name in names for peer in CASES[name].peers} - set(given.without)):
        variable, default = PEERS[peer]
        program = programs[peer] = absolute(os.environ.get(variable) or ROOT / default)
        if not program.is_file():
            parser.error(f"{program} is missing. Run `make {peer}`, set {variable}, or add --without {peer}.")
    flags = {f"--{flag}": str(value) for flag in PROJECT_FLAGS if (value := getattr(given, flag))}
    once = 1 if given.quick else None
    options = Options(
        sizes=replace(QUICK if given.quick else Sizes(), **dict(given.size)),
        repeats=given.repeats or once,
        peer_repeats=given.peer_repeats or once,
        dbt=programs.get("dbt"),
        cosmos=programs.get("cosmos"),
        slots=given.slots,
        tests=given.tests,
        project=given.project,
        project_flags=tuple(word for pair in flags.items() for word in pair),
    )
    return names, options, given.keep
