"""Airflow's templates in the vars of a DAG file. Any other Jinja there is dbt's, and is left to `var()`."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from datetime import UTC, datetime, timedelta
from functools import cache
from types import SimpleNamespace
from typing import Any

import jinja2
import pendulum
from jinja2 import nodes
from msgspec import Struct

from airflow_dbtlite.errors import CompileError, WarehouseError
from airflow_dbtlite.provider.compat import internals, sdk, versions
from airflow_dbtlite.templating.jinja import sandbox

PLACEHOLDER_DATE = datetime(2000, 1, 1, tzinfo=UTC)
DATE_FORMATS: Mapping[str, Callable[[datetime], str]] = {
    "ds": lambda moment: f"{moment:%Y-%m-%d}",
    "ds_nodash": lambda moment: f"{moment:%Y%m%d}",
    "ts": lambda moment: moment.isoformat(),
    "ts_nodash": lambda moment: f"{moment:%Y%m%dT%H%M%S}",
    "ts_nodash_with_tz": lambda moment: f"{moment:%Y%m%dT%H%M%S%z}",
}
AIRFLOW_NAMES = frozenset(
    {
        *DATE_FORMATS,
        *("logical_date", "data_interval_start", "data_interval_end", "partition_key", "partition_date"),
        *("dag", "dag_run", "run_id", "task", "task_instance", "task_instance_key_str", "ti"),
        *("params", "macros", "conn", "inlet_events", "triggering_asset_events", "triggering_dataset_events"),
        *("prev_data_interval_start_success", "prev_data_interval_end_success"),
        *("prev_start_date_success", "prev_end_date_success"),
        *("execution_date", "next_execution_date", "prev_execution_date", "prev_execution_date_success"),
        *(f"{day}_ds{form}" for day in ("next", "prev", "yesterday", "tomorrow") for form in ("", "_nodash")),
    }
)
# Of Airflow's macros, those that give the same text on every import.
STEADY_MACROS = SimpleNamespace(
    ds_add=lambda ds, days: f"{datetime.fromisoformat(ds) + timedelta(days):%Y-%m-%d}",
    ds_format=lambda ds, given, wanted: datetime.strptime(ds, given).strftime(wanted),
    timedelta=timedelta,
)
Render = Callable[[str, frozenset[str]], Any]


class Templating(Struct, frozen=True):
    """What a DAG adds to Airflow's templates."""

    params: Mapping[str, Any] = {}
    macros: frozenset[str] = frozenset()
    native: bool = False

    @classmethod
    def of(cls, dag: Any) -> Templating:
        if dag is None:
            return cls()
        params = internals.unvalidated_params(dag)
        return cls(params, frozenset(dag.user_defined_macros or ()), dag.render_template_as_native_obj)

    def at_import(self, vars: Mapping[str, Any]) -> dict[str, Any]:
        """Return the vars that hold Airflow's templates, with values that are the same on every import."""
        return self._rendered(vars, self._placeholder)

    def in_task(self, vars: Mapping[str, Any], context: sdk.Context) -> dict[str, Any]:
        """Return the vars that hold Airflow's templates, with their values for this task."""

        def render(text: str, names: frozenset[str]) -> Any:
            known: Any = context
            # Airflow 3 leaves the dates out for a run that a user or an asset triggered.
            values = _dates(versions.logical_date(context), *versions.data_interval(context))
            values |= {name: known[name] for name in names if name in known and known[name] is not None}
            return known["dag"].get_template_env().from_string(text).render(values)

        return self._rendered(vars, render)

    def _placeholder(self, text: str, _: frozenset[str]) -> Any:
        from jinja2.nativetypes import NativeEnvironment

        environment = (NativeEnvironment if self.native else jinja2.Environment)(
            undefined=jinja2.StrictUndefined, extensions=["jinja2.ext.do"]
        )
        environment.filters |= DATE_FORMATS
        dates = _dates(PLACEHOLDER_DATE, PLACEHOLDER_DATE, PLACEHOLDER_DATE)
        known = {"params": self.params, "macros": STEADY_MACROS, "var": {"value": {}, "json": {}}}
        try:
            value = environment.from_string(text).render(dates | known, dag_run=dates | {"conf": {}})
        except Exception:  # it needs a real run, which will report any fault in it
            return dates["ds"]
        return dates["ds"] if isinstance(value, jinja2.Undefined) else value

    def _rendered(self, vars: Mapping[str, Any], render: Render) -> dict[str, Any]:
        templated: set[str] = set()

        def walk(name: str, value: Any) -> Any:
            if isinstance(value, dict):
                return {key: walk(name, item) for key, item in value.items()}
            if isinstance(value, list | tuple):
                return [walk(name, item) for item in value]
            if not isinstance(value, str) or not (names := self._airflow_names(name, value)):
                return value
            templated.add(name)
            try:
                rendered = render(value, names)
                # A native template gives back a missing value, which raises only once it is printed.
                return str(rendered) if isinstance(rendered, jinja2.Undefined) else rendered
            except (jinja2.TemplateError, LookupError, TypeError, ValueError) as error:
                # A Variable seems to be missing while the secrets backend is down.
                kind = WarehouseError if isinstance(error, KeyError) and "var" in names else CompileError
                raise kind(f"Airflow cannot render the var '{name}': {error}") from None

        values = {name: walk(name, value) for name, value in vars.items()}
        return {name: sandbox.verbatim(value) for name, value in values.items() if name in templated}

    def _airflow_names(self, var: str, text: str) -> frozenset[str]:
        if not sandbox.has_jinja(text):
            return frozenset()
        read, called = _names(text)
        airflows = (read & (AIRFLOW_NAMES | {"var"}) - called) | (read & self.macros)
        if airflows and (dbts := read - airflows):
            raise CompileError(
                f"The var '{var}' reads Airflow's `{min(airflows)}` and also `{min(dbts)}`, which is not "
                "Airflow's. Put Airflow's part into a var of its own, and read that with var()."
            )
        return airflows


@cache
def _names(text: str) -> tuple[frozenset[str], frozenset[str]]:
    """Return the names that a template takes from its context, and those of them that it calls."""
    try:
        tree = sandbox.parse(text)
    except jinja2.TemplateSyntaxError:  # `var()` reports it, if anything reads this var
        return frozenset(), frozenset()
    names = list(tree.find_all(nodes.Name))
    own = {"loop", *sandbox.RUNNING.globals, *(name.name for name in names if name.ctx != "load")}
    called = (call.node.name for call in tree.find_all(nodes.Call) if isinstance(call.node, nodes.Name))
    return frozenset(name.name for name in names) - own, frozenset(called)


def _dates(logical: datetime, start: datetime, end: datetime) -> dict[str, Any]:
    moments = {"logical_date": logical, "data_interval_start": start, "data_interval_end": end}
    texts = {name: text_of(logical) for name, text_of in DATE_FORMATS.items()}
    return texts | {name: pendulum.instance(moment) for name, moment in moments.items()}
