"""What the project's own code calls, reads and sends while one node runs. `reuse` decides by this."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from airflow_dbtlite.manifest.nodes import Macro
from airflow_dbtlite.templating.lookup import BUILT_IN
from airflow_dbtlite.warehouses.relation import Relation

RUN_HOOKS = "run_hooks"


class Watch:
    """The project's code is the node's text and its hooks. The rest of a build is the built-in macros'."""

    def __init__(self) -> None:
        self.is_compiling = True
        self.inputs: set[str] = set()  # keys such as `var:x`, `env:X`, `date` and `macro:package.name`
        self.compile_statements: list[str] = []
        self.hook_statements: list[str] = []
        self.builder: str | None = None  # a macro of the project that takes a built-in one's part
        self.hook_lookups: list[tuple[Relation, bool]] = []  # each relation, and whether it was found
        self.data = ""  # stands for the versions of the node's inputs
        self._hooks = 0

    @contextmanager
    def calling(self, macro: Macro) -> Iterator[None]:
        self.inputs.add(f"macro:{macro.package_name}.{macro.name}")
        if macro.package_name != BUILT_IN and not self.is_compiling and not self._hooks:
            self.builder = self.builder or macro.name
        self._hooks += (is_hooks := macro.name == RUN_HOOKS)
        try:
            yield
        finally:
            self._hooks -= is_hooks

    def read(self, key: str) -> None:
        if self.is_compiling or self._hooks or self.builder:
            self.inputs.add(key)

    def looked_up(self, name: str) -> None:
        if name == "airflow_run":
            self.read("date")
        # What the node's text makes of these shows in its SQL.
        elif name in ("graph", "selected_resources") and not self.is_compiling:
            self.read(name)

    def searched(self, relation: Relation, *, is_found: bool) -> None:
        if self._hooks:
            self.hook_lookups.append((relation, is_found))

    def sent(self, sql: str) -> None:
        if self.is_compiling:
            self.compile_statements.append(sql)
        elif self._hooks:
            self.hook_statements.append(sql)


WATCH: ContextVar[Watch | None] = ContextVar("watch", default=None)


@contextmanager
def watching(watch: Watch | None) -> Iterator[None]:
    token = WATCH.set(watch)
    try:
        yield
    finally:
        WATCH.reset(token)


class WatchedInputs(set[str]):
    """The keys of the inputs that templates have read. It tells the running node's watch of each."""

    def add(self, key: str) -> None:
        if watch := WATCH.get():
            watch.read(key)
