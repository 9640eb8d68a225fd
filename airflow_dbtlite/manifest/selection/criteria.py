"""What a command or a DAG asks to select. A warm DAG import needs this, and not the selector."""

from __future__ import annotations

from msgspec import Struct


class Selection(Struct, frozen=True):
    """dbt's --select, --exclude, --selector and --indirect-selection."""

    select: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    selector: str | None = None
    indirect: str | None = None  # by default, as the project's flags say
