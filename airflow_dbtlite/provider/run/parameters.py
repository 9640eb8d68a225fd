"""What a user may set when triggering a run."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from msgspec import Struct

from airflow_dbtlite.errors import CompileError
from airflow_dbtlite.planning.options import as_tuple
from airflow_dbtlite.provider.compat import internals, sdk
from airflow_dbtlite.templating.jinja.sandbox import verbatim

FORM: Mapping[str, Mapping[str, Any]] = {
    "select": {
        "default": None,
        "type": ["null", "string", "array"],
        "description": "Build only these nodes, in dbt's selection syntax, such as +orders or tag:hourly.",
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
}


def add_to_form(dag: sdk.DAG) -> None:
    """Add `select`, `vars` and `full_refresh` to the DAG's params, and so to its trigger form.

    Call this after adding the tasks, each of which would otherwise copy and serialize the params.
    """
    for name, param in FORM.items():
        if name not in dag.params:
            dag.params[name] = sdk.Param(**param)


class Parameters(Struct, frozen=True):
    """The `select`, `vars` and `full_refresh` that a run was triggered with."""

    select: tuple[str, ...] = ()
    vars: Mapping[str, Any] = {}
    full_refresh: bool = False

    @classmethod
    def of(cls, context: sdk.Context) -> Parameters:
        # One of our tasks imports the DAG without the form, which Airflow is slow to validate.
        internals.add_params(context, {name: param["default"] for name, param in FORM.items()})
        given = {**context["params"], **(context["dag_run"].conf or {})}
        select, vars, full_refresh = (given.get(name) for name in FORM)
        words = select if isinstance(select, list) else [select or ""]
        if not all(isinstance(word, str) for word in words):
            raise _refusal("select", select, 'text or a list of texts, such as "+orders"')
        if not isinstance(vars, dict | None):
            raise _refusal("vars", vars, 'an object, such as {"region": "eu"}')
        if not isinstance(full_refresh, bool | None):
            raise _refusal("full_refresh", full_refresh, "true or false, without quotes")
        return cls(
            as_tuple([word for word in words if word.strip()]),
            {name: verbatim(value) for name, value in (vars or {}).items()},
            bool(full_refresh),
        )


def _refusal(name: str, value: object, wanted: str) -> CompileError:
    return CompileError(f"The run's parameter `{name}` is {value!r}. Trigger a new run with {wanted}.")
