"""`modules`: chosen names from four Python modules, never the modules themselves."""

from __future__ import annotations

import importlib
from collections.abc import Callable
from typing import Any

from airflow_dbtlite.templating.jinja.scope import LazyMapping

EXPORTS = {
    "datetime": "date datetime time timedelta timezone tzinfo",
    "pytz": "timezone utc UTC FixedOffset BaseTzInfo country_timezones country_names all_timezones "
    "all_timezones_set common_timezones common_timezones_set AmbiguousTimeError InvalidTimeError "
    "NonExistentTimeError UnknownTimeZoneError",
    "re": "match fullmatch search sub subn split findall finditer compile purge escape error Pattern Match "
    "A I L M S X U ASCII IGNORECASE LOCALE MULTILINE DOTALL VERBOSE UNICODE NOFLAG",
    "itertools": "count cycle repeat accumulate chain compress islice starmap tee zip_longest product "
    "permutations combinations combinations_with_replacement",
}


def modules(on_clock: Callable[[], None]) -> LazyMapping:
    def exports(name: str) -> Callable[[], dict[str, Any]]:
        def load() -> dict[str, Any]:
            if name == "datetime":
                on_clock()
            module = importlib.import_module(name)
            return {member: getattr(module, member) for member in EXPORTS[name].split()}

        return load

    return LazyMapping({name: exports(name) for name in EXPORTS})
