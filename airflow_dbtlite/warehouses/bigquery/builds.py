"""The methods of `adapter` by which the built-in macros write a table on BigQuery."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any

from airflow_dbtlite.errors import CompileError, did_you_mean
from airflow_dbtlite.manifest.cache import digest
from airflow_dbtlite.warehouses.bigquery.jobs import response_of
from airflow_dbtlite.warehouses.bigquery.partitions import PartitionConfig
from airflow_dbtlite.warehouses.bigquery.publishing import COPY
from airflow_dbtlite.warehouses.bigquery.tables import clustering_of, partitioning_of
from airflow_dbtlite.warehouses.outcome import Response
from airflow_dbtlite.warehouses.relation import Relation

if TYPE_CHECKING:
    from airflow_dbtlite.warehouses.bigquery.session import BigQuerySession


def session_of(adapter: Any) -> BigQuerySession | None:
    session: BigQuerySession | None = adapter._host.session
    return session


def _session(adapter: Any) -> BigQuerySession:
    """Return the session itself, and not what stands for it in a `wap` build."""
    session: BigQuerySession = getattr(adapter._host.session, "real", adapter._host.session)
    return session


def _write_name(adapter: Any, relation: Relation) -> str | None:
    """Name the job that writes the node's own table, so that a retry can find it.

    Batches get none: they replace whole partitions, so a retry can repeat them, and with them the hooks.
    """
    host = adapter._host
    is_own = host.node and (relation.schema, relation.identifier) == (host.node.schema, host.node.alias)
    if not is_own or not host.invocation.retry_key or host.node.resource_type == "test":
        return None
    return None if host.node.is_microbatch else f"write_{digest(host.invocation.retry_key)[:16]}"


def earlier_write(adapter: Any) -> Response | None:
    """Return the response of the job by which an earlier attempt has written the node's table."""
    session, host = _session(adapter), adapter._host
    if host.is_resumed:  # as a pack has noted
        host.call("_bq_protect", host.lookup("this"))
        return Response("written by an earlier attempt")
    is_rebuilt = host.config.get("materialized") in ("table", "seed") or (
        host.config.get("materialized") == "incremental" and host.call("should_full_refresh")
    )
    if is_rebuilt and host.node.config.get("post-hook"):  # which may have changed the table already
        return None
    name = _write_name(adapter, adapter._host.lookup("this")) if session and session.is_retry else None
    if not name or (job := session.earlier_write(name)) is None:
        return None
    adapter.note(f"An earlier attempt's job {job['jobReference']['jobId']} has written the table.")
    host.is_resumed = True
    if "copy" in job["configuration"]:
        session.publisher.finish(job)
    host.call("_bq_protect", host.lookup("this"))
    return response_of(job)


def writes_next(adapter: Any, relation: Relation) -> None:
    """Say that the next statement is the one that writes this table."""
    _session(adapter).write = _write_name(adapter, relation)


def helper_relation(adapter: Any, relation: Relation, suffix: str) -> Relation:
    """Name a table that goes when the node ends. A retry gets the same name, and no other run does."""
    if (session := _session(adapter)) is None:
        return relation.with_suffix(suffix)
    helper = relation.with_suffix(f"{suffix}_{session.key[:12]}")
    if session.is_retry and helper not in session.helpers:
        session.drop(helper)
    session.helpers.add(helper)
    return helper


def drop_at_end(adapter: Any, helper: Relation) -> None:
    _session(adapter).helpers.add(helper)


def drop_helper(adapter: Any, helper: Relation) -> None:
    _session(adapter).drop(helper)


def candidate_of(adapter: Any, relation: Relation) -> Relation:
    """Return what takes a `wap` build's changes: a clone, which a pre-hook may have made already."""
    if (candidate := adapter._host.session.in_place_of(relation)) is relation:
        _session(adapter).publisher.clone(relation, candidate := helper_relation(adapter, relation, COPY))
    found: Relation = candidate
    return found


def change_candidate(
    adapter: Any, candidate: Relation, relation: Relation, change: Callable[[Relation], object]
) -> None:
    _session(adapter).publisher.change_clone(candidate, relation, change)


def repeat_changes(adapter: Any, candidate: Relation, relation: Relation) -> bool:
    return _session(adapter).publisher.repeat_changes(candidate, relation)


def put_in_place(adapter: Any, helper: Relation, relation: Relation) -> Response:
    return _session(adapter).publisher.put_in_place(helper, relation, _write_name(adapter, relation))


def retype_columns(adapter: Any, relation: Relation, types: Mapping[str, str]) -> None:
    if session := session_of(adapter):
        table = session.in_place_of(relation)
        _session(adapter).publisher.retype(table, helper_relation(adapter, table, f"{COPY}_retyped"), types)


def copy_partitions(
    adapter: Any, source: Relation, relation: Relation, config: PartitionConfig, starts: Iterable[Any]
) -> int:
    session, ids = _session(adapter), sorted(set(map(config.id_of, starts)))
    encryption = session.ask(lambda tables: tables.get(relation)).get("encryptionConfiguration")
    for partition in ids:
        session.copy(source, relation, partition, encryption=encryption)
    return len(ids)


def is_replaceable(
    adapter: Any, relation: Relation | None, conf_partition: PartitionConfig | None, conf_cluster: Any
) -> bool:
    """Tell whether `create or replace` can take the place of the relation, if there is one."""
    session = session_of(adapter)
    if not relation or not session or not (table := session.ask(lambda tables: tables.find(relation))):
        return True
    names = conf_cluster.split(",") if isinstance(conf_cluster, str) else conf_cluster or ()
    wanted = conf_partition and conf_partition.layout(), [name.strip(" `").lower() for name in names]
    return (partitioning_of(table), clustering_of(table)) == wanted


def refresh_options_differ(adapter: Any, relation: Relation, options: Mapping[str, str]) -> bool:
    view = _session(adapter).ask(lambda tables: tables.get(relation))["materializedView"]
    stored = str(view.get("enableRefresh", True)).lower(), float(view.get("refreshIntervalMs", 1_800_000))
    return stored != (options["enable_refresh"].lower(), float(options["refresh_interval_minutes"]) * 60_000)


def get_incremental_strategy_macro(adapter: Any, model_context: Any, strategy: str) -> Callable[..., Any]:
    """Check the strategy. As in dbt, BigQuery's are not macros that a project can replace or add to."""
    config, known = adapter._host.config, adapter.valid_incremental_strategies()
    if strategy not in (*known, "default"):
        advice = did_you_mean(strategy, known, f"Use one of {', '.join(known)}.")
        raise CompileError(f"The incremental strategy '{strategy}' is not supported on BigQuery.{advice}")
    partitions, overwrites = PartitionConfig.parse(config.get("partition_by")), strategy in known[1:]
    if overwrites and partitions is None:
        raise CompileError(f"The strategy {strategy} needs `partition_by`.")
    if partitions and partitions.copy_partitions and not overwrites:
        raise CompileError("`copy_partitions` needs the strategy insert_overwrite or microbatch.")
    if partitions and strategy == "microbatch" and partitions.granularity != config.get("batch_size"):
        raise CompileError(
            f"The `batch_size` is {config.get('batch_size')} and the `granularity` {partitions.granularity}. "
            "Make them the same, since each batch replaces whole partitions."
        )
    return str


METHODS = (
    *(earlier_write, writes_next, helper_relation, drop_helper, candidate_of, put_in_place, retype_columns),
    *(change_candidate, repeat_changes),
    *(copy_partitions, is_replaceable, refresh_options_differ, get_incremental_strategy_macro, drop_at_end),
)
