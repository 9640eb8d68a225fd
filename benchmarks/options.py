"""What the command line can choose."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

US, FLOOR, DBT, COSMOS = "dbtlite", "floor", "dbt-core", "Cosmos"
TESTS_PER_MODEL = 10_000 / 1_500


@dataclass(frozen=True)
class Sizes:
    """Models, unless the name says otherwise."""

    small: int = 50
    medium: int = 150
    large: int = 1_500
    huge: int = 15_000
    depth: int = 2_000
    rows: int = 1_000_000
    projects: int = 500
    table_rows: int = 5_000_000
    views: int = 800


QUICK = Sizes(
    small=4, medium=6, large=8, huge=80, depth=20, rows=1_000, projects=3, table_rows=1_000, views=8
)


@dataclass(frozen=True)
class Options:
    sizes: Sizes
    repeats: int | None  # None leaves it to each case
    peer_repeats: int | None
    dbt: Path | None  # the program; None leaves the peer out
    cosmos: Path | None  # the Python of its environment
    slots: int  # Airflow's parallelism, and the threads of a command
    tests: str
    project: Path | None
    project_flags: tuple[str, ...]

    def runs(self, default: int) -> int:
        return self.repeats or default

    def peer_runs(self, default: int) -> int:
        return self.peer_repeats or default
