"""Measuring a source table's age against its limits."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import UTC, datetime, tzinfo
from typing import Any

from airflow_dbtlite.errors import CompileError
from airflow_dbtlite.execution.results import Age, Result, Status
from airflow_dbtlite.manifest.nodes import NO_LOAD_TIME, Freshness, Node
from airflow_dbtlite.templating.context.running import RunContext
from airflow_dbtlite.templating.context.statements import StoredResult
from airflow_dbtlite.warehouses.outcome import Outcome
from airflow_dbtlite.warehouses.relation import Relation

NEVER = datetime(1, 1, 1, tzinfo=UTC)


def check_freshness(context: RunContext, node: Node) -> Result:
    rules, relation = node.freshness, context.engine.relation_of(node)
    if rules is None:
        raise CompileError(
            "This source table has no `freshness` to check. Give it `warn_after` or `error_after`."
        )
    if rules.loaded_at_query:
        query = context.render(rules.loaded_at_query, context.settings.file_of(node), node.line)
        outcome = _collected(context, "collect_freshness_custom_sql", relation, query)
    elif rules.loaded_at_field:
        outcome = _collected(context, "collect_freshness", relation, rules.loaded_at_field, rules.filter)
    elif context.warehouse.records_last_change:
        outcome = _last_change(context, relation)
    else:
        raise CompileError(NO_LOAD_TIME)
    age = age_of(outcome.rows[0], context.invocation.load_zone)
    status, message = grade(age, rules, context.invocation.loaded_through, context.invocation.age_at)
    return Result(
        unique_id=node.unique_id,
        status=status,
        message=f"{node.source_name}.{node.name} {message}.",
        adapter_response=outcome.response.to_dict(),
        compiled_code=context.session.last_sql if context.session else None,
        age=age,
    )


def _collected(context: RunContext, macro: str, *args: Any) -> Outcome:
    context.call(macro, *args)
    outcome = context.statements.outcome(macro)
    if outcome is None or len(outcome.rows) != 1 or len(outcome.column_names) != 2:
        raise CompileError(
            f"{macro} must store one row of max_loaded_at and snapshotted_at, under its own name."
        )
    return outcome


def _last_change(context: RunContext, relation: Relation) -> Outcome:
    result = context.call("get_relation_last_modified", relation.information_schema(), [relation])
    outcome = result.outcome() if isinstance(result, StoredResult) else None
    if outcome is None or len(outcome.rows) > 1 or len(outcome.column_names) != 4:
        raise CompileError(
            "get_relation_last_modified must return the result of a statement with one row a table: "
            "schema, identifier, last_modified and snapshotted_at."
        )
    if not outcome.rows:
        raise CompileError(
            f"{relation} does not exist, or this role may not see it. "
            "Check the source's database, schema, identifier and quoting."
        )
    return outcome


def age_of(row: Sequence[Any], zone: tzinfo | None) -> Age:
    """Read a row that ends in the load time and the time now. `zone` is that of a load time without one."""
    return Age(_moment(row[-2], zone or UTC), _moment(row[-1], UTC))


def _moment(value: Any, zone: tzinfo) -> datetime:
    if value is None:
        return NEVER
    if not isinstance(value, datetime):
        kind = "text" if isinstance(value, str) else f"a {type(value).__name__}"
        raise CompileError(f"The load time is {kind}, not a timestamp. Cast it in `loaded_at_field`.")
    return (value if value.tzinfo else value.replace(tzinfo=zone)).astimezone(UTC)


def grade(
    age: Age, rules: Freshness, loaded_through: datetime | None, age_at: datetime | None = None
) -> tuple[Status, str]:
    state = f"is {_spoken(age.seconds)} old"
    if age_at and age_at < age.snapshotted_at:
        age = Age(age.max_loaded_at, age_at)
        state = f"was {_spoken(age.seconds)} old at the end of this run's interval"
        if age.seconds < 0:
            state = "has been loaded since the end of this run's interval"
    if age.max_loaded_at == NEVER:
        state = "has no rows with a load time"
    if rules.error_after and age.seconds > rules.error_after.limit.total_seconds():
        return "error", f"is stale: it {state}, and its limit is {rules.error_after} (error_after)"
    if loaded_through and age.max_loaded_at < loaded_through:
        return "error", f"is behind: it {state}, and this run needs data loaded through {loaded_through}"
    if rules.warn_after and age.seconds > rules.warn_after.limit.total_seconds():
        return "warn", f"is late: it {state}, and it warns after {rules.warn_after} (warn_after)"
    return "pass", f"is fresh: it {state}"


def _spoken(seconds: float) -> str:
    for unit, size, least in (("days", 86400, 3), ("hours", 3600, 2), ("minutes", 60, 2)):
        if seconds >= least * size:
            return f"{round(seconds / size, 1):g} {unit}"
    return f"{max(seconds, 0):.0f} s"
