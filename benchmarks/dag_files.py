"""The DAG file of each side. Every one leaves its DAGs in a dictionary, `dags`."""

from __future__ import annotations

import json
import shlex
import sys
from dataclasses import dataclass
from pathlib import Path

from benchmarks.workbench import SCHEMA, Workbench
from tests.support.postgres import Database

Shapes = dict[str, dict[str, list[str]]]  # by DAG and task, the tasks that it waits for
PYTHON = Path(sys.executable)
CONNECTION = "warehouse"

DBTLITE = """\
from airflow_dbtlite import DbtLiteDag, Target

target = Target(type="postgres", conn_id={connection!r}, database={database!r}, schema={schema!r})
dag = DbtLiteDag({dag_id!r}, schedule=None, project_dir={project!r}, target=target, **{options!r})
dags = {{dag.dag_id: dag}}
"""

MANY = """\
from airflow_dbtlite import Target, project_dags

dags = project_dags(
    {folder!r}, target=lambda project: Target(type="postgres", conn_id={connection!r}, schema=project.name)
)
"""

FLOOR = """\
import json

from airflow.sdk import DAG, BaseOperator, get_parsing_context


class SelectOne(BaseOperator):
    def execute(self, context):
        from airflow.providers.postgres.hooks.postgres import PostgresHook

        assert PostgresHook({connection!r}).get_first("select 1")[0] == 1


running = get_parsing_context()
if running.task_id:
    shapes = {{running.dag_id: {{running.task_id: []}}}}
else:
    with open({shapes!r}) as file:
        shapes = json.load(file)
dags = {{}}
for dag_id, shape in shapes.items():
    with DAG(dag_id, schedule=None) as dags[dag_id]:
        tasks = {{task_id: SelectOne(task_id=task_id) for task_id in shape}}
        # As dbtlite does: set_upstream takes quadratic time, which would flatter the ratio.
        for task_id, upstream in shape.items():
            tasks[task_id].upstream_task_ids.update(upstream)
            for other in upstream:
                tasks[other].downstream_task_ids.add(task_id)
"""

COSMOS = """\
from cosmos.airflow.dag import DbtDag
from cosmos.config import ExecutionConfig, ProfileConfig, ProjectConfig, RenderConfig
from cosmos.constants import ExecutionMode, InvocationMode, LoadMode

project = {project!r}
dag = DbtDag(
    dag_id={dag_id!r},
    schedule=None,
    project_config=ProjectConfig(
        project, manifest_path=project + "/target/manifest.json", install_dbt_deps=False, partial_parse=True
    ),
    profile_config=ProfileConfig("bench", "dev", profiles_yml_filepath=project + "/profiles.yml"),
    render_config=RenderConfig(load_method=LoadMode.DBT_MANIFEST, emit_datasets=False),
    execution_config=ExecutionConfig(ExecutionMode({mode!r}), invocation_mode=InvocationMode.DBT_RUNNER),
    operator_args={operator_args!r},
)
dags = {{dag.dag_id: dag}}
"""

ONE_COMMAND = """\
from airflow.providers.standard.operators.bash import BashOperator
from airflow.sdk import DAG

with DAG({dag_id!r}, schedule=None) as dag:
    BashOperator(task_id={task_id!r}, bash_command={command!r}, cwd={project!r})
dags = {{dag.dag_id: dag}}
"""


@dataclass(frozen=True)
class DagFile:
    dag_id: str
    text: str
    python: Path = PYTHON  # of the environment that can import it


def dbtlite(project: Path, database: Database, tests: str = "grouped", **others: object) -> DagFile:
    dag_id, options = "_".join(["dbtlite", tests, *others]), {"tests": tests, **others}
    place = {"connection": CONNECTION, "database": database.name, "schema": SCHEMA}
    return DagFile(dag_id, DBTLITE.format(dag_id=dag_id, project=str(project), options=options, **place))


def many(folder: Path, first: str) -> DagFile:
    return DagFile(first, MANY.format(folder=str(folder), connection=CONNECTION))


def floor(bench: Workbench, shapes: Shapes) -> DagFile:
    renamed = {f"floor_{dag_id}": shape for dag_id, shape in shapes.items()}
    file = bench.folder("floor") / "shapes.json"
    file.write_text(json.dumps(renamed))
    return DagFile(next(iter(renamed)), FLOOR.format(shapes=str(file), connection=CONNECTION))


def cosmos(python: Path, project: Path, mode: str) -> DagFile:
    """The project must have been parsed by dbt, into its own target/."""
    dag_id = f"cosmos_{mode}"
    # A watcher's sensors otherwise look for a result only every ten seconds. Deferred ones start a second
    # process each, and Airflow fails one that is woken before the scheduler has seen it defer.
    operator_args = {"poke_interval": 1, "deferrable": False} if mode == "watcher" else {}
    text = COSMOS.format(dag_id=dag_id, project=str(project), mode=mode, operator_args=operator_args)
    return DagFile(dag_id, text, python)


def dbt_build(dbt: Path, project: Path, task_id: str) -> DagFile:
    command = shlex.join([str(dbt), "build"])
    text = ONE_COMMAND.format(dag_id="dbt_build", task_id=task_id, command=command, project=str(project))
    return DagFile("dbt_build", text)
