"""`graph`: the manifest's sections, and the keys under which packages keep their state."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator, MutableMapping
from typing import Any

from airflow_dbtlite.templating.jinja.scope import LazyMapping, Members


class TemplateGraph(MutableMapping[str, Any]):
    """`load` gives the keys that templates have added so far. It is called when the first is asked for."""

    def __init__(self, sections: Members, load: Callable[[], dict[str, Any]]) -> None:
        self._sections, self._load = LazyMapping(sections), load
        self._state: dict[str, Any] | None = None
        self._lock = threading.Lock()

    def _own(self) -> dict[str, Any]:
        with self._lock:
            if self._state is None:
                self._state = self._load()
            return self._state

    def _holder(self, key: object) -> MutableMapping[str, Any]:
        return self._sections if key in self._sections else self._own()

    def __getitem__(self, key: str) -> Any:
        return self._holder(key)[key]

    def __setitem__(self, key: str, value: Any) -> None:
        self._holder(key)[key] = value

    def __delitem__(self, key: str) -> None:
        del self._holder(key)[key]

    def __contains__(self, key: object) -> bool:
        return key in self._holder(key)

    def __iter__(self) -> Iterator[str]:
        return iter([*self._sections, *self._own()])

    def __len__(self) -> int:
        return len(self._sections) + len(self._own())

    def __bool__(self) -> bool:
        return True

    def __repr__(self) -> str:
        return repr(self.copy())

    def setdefault(self, key: str, default: Any = None) -> Any:
        return self._holder(key).setdefault(key, default)  # in one step, as threads may race for it

    def copy(self) -> dict[str, Any]:
        return dict(self)
