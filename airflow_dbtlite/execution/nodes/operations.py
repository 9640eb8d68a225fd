"""Project hooks and `run-operation`."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any, NoReturn

from msgspec import structs, to_builtins

from airflow_dbtlite.errors import CompileError, did_you_mean
from airflow_dbtlite.execution.results import Result
from airflow_dbtlite.manifest.documents import node_document
from airflow_dbtlite.manifest.nodes import REFERABLE, Macro, Node
from airflow_dbtlite.templating.context.objects import refuse
from airflow_dbtlite.templating.context.running import Run, RunContext
from airflow_dbtlite.templating.jinja.scope import Members
from airflow_dbtlite.templating.lookup import BUILT_IN

_LACKING_IN_NODE = (
    "node_info",
    "search_name",
    "empty",
    "extra_ctes",
    "config_call_dict",
    "get_materialization",
)


class Record(dict[str, Any]):
    """A mapping that templates can use as they would one of dbt's objects."""

    def to_dict(self, **_: Any) -> dict[str, Any]:
        return dict(to_builtins(self, enc_hook=str))


class NodeRecord(Record):
    """A result's node."""

    def __missing__(self, key: str) -> NoReturn:
        if key in _LACKING_IN_NODE:
            refuse(f"node.{key}")
        raise KeyError(key)


class Config(Record):
    """A node's config, in which whatever is not set is null."""

    def __missing__(self, key: str) -> None:
        return None


class Word(str):
    """Text that templates can use as they would a member of one of dbt's enums."""

    @property
    def value(self) -> str:
        return str(self)


def end_of_run_members(run: Run, results: Sequence[Result], gates: Sequence[Result]) -> Members:
    """Return the names that only `on-run-end` has. Packages expect no source in a build's `results`."""
    checks = [r for r in (*gates, *results) if r.unique_id.startswith("source.") and r.status != "skipped"]

    def places() -> list[tuple[str | None, str | None]]:
        built = (
            run.manifest.node(r.unique_id) for r in results if r.status not in ("error", "fail", "skipped")
        )
        return list(dict.fromkeys((n.database, n.schema) for n in built if n.has_rows and not n.source_name))

    return {
        "results": lambda: list(map(partial(_result_record, run), results)),
        "freshness_results": lambda: list(map(partial(_result_record, run), checks)),
        "database_schemas": places,
        "schemas": lambda: list(dict.fromkeys(schema for _, schema in places())),
    }


def _result_record(run: Run, result: Result) -> Record:
    built = run.manifest.node(result.unique_id)
    node = NodeRecord(node_document(built, run.manifest.settings))
    node.update(
        config=Config(node["config"]),
        resource_type=Word(built.resource_type),
        identifier=built.alias,
        is_ephemeral=built.is_ephemeral,
        is_relational=bool(built.relation_name),
        should_store_failures=built.resource_type == "test" and bool(result.relation_name),
        depends_on_nodes=list(built.parents),
        depends_on_macros=list(built.macros),
        is_ephemeral_model=built.is_ephemeral,
        is_refable=built.resource_type in REFERABLE,
        is_versioned=built.version is not None,
        is_latest_version=built.version is not None and str(built.version) == str(built.latest_version),
        is_external_node=built.is_foreign,
        file_id=f"{built.package_name}://{built.original_file_path}",
    )
    if result.compiled_code is not None:
        node.update(compiled=True, compiled_code=result.compiled_code)
    record = Record(
        node=node,
        status=Word(result.status),
        message=result.message,
        failures=result.failures,
        timing=[Record(structs.asdict(timing)) for timing in result.timing],
        thread_id=result.thread_id,
        execution_time=result.execution_time,
        adapter_response=result.adapter_response,
        agate_table=None,
        skipped=result.status == "skipped",
        batch_results=result.batches and structs.asdict(result.batches),
    )
    if age := result.age:
        record.update(max_loaded_at=age.max_loaded_at, snapshotted_at=age.snapshotted_at, age=age.seconds)
    return record


def run_hook(context: RunContext, node: Node) -> Result:
    sql = context.model["compiled_code"]
    response = context.adapter.execute(sql)[0] if sql.strip() else None
    return Result(
        unique_id=node.unique_id,
        status="success",
        message=f"{node.name} passed",
        failures=0,
        adapter_response=response.to_dict() if response else {},
    )


def find_operation(run: Run, written: str) -> Macro:
    """A bare name is looked up in the project, then among the built-ins, then in any package."""
    index, root = run.engine.macros, run.manifest.settings.name
    package, _, name = written.rpartition(".")
    if macro := index.first(
        (owner, name) for owner in ([package] if package else [root, BUILT_IN, *index.names])
    ):
        return macro
    known = (macro for owner, macros in index.names.items() if owner != BUILT_IN for macro in macros)
    raise CompileError(f"There is no macro '{written}'.{did_you_mean(name, known)}")
