"""Building a microbatch model: its materialization runs once for each batch."""

from __future__ import annotations

import logging
from datetime import UTC, datetime
from functools import cached_property

from msgspec.structs import replace

from airflow_dbtlite.errors import CompileError, WarehouseError
from airflow_dbtlite.execution.compiling import compile_node
from airflow_dbtlite.execution.nodes import materializing
from airflow_dbtlite.execution.nodes.batches import ID_FORMATS, floor, plan_batches, shift
from airflow_dbtlite.execution.results import Result
from airflow_dbtlite.manifest.nodes import Node
from airflow_dbtlite.templating.adapter.base import Adapter
from airflow_dbtlite.templating.context.running import RunContext
from airflow_dbtlite.templating.invocation import Batches, Window
from airflow_dbtlite.warehouses.relation import Relation

log = logging.getLogger(__name__)


class BatchContext(RunContext):
    """The context of one batch, in which parents with an `event_time` show only the batch's rows."""

    def __init__(
        self,
        outer: RunContext,
        node: Node,
        batches: list[Window],
        index: int,
        *,
        held: bool,
        resumes: bool = False,
    ) -> None:
        super().__init__(outer.run, node, outer.session)
        start, end = batches[index]
        self.relations = outer.relations.within((start, end))
        is_last = index == len(batches) - 1
        self._held = held and not is_last
        self.audit, self.ends_build = outer.audit, is_last
        self.batch_id = start.strftime(ID_FORMATS[node.config["batch_size"]])
        config = self.config
        config["__dbt_internal_microbatch_event_time_start"] = start
        config["__dbt_internal_microbatch_event_time_end"] = end
        if index > 0 or resumes:
            config["full_refresh"] = False
        if index > 0:
            config["pre-hook"] = []
        if not is_last:
            config["post-hook"] = []
        self.model["batch"] = {"id": self.batch_id, "event_time_start": start, "event_time_end": end}

    def stage_in(self, node: Node, staging: Relation, number: int) -> None:
        """Build into a helper table. Hooks, grants and comments are for the model's own."""
        self.relations, self.audit = self.relations.redirecting(node, staging), None
        self.config |= {"pre-hook": [], "post-hook": [], "grants": {}, "persist_docs": {}}
        self.config["__dbt_internal_staged_batch"] = number

    @cached_property
    def adapter(self) -> Adapter:
        return _HeldAdapter(self) if self._held else Adapter(self)


class _HeldAdapter(Adapter):
    """An adapter that skips a batch's commit, so that the last batch commits them all."""

    def __init__(self, context: BatchContext) -> None:
        super().__init__(context)
        self._statements = context.statements

    def commit(self) -> None:
        if self._statements.load_result("main") is None:
            super().commit()


def _warn_of_later_batches(node: Node, end: datetime) -> None:
    size = node.config["batch_size"]
    if end < shift(floor(datetime.now(UTC), size), size, -(node.config["lookback"] or 0)):
        log.warning(
            "This first build of %s ends at %s, with the run's interval. Unless later runs catch up from "
            "there, the table will have a gap: backfill it, or trigger a run with full_refresh.",
            *(node.name, end.isoformat()),
        )


def build(context: RunContext, node: Node) -> Result:
    invocation, session = context.invocation, context.session
    assert session is not None
    if invocation.sample and not invocation.event_time:
        invocation = replace(invocation, event_time=invocation.sample)
    replaces = context.call("load_relation", context.lookup("this")) is not None
    from_begin = not context.call("is_incremental")
    # Finished batches went with their table, and a pre-hook that runs again may delete them.
    earlier = invocation.retried_batches.get(node.unique_id) if replaces else None
    resumes = bool(earlier and not node.config["pre-hook"])
    done: list[Window] = list(earlier.successful) if earlier and resumes else []
    if earlier:
        batches = earlier.failed if resumes else sorted(earlier.successful + earlier.failed)
    else:
        batches = plan_batches(node.config, invocation, from_begin=from_begin, replaces=replaces)
        if from_begin and invocation.data_interval:
            _warn_of_later_batches(node, batches[-1][1])
    total = len(done) + len(batches)
    # A later run would take a table that holds only its first batches for a whole one. A command's window
    # adds to what exists, so there each batch can commit by itself, unless it replaces a table.
    is_window = bool(invocation.event_time and not invocation.data_interval)
    held = bool(context.audit) or (from_begin and not resumes and (replaces or not is_window))
    staging = None
    if held and from_begin and not resumes and len(batches) > 1:
        staging = BatchContext(context, node, batches, 0, held=False).call("_begin_staged_batches")

    errors: list[CompileError | WarehouseError] = []
    rows, sql = 0, None
    shared: dict[str, object] = {}
    for index, window in enumerate(batches):
        batch = BatchContext(context, node, batches, index, held=held, resumes=resumes)
        if staging:
            batch.stage_in(node, staging, index + 1)
        elif held:
            shared["is_last"] = index == len(batches) - 1
            batch.config["__dbt_internal_held_batches"] = shared
        log.info("Batch %s of %s (%d of %d)", batch.batch_id, node.name, index + 1, len(batches))
        try:
            sql = compile_node(batch, node)
            rows += max(materializing.build(batch, node).adapter_response.get("rows_affected") or 0, 0)
        except (CompileError, WarehouseError) as error:
            error.message = f"Batch {batch.batch_id}: {error.message}"
            if held or not done:
                raise
            errors.append(error)
            session.rollback()
        else:
            done.append(window)
    if staging:
        last = BatchContext(context, node, batches, len(batches) - 1, held=False)
        last.call("_publish_staged_batches", staging)
    summary = f"{len(done)} of {total} batches"
    return Result(
        unique_id=node.unique_id,
        status="partial success" if errors else "success",
        message="\n".join([summary, *map(str, errors)]),
        failures=len(errors),
        adapter_response={"_message": summary, "rows_affected": rows},
        compiled_code=sql,
        batches=Batches(sorted(done), [window for window in batches if window not in done]),
        retryable=all(isinstance(error, WarehouseError) for error in errors),
    )
