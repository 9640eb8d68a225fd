"""What the `adapter` object needs from the context that owns it."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any, Protocol

from airflow_dbtlite.manifest.nodes import Node, Settings
from airflow_dbtlite.manifest.target import TargetProfile
from airflow_dbtlite.templating.invocation import Invocation
from airflow_dbtlite.warehouses.base import Session, Warehouse


class Host(Protocol):
    """The context that owns an `Adapter`. `MacroContext` implements it."""

    settings: Settings
    target: TargetProfile
    invocation: Invocation
    project_dir: Path
    warehouse: type[Warehouse]
    node: Node | None
    session: Session | None  # None while parsing
    audit: Any  # of a `wap` build, or None
    is_written: bool  # the build has got past its write
    steps: list[str]  # a digest of each step that has followed that, in this attempt or an earlier one
    on_progress: Callable[[], object] | None  # notes the write and those steps
    on_built: dict[str, Callable[[], object]]  # each notes the build in its transaction, and is then removed
    is_resumed: bool  # an earlier attempt wrote the rows
    ends_build: bool  # false for a batch that is not the last

    @property
    def config(self) -> dict[str, Any]:
        """The node's config, which this context may change."""

    def lookup(self, name: str) -> Any:
        """Return what a template would get under this name."""

    def call(self, name: str, /, *args: Any, **kwargs: Any) -> Any:
        """Call the macro that a template would reach under this name."""

    def macro(self, name: str) -> Callable[..., Any] | None:
        """Return the macro that a template would reach under this name."""

    def dispatch(self, macro_name: str, macro_namespace: str | None = None) -> Callable[..., Any]:
        """Implement `adapter.dispatch`."""

    def is_overridden(self, name: str) -> bool:
        """Tell whether the project or a package replaces a built-in macro, plainly or through dispatch."""

    def builds(self, schema: str, name: str) -> bool:
        """Tell whether a node of the project builds the relation. This may read every node."""

    def render(self, text: str) -> str:
        """Render a template in this context."""

    def runtime_config(self) -> Any:
        """Return dbt's `RuntimeConfig`."""

    def note(self, message: str) -> None:
        """Log a warning that dbt lacks, and that `--warn-error` therefore leaves alone."""

    def warn(self, message: str) -> None:
        """Log a warning, or raise it under `--warn-error`."""
