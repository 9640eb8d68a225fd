"""Storing a test's failing rows after the build has ended, since its rollback would take them along."""

from __future__ import annotations

import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from itertools import count
from pathlib import Path

from msgspec.structs import replace

from airflow_dbtlite.execution.nodes import materializing
from airflow_dbtlite.execution.results import Result
from airflow_dbtlite.execution.wap.candidate import CandidateSession
from airflow_dbtlite.manifest.nodes import Node
from airflow_dbtlite.templating.context.running import RunContext
from airflow_dbtlite.warehouses.relation import Relation


def without_storing(test: Node) -> Node:
    return replace(test, config=test.config | {"store_failures": False, "store_failures_as": None})


class StoredFailures:
    """The rows of one build's tests, from when they are found until they are stored."""

    def __init__(self, session: CandidateSession) -> None:
        self._session = session
        self._saved: dict[str, tuple[Relation, Callable[[], object]]] = {}
        self._files, self._numbers = ExitStack(), count()

    def __contains__(self, test: Node) -> bool:
        return test.unique_id in self._saved

    def save(self, context: RunContext, test: Node) -> None:
        """Keep the rows of a test that has just run in this context."""
        main, limit = context.statements.outcome("main"), test.config.get("limit")
        if test.config["fail_calc"] == "count(*)" and main and not main.rows[0][0]:
            limit = 0
        sql = f"select * from (\n{context.model['compiled_code']}\n) dbt_internal_test"
        sql += "" if limit is None else f" limit {limit}"
        helper = context.call(
            "make_temp_relation", self._session.relation, f"__dbt_rows{next(self._numbers)}"
        )
        file = Path(self._files.enter_context(tempfile.TemporaryDirectory(prefix="dbtlite-")), "rows")
        restore = self._session.support.save_rows(self._session.text_of(sql), helper, file)
        self._saved[test.unique_id] = helper, restore

    def store(self, context: RunContext, test: Node, *, is_published: bool) -> Result:
        """Build a test's own relation, in a context that has compiled it."""
        assert context.session is not None
        helper, restore = self._saved[test.unique_id]
        relation = context.relations.to_write(test)
        # A view can show only rows that were published.
        is_view = is_published and test.config.get("store_failures_as") == "view"
        rows = context.model["compiled_code"] if is_view else f"select * from {helper.render()}"
        if is_view and (limit := test.config.get("limit")) is not None:
            rows += f"\nlimit {limit}"
        materializing.prepare(context)
        context.session.begin()
        restore()
        target = relation.incorporate(type="view" if is_view else "table")
        context.call("_build_relation", context.call("load_relation", target), target, rows, "store_failures")
        context.session.execute(f"drop table {helper.render()}")
        context.session.commit()
        return Result(unique_id=test.unique_id, status="success", relation_name=str(relation))

    def close(self) -> None:
        self._files.close()
