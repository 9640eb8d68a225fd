"""The task that calls a macro."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

from airflow_dbtlite.errors import CompileError
from airflow_dbtlite.provider.compat import sdk
from airflow_dbtlite.provider.operators.base import ProjectOperator
from airflow_dbtlite.provider.run.outcomes import airflow_errors, log_result, raise_failures
from airflow_dbtlite.provider.run.task_run import TaskRun
from airflow_dbtlite.provider.target import Target


class DbtLiteRunOperationOperator(ProjectOperator):
    """Call a macro of the project, as `dbt run-operation` does.

    .. code-block:: python

        DbtLiteRunOperationOperator(
            task_id="grant", project_dir="dbt/shop", target=target, macro="grant_select", args={"role": "bi"}
        )

    :param macro: its name, or `package.name`.
    :param args: its keyword arguments. Airflow renders them as templates, and the macro gets them as values.
    :param vars: values for `var()`, above the target's and the project's.
    """

    ui_color = "#fde7dd"
    template_fields = ("args",)

    def __init__(
        self,
        *,
        project_dir: str | os.PathLike[str],
        target: Target,
        macro: str,
        args: Mapping[str, Any] | None = None,
        vars: Mapping[str, Any] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(project_dir=project_dir, target=target, vars=vars, **kwargs)
        self.macro = macro
        self.args = args

    def execute(self, context: sdk.Context) -> None:
        with airflow_errors():
            if not isinstance(args := self.args or {}, Mapping):
                raise CompileError(f"args must be a dictionary, not a {type(args).__name__}.")
            options = TaskRun(self._project, context).args() | {"macro": self.macro, "args": dict(args)}
        with self._runner(context, which="run-operation", args=options) as runner:
            result = runner.run_operation(self.macro, args)
        self._results = [result]
        log_result(result)
        raise_failures([result])
