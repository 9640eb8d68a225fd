"""Which definition a macro name, a dispatch or a materialization reaches."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache

from airflow_dbtlite.errors import CompileError, did_you_mean
from airflow_dbtlite.manifest.nodes import Call, Macro, Settings
from airflow_dbtlite.warehouses.registry import with_parents

BUILT_IN = "dbt"
MACRO_PREFIX = "dbt_macro__"  # in its own body, a macro's name must go through lookup like any other
Candidate = tuple[str, str]  # package, name


class MacroIndex:
    """Finds macros in dbt's search order. It knows every name, and loads a definition only when asked."""

    def __init__(
        self,
        names: Mapping[str, Iterable[str]],
        load: Callable[[str, str], Macro],
        settings: Settings,
        adapter: str,
    ) -> None:
        self.names = {package: frozenset(macros) for package, macros in names.items()}
        self.load = cache(load)
        self._settings = settings
        self._adapter = adapter
        self._prefixes = (*(plugin.type for plugin in with_parents(adapter)), "default")
        # Every node asks the same few questions.
        self.plain = cache(self._plain)
        self.dispatch = cache(self._dispatch)
        self.materialization = cache(self._materialization)
        self.is_overridden = cache(self._is_overridden)

    def defined(self, candidates: Iterable[Candidate]) -> Iterator[Candidate]:
        return (pair for pair in candidates if pair[1] in self.names.get(pair[0], ()))

    def first(self, candidates: Iterable[Candidate]) -> Macro | None:
        found = next(self.defined(candidates), None)
        return self.load(*found) if found else None

    def plain_order(self, name: str, from_package: str) -> list[Candidate]:
        """Return where a bare name is looked up: the node's package, then the project, then the built-ins."""
        return [(package, name) for package in (from_package, self._settings.name, BUILT_IN)]

    def dispatch_order(self, name: str, namespace: str | None, from_package: str) -> list[Candidate]:
        """Return the order of `adapter.dispatch`: by package, then the adapter's and its parents' prefix."""
        names = [f"{prefix}__{name}" for prefix in self._prefixes]
        packages = self._settings.dispatch.get(namespace or "")
        if not packages and namespace in self.names:
            packages = [self._settings.name, namespace]
        if not packages:
            return [candidate for full in names for candidate in self.plain_order(full, from_package)]
        return [(package, full) for package in packages for full in names]

    def order_of(self, call: Call, from_package: str) -> list[Candidate]:
        if call.dispatched:
            return self.dispatch_order(call.name, call.package, from_package)
        return [(call.package, call.name)] if call.package else self.plain_order(call.name, from_package)

    def materialization_order(self, name: str) -> list[Candidate]:
        """Return where a materialization is looked up.

        Adapter-specific beats default; among equals, the project beats packages, which beat built-ins.
        """
        names = [f"materialization_{name}_{prefix}" for prefix in self._prefixes]
        root = self._settings.name
        imported = [package for package in reversed(self.names) if package not in (root, BUILT_IN)]
        protected = self._settings.flags.get(
            "require_explicit_package_overrides_for_builtin_materializations", True
        )
        if protected and any(full in self.names[BUILT_IN] for full in names):
            imported = []
        return [(package, full) for full in names for package in (root, *imported, BUILT_IN)]

    def _plain(self, name: str, from_package: str) -> Macro | None:
        return self.first(self.plain_order(name, from_package))

    def _dispatch(self, name: str, namespace: str | None, from_package: str) -> Macro:
        if "." in name:
            package, _, bare = name.partition(".")
            raise CompileError(
                f"A dispatched name has no dot. Write adapter.dispatch('{bare}', '{package}')."
            )
        order = self.dispatch_order(name, namespace, from_package)
        if macro := self.first(order):
            return macro
        tried = ", ".join(dict.fromkeys(f"{package}.{full}" for package, full in order))
        raise CompileError(f"adapter.dispatch('{name}') found no macro. Define one of: {tried}.")

    def _materialization(self, name: str) -> Macro:
        if macro := self.first(self.materialization_order(name)):
            return macro
        known = {
            full.removeprefix("materialization_").rpartition("_")[0]
            for macros in self.names.values()
            for full in macros
            if full.startswith("materialization_") and full.rpartition("_")[2] in self._prefixes
        }
        advice = did_you_mean(name, known | {"ephemeral"}, "Define it in a {% materialization %} block.")
        raise CompileError(f"There is no materialization '{name}' for {self._adapter}.{advice}")

    def _is_overridden(self, name: str, from_package: str) -> bool:
        orders = (self.plain_order(name, from_package), self.dispatch_order(name, BUILT_IN, from_package))
        return any(next(self.defined(order), (BUILT_IN,))[0] != BUILT_IN for order in orders)
