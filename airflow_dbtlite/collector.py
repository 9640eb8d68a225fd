"""Sparing Python's garbage collector during work that makes little garbage."""

from __future__ import annotations

import gc
from collections.abc import Iterator
from contextlib import contextmanager

MANY = 50_000  # searching fewer is quicker than counting the objects that Airflow has frozen


@contextmanager
def collector_paused() -> Iterator[None]:
    """Pause the garbage collector for a block that makes many objects which all stay alive.

    Searching them for cycles would take a third of the block's time.
    """
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            # This puts them among the old, with no search. It would undo a freeze that Airflow has made.
            if gc.get_count()[0] > MANY and not gc.get_freeze_count():
                gc.freeze()
                gc.unfreeze()
            gc.enable()


@contextmanager
def collector_relaxed() -> Iterator[None]:
    """Search for cycles seldom, while many nodes run. At Python's own pace it takes a sixth of their time."""
    usual = gc.get_threshold()
    gc.set_threshold(usual[0] and max(usual[0], MANY), *usual[1:])
    try:
        yield
    finally:
        gc.set_threshold(*usual)
