"""The public surface as data, read through that surface alone. It runs in the process that has Airflow."""

import inspect

FILES = {
    "models/sources.yml": """
sources:
  - name: raw
    config: {loaded_at_field: loaded_at, freshness: {error_after: {count: 1, period: day}}}
    tables: [{name: orders}]
models:
  - name: orders
    columns:
      - name: id
        data_tests: [unique, {relationships: {arguments: {to: "ref('countries')", field: id}}}]
  - {name: prices, latest_version: 2, versions: [{v: 1}, {v: 2}]}
unit_tests:
  - {name: one, model: prices, versions: {include: [2]}, given: [], expect: {rows: [{id: 1}]}}
exposures:
  - {name: board, type: dashboard, owner: {name: Sales}, depends_on: ["ref('orders')"]}
""",
    "models/staging/orders.sql": "select id from {{ source('raw', 'orders') }}",
    "models/marts/Net sales.sql": "select * from {{ ref('orders') }}",
    "models/prices_v1.sql": "select 1 as id",
    "models/prices_v2.sql": "select 1 as id",
    "seeds/countries.csv": "id\n1\n",
    "snapshots/history.sql": "{% snapshot history %}{{ config(unique_key='id', strategy='check', check_cols='all') }}"
    "select * from {{ ref('orders') }}{% endsnapshot %}",
    "tests/positive.sql": "select * from {{ ref('orders') }} where id < 0",
}
TARGETS = {
    "duckdb": {},
    "postgres": {"type": "postgres", "conn_id": "warehouse", "database": "analytics"},
    "postgres with a host": {"type": "postgres", "database": "analytics", "host": "DB.example"},
    "snowflake": {"type": "snowflake", "database": "analytics", "account": "acme-prod"},
}


def signatures():
    import airflow_dbtlite

    def parameters(name):
        value = getattr(airflow_dbtlite, name)
        found = inspect.signature(value.__init__ if inspect.isclass(value) else value).parameters.values()
        return [str(p.replace(annotation=p.empty)) + " (keyword)" * (p.kind == p.KEYWORD_ONLY) for p in found]

    return {name: parameters(name) for name in airflow_dbtlite.__all__ if name != "__version__"}


def flags():
    from airflow_dbtlite.cli.main import dbtlite

    commands = {"": dbtlite} | {
        name: dbtlite.get_command(None, name) for name in [*dbtlite.list_commands(None), "list"]
    }
    commands |= {
        f"{group} {name}": c for group in ("source", "docs") for name, c in commands[group].commands.items()
    }
    return {
        name: sorted(flag for param in command.params for flag in (*param.opts, *param.secondary_opts))
        for name, command in commands.items()
    }


def dags(folder):
    from airflow_dbtlite import DbtLiteDag, FreshnessGate, Target, job_dags

    def uris(dag):
        return sorted({asset.uri for task in dag.tasks for asset in (*task.inlets, *task.outlets)})

    def make(target=None, **arguments):
        return DbtLiteDag("shop", project_dir=folder, target=Target(**target or {}), **arguments)

    # These reach the constructor through **kwargs, so its signature does not show them.
    everything = make(
        select=["*"], exclude=None, selector=None, tests="each", freshness=FreshnessGate(), vars={"a": 1},
        on_warning_callback=print, operator_args={"retries": 1}, artifacts_path="/tmp/artifacts", exposures={"board": print},
        publish_docs=True,
    )  # fmt: skip
    jobs = job_dags("shop", jobs={"all": "*"}, project_dir=folder, target=Target())
    return {
        "task ids": {
            mode: sorted(make(tests=mode).task_ids) for mode in ("grouped", "each", "inline", "none")
        },
        "group ids": sorted(filter(None, everything.task_group.get_task_group_dict())),
        "run parameters": sorted(everything.params),
        "asset URIs": {name: uris(make(target)) for name, target in TARGETS.items()}
        | {dag_id: [uri for uri in uris(dag) if "job" in uri] for dag_id, dag in jobs.items()},
    }


def describe(folder):
    return {"signatures": signatures(), "flags": flags(), **dags(folder)}


def stored_trigger_reopens(classpath, kwargs):
    from pkgutil import resolve_name

    return resolve_name(classpath)(**kwargs).serialize()
