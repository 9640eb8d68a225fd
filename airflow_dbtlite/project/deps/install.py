"""`deps`, step by step: read the list, follow or renew the lock, fetch, and swap the packages in."""

from __future__ import annotations

import logging
import tempfile
from collections.abc import Sequence
from pathlib import Path

from airflow_dbtlite.project.deps.folders import install_folder, installed
from airflow_dbtlite.project.deps.hub import Hub
from airflow_dbtlite.project.deps.lock import fingerprint, write_lock
from airflow_dbtlite.project.deps.requests import LOCK_FILE, list_of, read_requests
from airflow_dbtlite.project.deps.resolve import Pin, Resolver
from airflow_dbtlite.project.packages import Package, Render

log = logging.getLogger(__name__)


def install(
    project: Package, project_dir: Path, render: Render, hub: Hub, *, upgrade: bool, lock_only: bool
) -> None:
    requests = read_requests(list_of(project), render, project)
    if not requests and not (project_dir / LOCK_FILE).exists():
        log.warning("Nothing to install: neither packages.yml nor dependencies.yml lists a package.")
        return
    folder, sha1_hash = install_folder(project, project_dir), fingerprint(requests)
    # --upgrade is also the way out of a lock that a merge has left unreadable.
    lock = None if upgrade else project.yaml(LOCK_FILE)
    current = lock is not None and lock.get("sha1_hash") == sha1_hash
    if current and lock_only:
        log.info("%s is up to date.", LOCK_FILE)
        return

    with tempfile.TemporaryDirectory(prefix="dbtlite-deps") as scratch:
        resolver = Resolver(project_dir, Path(scratch), hub, render)
        if current:
            pins = [resolver.pin([request]) for request in read_requests(lock, render, project)]
            _warn_if_outgrown(pins, resolver)
        else:
            pins = resolver.resolve(requests)
        _require_distinct(project, pins)
        if lock_only:
            write_lock(project_dir, (pin.locked for pin in pins), sha1_hash)
        else:
            known = {pin.name for pin in pins}
            known.update(item.text("name") for item in (lock.children("packages") if lock else ()))
            with installed(pins, folder, None if folder.is_relative_to(project_dir) else known):
                if not current:
                    write_lock(project_dir, (pin.locked for pin in pins), sha1_hash)
    for pin in pins:
        log.info("%s %s from %s", "Locked" if lock_only else "Installed", pin.name, pin.shown)


def _warn_if_outgrown(pins: Sequence[Pin], resolver: Resolver) -> None:
    """Warn of packages that a local package needs, but that the lock lacks.

    The lock's hash covers the project's own list only, and a local package can change its list.
    """
    locked = {resolver.key(pin.request) for pin in pins}
    for request in (need for pin in pins if pin.request.kind == "local" for need in pin.needs()):
        if resolver.key(request) not in locked:
            log.warning(
                "%s: %s is not in %s. Run `dbtlite deps --upgrade`.", request.place, request.shown, LOCK_FILE
            )


def _require_distinct(project: Package, pins: Sequence[Pin]) -> None:
    owners = {project.name: "the project itself"}
    for pin in pins:
        if pin.name in owners:
            raise pin.request.error(
                f"{pin.shown} has the name '{pin.name}', and so has {owners[pin.name]}. Keep only one."
            )
        owners[pin.name] = f"{pin.shown} ({pin.request.place})"
