"""dbt's structured log events, for `--log-format json`. Tools read their names, codes and data."""

from __future__ import annotations

import json
import logging
import os
import threading
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

import msgspec

from airflow_dbtlite.execution.artifacts.documents import encode
from airflow_dbtlite.execution.results import Result
from airflow_dbtlite.manifest.nodes import Node
from airflow_dbtlite.templating.context.inputs import metadata_envs

CODES = {
    "MainReportVersion": "A001",
    "SQLQuery": "E016",
    "SQLQueryStatus": "E017",
    "FinishedRunningStats": "E047",
    "JinjaLogWarning": "I061",
    "JinjaLogInfo": "I062",
    "JinjaLogDebug": "I063",
    "LogTestResult": "Q007",
    "LogStartLine": "Q011",
    "LogModelResult": "Q012",
    "LogSnapshotResult": "Q015",
    "LogSeedResult": "Q016",
    "LogFreshnessResult": "Q018",
    "LogNodeNoOpResult": "Q019",
    "NodeStart": "Q024",
    "NodeFinished": "Q025",
    "ConcurrencyLine": "Q027",
    "LogHookEndLine": "Q033",
    "SkippingDetails": "Q034",
    "CommandCompleted": "Q039",
    "ShowNode": "Q041",
    "CompiledNode": "Q042",
    "LogFunctionResult": "Q047",
    "MainEncounteredError": "Z002",
    "RunResultWarning": "Z021",
    "StatsLine": "Z023",
    "RunResultError": "Z024",
    "DebugCmdOut": "Z047",
    "Note": "Z050",
    "PrintEvent": "Z052",
}
LEVEL_NAMES = {logging.DEBUG: "debug", logging.INFO: "info", logging.WARNING: "warn", logging.ERROR: "error"}
_RESULT_EVENTS = {
    "model": "LogModelResult",
    "seed": "LogSeedResult",
    "snapshot": "LogSnapshotResult",
    "function": "LogFunctionResult",
    "test": "LogTestResult",
    "unit_test": "LogTestResult",
    "source": "LogFreshnessResult",
    "operation": "LogHookEndLine",
    "exposure": "LogNodeNoOpResult",
    "saved_query": "LogNodeNoOpResult",
}
Data = dict[str, Any]


def json_line(name: str, level: int, message: str, data: Mapping[str, Any], invocation_id: str) -> str:
    info = {
        "category": "",
        "code": CODES[name],
        "extra": metadata_envs(),
        "invocation_id": invocation_id,
        "level": LEVEL_NAMES.get(level, "error"),
        "msg": message,
        "name": name,
        "pid": os.getpid(),
        "thread": threading.current_thread().name,
        "ts": f"{_plain(datetime.now(UTC))}Z",
    }
    return json.dumps(msgspec.json.decode(encode({"data": data, "info": info})), sort_keys=True)


def node_info(node: Node, status: str, started: datetime | None, finished: datetime | None = None) -> Data:
    relation = {
        "database": node.database,
        "schema": node.schema,
        "alias": node.alias,
        "relation_name": node.relation_name,
    }
    return {
        "materialized": node.materialized or "",
        "meta": node.config.get("meta", {}),
        "node_checksum": node.checksum,
        "node_finished_at": _plain(finished),
        "node_name": node.name,
        "node_path": node.path,
        "node_relation": {key: value or "" for key, value in relation.items()},
        "node_started_at": _plain(started),
        "node_status": status,
        "resource_type": node.resource_type,
        "unique_id": node.unique_id,
    }


def description_of(node: Node) -> str:
    kind = (
        f"{node.language} {node.materialized} model" if node.resource_type == "model" else node.resource_type
    )
    return f"{kind} {node.schema}.{node.alias}" if node.relation_name else f"{kind} {node.name}"


def result_event(node: Node, result: Result, index: int, total: int) -> tuple[str, Data]:
    """Return the name and the data of the event for a node's result, without its `node_info`."""
    if result.status == "skipped":
        place = {"resource_type": node.resource_type, "schema": node.schema or "", "node_name": node.name}
        return "SkippingDetails", {**place, "index": index, "total": total}
    name = _RESULT_EVENTS.get(node.resource_type, "Note")
    data: Data = {"status": result.status, "index": index, "execution_time": result.execution_time}
    if name == "LogTestResult":
        counts = {"num_models": total, "num_failures": result.failures or 0}
        return name, data | counts | {"name": node.name, "attached_node": node.attached_node or ""}
    if name == "LogFreshnessResult":
        data |= {"source_name": node.source_name, "table_name": node.name}
    elif name == "LogSeedResult":
        data |= {"result_message": result.message, "schema": node.schema, "relation": node.alias}
    elif name == "LogModelResult" and not result.failed:
        data["status"] = result.message
    return name, data | {"total": total, "description": description_of(node)}


def run_result(result: Result) -> Data:
    return {
        "status": result.status,
        "message": result.message or "",
        "timing_info": result.timing,
        "thread": result.thread_id,
        "execution_time": result.execution_time,
        "adapter_response": result.adapter_response,
        "num_failures": result.failures or 0,
    }


def _plain(moment: datetime | None) -> str:
    return moment.strftime("%Y-%m-%dT%H:%M:%S.%f") if moment else ""
