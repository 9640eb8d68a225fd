"""What a user may set when triggering a run."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from msgspec import Struct

from airflow_dbtlite.errors import CompileError, did_you_mean
from airflow_dbtlite.execution.nodes.batches import as_utc
from airflow_dbtlite.manifest.selection.criteria import Selection
from airflow_dbtlite.provider.compat import internals, sdk
from airflow_dbtlite.templating.invocation import Window
from airflow_dbtlite.templating.jinja.sandbox import verbatim

FORM: Mapping[str, Mapping[str, Any]] = {
    "select": {
        "default": None,
        "type": ["null", "string", "array"],
        "description": "Build only these nodes, in dbt's selection syntax, such as +orders or tag:hourly.",
    },
    "exclude": {
        "default": None,
        "type": ["null", "string", "array"],
        "description": "Leave these nodes out, in the same syntax.",
    },
    "selector": {
        "default": None,
        "type": ["null", "string"],
        "description": "Build only what this entry of selectors.yml chooses.",
    },
    "vars": {
        "default": None,
        "type": ["null", "object"],
        "description": 'Values for var(), above those of the DAG, such as {"region": "eu"}.',
    },
    "full_refresh": {
        "default": False,
        "type": "boolean",
        "description": "Rebuild incremental models and seeds from nothing.",
    },
    "event_time_start": {
        "default": None,
        "type": ["null", "string"],
        "description": "Build microbatch models from this time, such as 2024-01-31.",
    },
    "event_time_end": {
        "default": None,
        "type": ["null", "string"],
        "description": "And up to, but not including, this time.",
    },
    "pass_gates": {
        "default": False,
        "type": "boolean",
        "description": "Build on stale sources. Their gates only warn.",
    },
    "publish_anyway": {
        "default": False,
        "type": "boolean",
        "description": "Publish wap nodes before their tests. A failed test still fails its task.",
    },
}


def add_to_form(dag: sdk.DAG) -> None:
    """Add the run parameters to the DAG's params, and so to its trigger form.

    Call this after adding the tasks, each of which would otherwise copy and serialize the params.
    """
    for name, param in FORM.items():
        if name not in dag.params:
            dag.params[name] = sdk.Param(**param)


class Parameters(Struct, frozen=True):
    """The parameters that a run was triggered with."""

    selection: Selection | None = None
    vars: Mapping[str, Any] = {}
    full_refresh: bool = False
    event_time: Window | None = None
    pass_gates: bool = False
    publish_anyway: bool = False

    @classmethod
    def of(cls, context: sdk.Context) -> Parameters:
        # One of our tasks imports the DAG without the form, which Airflow is slow to validate.
        internals.add_params(context, {name: param["default"] for name, param in FORM.items()})
        given = {**context["params"], **(context["dag_run"].conf or {})}
        if not isinstance(vars := given["vars"], dict | None):
            raise _refusal("vars", vars, 'an object, such as {"region": "eu"}')
        if not isinstance(selector := given["selector"], str | None):
            raise _refusal("selector", selector, "the name of an entry of selectors.yml")
        selection = Selection(_criteria(given, "select"), _criteria(given, "exclude"), selector or None)
        return cls(
            None if selection == Selection() else selection,
            {name: verbatim(value) for name, value in (vars or {}).items()},
            _switch(given, "full_refresh"),
            _window(given),
            _switch(given, "pass_gates"),
            _switch(given, "publish_anyway"),
        )


def misspelt_keys(context: sdk.Context) -> Iterator[str]:
    """Warn of each key of the run's conf that is nearly one of ours, and that the DAG does not declare."""
    for key in context["dag_run"].conf or ():
        if key not in FORM and key not in context["dag"].params and (hint := did_you_mean(key, FORM)):
            yield f"This run's conf has '{key}', which dbtlite does not read.{hint}"


def _criteria(given: Mapping[str, Any], name: str) -> tuple[str, ...]:
    words = given[name] if isinstance(given[name], list) else [given[name] or ""]
    if not all(isinstance(word, str) for word in words):
        raise _refusal(name, given[name], 'text or a list of texts, such as "+orders"')
    return tuple(word for word in words if word.strip())


def _switch(given: Mapping[str, Any], name: str) -> bool:
    if not isinstance(given[name], bool | None):
        raise _refusal(name, given[name], "true or false, without quotes")
    return bool(given[name])


def _window(given: Mapping[str, Any]) -> Window | None:
    names, times = ("event_time_start", "event_time_end"), []
    if not any(given[name] for name in names):
        return None
    for name in names:
        try:
            times.append(as_utc(given[name]))
        except (TypeError, ValueError):
            raise _refusal(name, given[name], 'both ends of the window, such as "2024-01-31"') from None
    if times[0] >= times[1]:
        raise _refusal(names[1], given[names[1]], f"a time after `{names[0]}`")
    if given["full_refresh"]:
        raise _refusal("full_refresh", True, "either that or a window: a full refresh rebuilds all history")
    return times[0], times[1]


def _refusal(name: str, value: object, wanted: str) -> CompileError:
    return CompileError(f"The run's parameter `{name}` is {value!r}. Trigger a new run with {wanted}.")
