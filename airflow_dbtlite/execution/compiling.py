"""Rendering a node to the SQL that it runs."""

from __future__ import annotations

from airflow_dbtlite.errors import CompileError, WarehouseError, located
from airflow_dbtlite.execution.ctes import with_ctes
from airflow_dbtlite.manifest.nodes import Node
from airflow_dbtlite.templating.context.generic_tests import call_test, find_test_macro, render_arguments
from airflow_dbtlite.templating.context.running import RunContext


def compile_node(context: RunContext, node: Node) -> str:
    """Return the node's SQL with its ephemeral ancestors spliced in, and show it to templates as `sql`."""
    body = render_node(context, node)
    sql = (
        with_ctes(body, _ephemerals(context), context.warehouse.dialect)
        if context.invocation.injects_ctes
        else body
    )
    context.model.update(compiled=True, compiled_code=sql, compiled_sql=sql)
    # The node's own text may have read these names while they were still empty.
    context.values.update(sql=sql, compiled_code=sql)
    return sql


def foreign_keys(context: RunContext, node: Node) -> dict[str, str]:
    """Return the relation that each `to` of the node's constraints names."""
    owners = (node.details, *node.columns.values())
    listed = (constraint for owner in owners for constraint in owner.get("constraints", ()))
    return {
        c["to"]: str(context.adapter.constraint_parent(c))
        for c in listed
        if c["type"] == "foreign_key" and c["to"]
    }


def render_node(context: RunContext, node: Node) -> str:
    path = context.settings.file_of(node)
    with located(path, node.line):
        if (node.resource_type, node.language) == ("model", "python"):
            return f"{node.raw_code}\n\n{context.call('py_script_postfix', context.model)}"
        if test := node.generic_test:
            return call_test(
                context, node, find_test_macro(context, test), render_arguments(context, node, test)
            )
        return context.render(node.raw_code, path, node.line)


def _ephemerals(context: RunContext) -> dict[str, str]:
    """Return the SQL of each ephemeral ancestor, after that of its own."""
    ctes: dict[str, str] = {}
    # Not recursion, which a long chain would exhaust.
    unfinished = {"": ("", context)}
    while unfinished:
        name, (body, child) = next(reversed(unfinished.items()))
        if missing := next(
            (key for key in child.ephemerals if key not in ctes and key not in unfinished), None
        ):
            inner = child.for_ephemeral(parent := child.ephemerals[missing])
            try:
                unfinished[missing] = render_node(inner, parent), inner
            except (CompileError, WarehouseError):
                context.failed_ephemeral = parent.unique_id
                raise
        else:
            del unfinished[name]
            ctes[name] = body
    del ctes[""]
    return ctes
