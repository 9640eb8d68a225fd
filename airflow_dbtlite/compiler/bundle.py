"""A manifest that is compiled ahead of time and deployed with its project, for workers that start cold."""

from __future__ import annotations

import logging
import sqlite3
from collections.abc import Callable
from pathlib import Path

import msgspec

from airflow_dbtlite.manifest import cache
from airflow_dbtlite.manifest.store import Manifest

log = logging.getLogger(__name__)
SUFFIX = ".dbtlite"
# The first line names the format, then the code and the Python that wrote the rest.
FORMAT = b"dbtlite bundle 1"


def pack(manifest: Manifest) -> bytes:
    from airflow_dbtlite.templating.jinja.definitions import compiled

    # A worker that starts cold should compile nothing, not even the built-in macros that it calls.
    stored = manifest.updated(macros=map(compiled, manifest.macros())).serialized()
    return cache.sealed(b"%b %b\n%b" % (FORMAT, cache.portable_engine_digest().encode(), stored))


def matching_bundle(
    project_dir: Path,
    open_manifest: Callable[[bytes], Manifest],
    what_changed: Callable[[Manifest], str | None],
) -> bytes | None:
    """Return the stored manifest of a bundle that matches. If there are bundles and none does, say why."""
    reasons = []
    for path in sorted(project_dir.glob(f"*{SUFFIX}")):
        try:
            content = cache.unsealed(path.read_bytes())
            head, _, stored = (content or b"").partition(b"\n")
            if content is None:
                reason: str | None = "it is damaged"
            elif head != b"%b %b" % (FORMAT, cache.portable_engine_digest().encode()):
                reason = "another version of dbtlite, Jinja or Python wrote it"
            else:
                reason = what_changed(open_manifest(stored))
        except (OSError, sqlite3.Error, msgspec.DecodeError) as error:
            reason = f"it cannot be read ({error})"
        if reason is None:
            return stored
        reasons.append(f"{path.name} is not used, because {reason}.")
    if reasons:
        log.warning("%s The project is compiled instead. Run `dbtlite bundle` again.", " ".join(reasons))
    return None
