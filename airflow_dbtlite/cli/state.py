"""Finding the artifacts that `--state` and `--defer-state` name."""

from __future__ import annotations

import logging
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from airflow_dbtlite.cli.options import Options
from airflow_dbtlite.errors import CompileError
from airflow_dbtlite.manifest.state.artifacts import Artifacts
from airflow_dbtlite.templating.invocation import Deferral

log = logging.getLogger(__name__)


def folder_at(place: str, project_dir: Path) -> Any:
    """Return a folder, or an address of Airflow's object storage. A relative path starts in the project."""
    if "://" not in place:
        inside = project_dir / Path(place).expanduser()
        return inside if inside.exists() or not Path(place).exists() else Path(place).resolve()
    from airflow_dbtlite.provider.compat.child_processes import do_without_database

    do_without_database()
    from airflow_dbtlite.provider.run.publishing import check_destination, folder_at_address

    check_destination(place, "--state")
    return folder_at_address(place)


def read_from(folder: Any, name: str) -> bytes | None:
    try:
        content: bytes = (folder / name).read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return None
    except Exception as error:  # each store's library has errors of its own
        raise CompileError(f"Cannot read {folder}/{name}: {type(error).__name__}: {error}") from None
    return content


class State:
    """A command's other artifacts. Each is read when it is first needed."""

    def __init__(self, options: Options, project_dir: Path, target_dir: Path) -> None:
        self._options, self._project_dir, self._target_dir = options, project_dir, target_dir
        self.own = Artifacts(
            f"{target_dir}. Run `dbtlite source freshness` first", partial(read_from, target_dir)
        )

    @cached_property
    def compared(self) -> Artifacts | None:
        return self._at(self._options.state) if self._options.state else None

    def deferral(self) -> Deferral | None:
        options = self._options
        is_deferred = bool(options.defer) and options.which not in (
            "list",
            "parse",
            "check",
            "bundle",
            "freshness",
        )
        if not is_deferred and options.which != "clone":
            return None
        if not (other := self._at(options.defer_state) if options.defer_state else self.compared):
            what = "clone" if options.which == "clone" else "--defer"
            raise CompileError(
                f"{what} needs another run's manifest. Name its folder with --state or --defer-state."
            )
        built = set(options.already_built)
        relations = {key: relation for key, relation in other.relations().items() if key not in built}
        return Deferral(relations, is_deferred, bool(options.favor_state))

    def _at(self, place: str) -> Artifacts:
        folder = folder_at(place, self._project_dir)
        if "://" not in place and folder.resolve() == self._target_dir.resolve():
            log.warning(
                "The state and target directories are the same: '%s'. This command replaces its state.", place
            )
        return Artifacts(place, partial(read_from, folder))
