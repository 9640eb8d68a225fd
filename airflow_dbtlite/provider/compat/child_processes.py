"""A command that an Airflow 3 task starts. This module must not import Airflow."""

from __future__ import annotations

import os

_BLOCKED = "airflow-db-not-allowed:"
_SETTINGS = ("AIRFLOW__DATABASE__SQL_ALCHEMY_CONN", "AIRFLOW__CORE__SQL_ALCHEMY_CONN")


def do_without_database() -> bool:
    """Return whether Airflow's database is out of reach, and if so let `import airflow` succeed.

    A task gets an address that no driver parses. An empty database in memory stands in for it.
    """
    blocked = [name for name in _SETTINGS if os.environ.get(name, "").startswith(_BLOCKED)]
    if blocked:
        os.environ.update(dict.fromkeys(blocked, "sqlite://"), AIRFLOW__LOGGING__LOGGING_LEVEL="CRITICAL")
    return bool(blocked)
