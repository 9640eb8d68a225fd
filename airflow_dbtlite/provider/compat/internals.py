"""What we need from Airflow that its public interface does not promise."""

from __future__ import annotations

import sys
from collections.abc import Callable, Collection, Mapping
from importlib import import_module
from typing import Any

from airflow_dbtlite.provider.compat import sdk


def file_that_made(instance: object) -> str:
    """Return the file that called the constructor, past those of any subclasses."""
    frame = sys._getframe(1)
    while (
        frame.f_back
        and frame.f_code.co_argcount
        and frame.f_locals.get(frame.f_code.co_varnames[0]) is instance
    ):
        frame = frame.f_back
    return frame.f_code.co_filename


def calling_file() -> str:
    """Return the file that called the function that calls this one."""
    return sys._getframe(2).f_code.co_filename


def set_dag_file(dag: sdk.DAG, file: str) -> None:
    """Set the file that a DAG belongs to.

    Airflow takes the file of a DAG's caller, which would be one of ours. `dag.folder` follows from it.
    """
    dag.fileloc = file


def register(dag: sdk.DAG) -> None:
    """Let Airflow find a DAG that is in no variable of its file."""
    with dag:
        pass


def unvalidated_params(dag: sdk.DAG) -> dict[str, Any]:
    """Return a DAG's params. Reading one by its key would validate it, which every task would pay for."""
    given = {name: dag.params.get_param(name) for name in dag.params}
    return {name: param.value for name, param in given.items() if param.has_value or param.value is None}


def add_params(context: sdk.Context, defaults: Mapping[str, Any]) -> None:
    """Give a running task the params that its DAG was imported without."""
    for name, value in defaults.items():
        context["params"].setdefault(name, value)


def used_ids(group: sdk.TaskGroup) -> Collection[str | None]:
    """Return the ids of all the tasks and groups of the group's DAG."""
    return group.used_group_ids


def tasks_built(dag: sdk.DAG) -> Mapping[str, Any]:
    """Return the tasks that this import has made, by id."""
    return dict(dag.task_dict.items())


def keep_outlets(task: Any, keeps: Callable[[Any], bool]) -> None:
    """Drop outlets while a task runs. Airflow emits events for those that it has when it ends."""
    task.outlets = list(filter(keeps, task.outlets))


def call_on_success(task: Any, callback: Callable[[sdk.Context], object]) -> None:
    """Add a callback while a task runs. Airflow 3 calls it once the success is stored, and 2 just before."""
    others = task.on_success_callback or []
    task.on_success_callback = [callback, *(others if isinstance(others, list | tuple) else [others])]


def is_dag_processor() -> bool:
    """Tell Airflow's DAG processor, or a worker, from a user's own import of a DAG file."""
    if not sdk.AIRFLOW_3:
        return str(import_module("multiprocessing").current_process().name).startswith("DagFileProcessor")
    runner = sys.modules.get("airflow.sdk.execution_time.task_runner")
    return type(getattr(runner, "SUPERVISOR_COMMS", None)).__name__ == "CommsDecoder"


def is_failed_deferral(next_method: str) -> bool:
    """Tell whether a task is resumed because its trigger failed or timed out."""
    return next_method == "__fail__"


def store_rendered_fields(context: sdk.Context) -> None:
    """Save the task's template fields as they are now. Airflow 3 does so itself, when the task ends."""
    if not sdk.AIRFLOW_3:
        fields = import_module("airflow.models.renderedtifields").RenderedTaskInstanceFields
        fields(context["ti"], render_templates=False).write()


def stored_xcom(dag_id: str, run_id: str, task_id: str, key: str) -> Any:
    """Return an XCom or None, in the web server, which has no running task to ask."""
    from airflow.utils.session import create_session

    models = import_module("airflow.models.xcom")
    if not sdk.AIRFLOW_3:
        return models.XCom.get_one(dag_id=dag_id, run_id=run_id, task_id=task_id, key=key)
    with create_session() as session:
        rows = session.query(models.XComModel).filter_by(
            dag_id=dag_id, run_id=run_id, task_id=task_id, key=key
        )
        row = rows.first()
        return row and import_module("airflow.sdk.execution_time.xcom").XCom.deserialize_value(row)


def skip_tasks(context: sdk.Context, task_ids: Collection[str]) -> None:
    """Skip tasks at any depth below the running one. On Airflow 3 this ends it, as a success."""
    if sdk.AIRFLOW_3:
        raise sdk.DownstreamTasksSkipped(tasks=list(task_ids))
    run: Any = context["dag_run"]
    tasks = [context["dag"].get_task(key) for key in task_ids]
    import_module("airflow.models.skipmixin").SkipMixin().skip(run, run.execution_date, tasks)
