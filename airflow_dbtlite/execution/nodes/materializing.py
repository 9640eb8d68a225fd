"""Calling a node's materialization, and reading its outcome."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from msgspec.structs import replace

from airflow_dbtlite.errors import CompileError
from airflow_dbtlite.execution.compiling import compile_node
from airflow_dbtlite.execution.nodes.samples import sample_of
from airflow_dbtlite.execution.results import Result, Status
from airflow_dbtlite.manifest.nodes import Node
from airflow_dbtlite.templating.context.running import RunContext
from airflow_dbtlite.templating.languages import check_language
from airflow_dbtlite.warehouses.relation import Relation


def build(context: RunContext, node: Node) -> Result:
    """Build a model, seed, snapshot or function."""
    if node.language != "sql":
        check_language(context.engine.macros, node)
    macro = context.engine.macros.materialization(node.config["materialized"])
    returned = context.bind(macro)()
    relations = returned.get("relations") if isinstance(returned, Mapping) else None
    main = context.statements.outcome("main")
    if not isinstance(relations, list) or not all(isinstance(relation, Relation) for relation in relations):
        problem = "must end with return({'relations': [...]}), listing the relations that it built"
    elif main is None:
        problem = "must run a statement named 'main'"
    else:
        _mark_borrowing(context, relations)
        response = main.response
        return Result(
            unique_id=node.unique_id,
            status="success",
            message=str(response),
            adapter_response=response.to_dict(),
        )
    raise CompileError(
        f"The materialization '{node.materialized}' {problem}.", context.file_of(macro), macro.line
    )


def _mark_borrowing(context: RunContext, relations: Iterable[Relation]) -> None:
    """A pull request's views must not stop production, whose own are in the state's schemas."""
    if (deferral := context.invocation.deferral) and context.session:
        schemas = {str(other["schema"]).lower() for other in deferral.relations.values()}
        for relation in relations:
            if (relation.is_view or relation.is_materialized_view) and str(
                relation.schema
            ).lower() not in schemas:
                context.session.mark_borrowing(relation)


def build_function(context: RunContext, node: Node) -> Result:
    """Create a function, and then each of its overloads."""
    for problem in node.problems:
        raise CompileError(problem.message)
    signatures = [context.model | {"compiled_body": context.model["compiled_code"]}]
    for overload in context.model["overloads"]:
        inner = RunContext(context.run, node, context.session)
        overload["compiled_body"] = compile_node(inner, replace(node, raw_code=overload["raw_body"]))
        signatures.append(overload | {"returns": overload["returns"] or context.model["returns"]})
    context.model["signatures"] = signatures
    return build(context, node)


def clone(context: RunContext, node: Node) -> Result:
    returned = context.bind(context.engine.macros.materialization("clone"))()
    _mark_borrowing(context, returned.get("relations", ()) if isinstance(returned, Mapping) else ())
    response = main.response if (main := context.statements.outcome("main")) else None
    return Result(
        unique_id=node.unique_id,
        status="success",
        message=str(response or "No-op"),
        adapter_response=response.to_dict() if response else {},
    )


def point_to_latest(context: RunContext, node: Node) -> None:
    """Build the view by which a model's latest version is read. It has the model's grants, and no hooks."""
    config = node.config | {"materialized": "view", "pre-hook": [], "post-hook": [], "persist_docs": {}}
    sql = f"select * from {context.relations.to_write(node)}"
    key, details = f"{node.unique_id}__latest_version_pointer", node.details | {"language": "sql"}
    view = replace(node, unique_id=key, alias=node.pointer, config=config, details=details)
    inner = RunContext(context.run, view, context.session)
    inner.model.update(compiled=True, compiled_code=sql, compiled_sql=sql)
    prepare(inner)
    build(inner, view)


def test(context: RunContext, node: Node) -> Result:
    """Run a data test, and grade it by its severity and thresholds."""
    config = node.config
    context.bind(context.engine.macros.materialization(config["materialized"]))()
    main = context.statements.outcome("main")
    if main is None or len(main.rows) != 1 or len(main.column_names) != 3:
        raise CompileError(
            "A test must give one row of failures, should_warn and should_error. Check its `fail_calc`."
        )
    row = dict(zip((name.lower() for name in main.column_names), main.rows[0], strict=True))
    if row.get("failures") is None:
        raise CompileError(
            f"The test's `fail_calc`, {config['fail_calc']}, gave null. Wrap it in coalesce(..., 0)."
        )

    status: Status = "pass"
    should_error, should_warn = _verdict(row, "should_error"), _verdict(row, "should_warn")
    if config["severity"].lower() == "error" and should_error:
        status, rule = "fail", f"it fails if {config['error_if']}"
    elif should_warn:
        is_error = context.invocation.warn_error_options.is_error("LogTestResult", "RunResultWarning")
        status, rule = "fail" if is_error else "warn", f"it warns if {config['warn_if']}"
    failures = 0 if status == "pass" else int(row["failures"])
    relation = str(context.relations.to_write(node)) if writes(context, node) else None
    message = None
    if status != "pass":
        rows = f" See them with: select * from {relation}" if relation else ""
        message = f"Got {row['failures']} result{'' if failures == 1 else 's'}, and {rule}.{rows}"
    return Result(
        unique_id=node.unique_id,
        status=status,
        message=message,
        failures=failures,
        adapter_response=main.response.to_dict(),
        relation_name=relation,
        sample=sample_of(context, node, relation) if status == "fail" else None,
    )


def _verdict(row: Mapping[str, Any], name: str) -> bool:
    """Read a test's `should_warn` or `should_error`. Some overrides of `get_test_sql` give them as text."""
    word = str(row.get(name)).lower()
    if word not in ("true", "t", "1", "yes", "y", "on", "false", "f", "0", "no", "n", "off"):
        raise CompileError(
            f"get_test_sql gave {row.get(name)!r} as `{name}`, which is neither true nor false."
        )
    return word in ("true", "t", "1", "yes", "y", "on")


def writes(context: RunContext, node: Node) -> bool:
    """Tell whether running the node builds a relation. For a test, that is its stored failures."""
    stored = node.config.get("store_failures", True)
    return (
        bool(context.invocation.store_failures if stored is None else stored) or node.resource_type != "test"
    )


def prepare(context: RunContext) -> None:
    """Create the node's schema and lock its relation, before its SQL is rendered and looks at either."""
    node = context.node
    if node is None or not writes(context, node):
        return
    for clash in (problem for problem in node.problems if problem.is_clash):
        raise CompileError(clash.message)
    if not node.schema:
        raise CompileError("generate_schema_name gave no name for this node. Make it return one.")
    limit = context.warehouse.max_name_bytes
    for name in (node.schema, node.alias):
        if limit and name and len(name.encode()) > limit:
            raise CompileError(
                f"The name '{name}' is longer than this warehouse's {limit} bytes. Shorten it."
            )
    relation = context.relations.to_write(node)
    context.adapter.ensure_schema(relation)
    if context.session:
        context.session.lock_for_build(relation)
