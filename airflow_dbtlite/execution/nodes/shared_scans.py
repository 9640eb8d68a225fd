"""Running a relation's row-wise tests as one query. A test that finds a row then runs by itself."""

from __future__ import annotations

import re
import threading
from collections import defaultdict
from collections.abc import Collection
from functools import cached_property

from airflow_dbtlite.errors import WarehouseError
from airflow_dbtlite.execution.nodes import materializing
from airflow_dbtlite.execution.results import Result
from airflow_dbtlite.manifest.nodes import Node
from airflow_dbtlite.manifest.store import Manifest
from airflow_dbtlite.templating.context.generic_tests import is_literal, render_arguments
from airflow_dbtlite.templating.context.running import RunContext
from airflow_dbtlite.templating.lookup import BUILT_IN
from airflow_dbtlite.templating.watch import WATCH, watching
from airflow_dbtlite.warehouses.outcome import Response

MOST_TESTS = 200  # in one query
_ARGUMENTS = {
    "not_null": {"model", "column_name"},
    "accepted_values": {"model", "column_name", "values", "quote"},
}
_USUAL = {"materialized": "test", "fail_calc": "count(*)", "warn_if": "!= 0", "error_if": "!= 0"}
_COLUMN = re.compile(r'[^\W\d]\w*|"[^"]+"')
# Anything else without quotes may name a column, which the test by itself would not find.
_CONSTANT = re.compile(r"[-+]?\d+(\.\d+)?|true|false|'[^']*'", re.IGNORECASE)
# The tests of one query must agree in these.
_SHARED = ("where", "snowflake_warehouse", "query_tag", "reservation")


class _Scan:
    def __init__(self, tests: list[Node]) -> None:
        self.tests, self.lock = tests, threading.Lock()
        self.data: str | None = None  # the version of the rows that it has read
        self.clean: Collection[str] = ()  # the tests that found nothing
        self.sql, self.response = "", Response("OK")


class SharedScans:
    """The scans of the tests that one command or task runs. Safe to share among threads."""

    def __init__(self, manifest: Manifest, keys: Collection[str]) -> None:
        self._manifest, self._keys = manifest, keys
        self._lock = threading.Lock()

    def test(self, context: RunContext, node: Node) -> Result:
        """Run a data test, unless its relation's scan shows that it passes."""
        with self._lock:
            scan = self._scans.get(node.unique_id)
        if scan and _is_plain(context, node):
            data = watch.data if (watch := WATCH.get()) else ""
            with scan.lock, watching(None):
                if scan.data != data:  # `reuse` must not record a pass for rows that came after the scan
                    scan.data, scan.clean = data, ()
                    _run(scan, context, node)
                is_clean = node.unique_id in scan.clean
            if is_clean:
                context.written, response = scan.sql, scan.response.to_dict()
                return Result(unique_id=node.unique_id, status="pass", failures=0, adapter_response=response)
        return materializing.test(context, node)

    @cached_property
    def _scans(self) -> dict[str, _Scan]:
        groups = defaultdict(list)
        for node in (self._manifest.node(key) for key in self._keys if key.startswith("test.")):
            if node.generic_test and _is_row_wise(node):
                shared = [node.config.get(key) for key in _SHARED]
                groups[
                    repr((node.package_name, node.parents, node.generic_test.kwargs["model"], shared))
                ].append(node)
        parts = (
            tests[n : n + MOST_TESTS] for tests in groups.values() for n in range(0, len(tests), MOST_TESTS)
        )
        return {
            test.unique_id: scan for scan in map(_Scan, parts) if len(scan.tests) > 1 for test in scan.tests
        }


def _is_row_wise(node: Node) -> bool:
    test, config = node.generic_test, node.config
    if not test or test.namespace or not test.kwargs.keys() <= _ARGUMENTS.get(test.name, set()):
        return False
    values = test.kwargs.get("values", [""] if test.name == "not_null" else None)
    return (
        bool(_COLUMN.fullmatch(str(test.kwargs.get("column_name", ""))))
        and isinstance(values, list)
        and bool(values)
        and all(map(is_literal, (*values, test.kwargs.get("quote"))))
        and (test.kwargs.get("quote", True) or all(_CONSTANT.fullmatch(str(value)) for value in values))
        and all(config.get(key) == value for key, value in _USUAL.items())
        and not config.get("sql_header")
        and isinstance(config.get("limit"), int | None)
    )


def _is_plain(context: RunContext, node: Node) -> bool:
    """Tell whether only built-in macros would run the test, and nothing is stored."""
    assert node.generic_test is not None
    macros, name = context.engine.macros, f"test_{node.generic_test.name}"
    # An override may give each test other rows, by its config.
    reached = (
        name,
        "get_test_sql",
        "statement",
        "should_store_failures",
        "get_where_subquery",
        "ref",
        "source",
    )
    return (
        not materializing.writes(context, node)
        and not any(map(context.is_overridden, reached))
        and macros.dispatch(name, BUILT_IN, context.package).name == f"default__{name}"
        and macros.materialization("test").package_name == BUILT_IN
    )


def _run(scan: _Scan, context: RunContext, first: Node) -> None:
    assert first.generic_test is not None
    assert context.session is not None
    tests = [test for test in scan.tests if _is_plain(context, test)]
    if len(tests) < 2:
        return
    counts = ",\n  ".join(f"count(case when {_condition(context, test)} then 1 end)" for test in tests)
    columns = [test.generic_test.kwargs["column_name"] for test in tests if test.generic_test]
    rows = context.call(
        "_tested_rows", render_arguments(context, first, first.generic_test)["model"], *columns
    )
    scan.sql = f"select\n  {counts}\nfrom {rows}"
    try:
        outcome = context.session.execute(scan.sql, fetch=True)
    except WarehouseError:  # each test then says whether the fault is its own
        context.session.rollback()
        return
    scan.response = outcome.response
    scan.clean = {test.unique_id for test, hits in zip(tests, outcome.rows[0], strict=True) if hits == 0}


def _condition(context: RunContext, node: Node) -> str:
    assert node.generic_test is not None
    given = node.generic_test.kwargs
    if node.generic_test.name == "not_null":
        return f"{given['column_name']} is null"
    values = context.call("_accepted_values_list", given["values"], given.get("quote", True))
    return f"{given['column_name']} not in ({values})"
