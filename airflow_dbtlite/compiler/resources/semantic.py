"""Semantic models, metrics and saved queries. Nothing runs them, but packages read them in `graph`."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from msgspec.structs import replace

from airflow_dbtlite.compiler.builder import Builder, Draft
from airflow_dbtlite.compiler.properties import Item, Properties, meta_of, tags_of
from airflow_dbtlite.compiler.resources.exposures import declared_node, with_dependencies
from airflow_dbtlite.compiler.resources.inline_semantics import all_metrics, inline_semantic_models
from airflow_dbtlite.manifest.nodes import Node, ResourceType
from airflow_dbtlite.project.yaml.entries import Entry, plain

Fields = dict[str, Any]
# A shape gives each of dbt's keys its default, or a function that normalises the written value.
Shape = Mapping[str, Any]


def _shaped(shape: Shape, written: Any) -> Fields:
    given = written if isinstance(written, dict) else {} if written is None else {"name": written}
    return {
        key: rule(given.get(key)) if callable(rule) else rule if given.get(key) is None else given[key]
        for key, rule in shape.items()
    }


def _optional(shape: Shape) -> Callable[[Any], Fields | None]:
    return lambda written: None if written is None else _shaped(shape, written)


def _each(shape: Shape) -> Callable[[Any], list[Fields]]:
    return lambda written: [_shaped(shape, item) for item in (written if isinstance(written, list) else ())]


def _filter(written: Any) -> Fields | None:
    texts = written if isinstance(written, list) else [written]
    return {"where_filters": [{"where_sql_template": text} for text in texts]} if written else None


def _window(written: Any) -> Fields | None:
    count, _, unit = str(written).strip().partition(" ")
    return (
        {"count": int(count), "granularity": unit.strip().lower().removesuffix("s")}
        if count.isdecimal()
        else None
    )


def _text(written: Any) -> str | None:
    return None if written is None else str(written)


def _lower(written: Any) -> str | None:
    return None if written is None else str(written).lower()


def _nulls(*keys: str) -> Fields:
    return dict.fromkeys(keys)


ELEMENT = _nulls("name", "description", "label") | {
    "expr": _text,
    "config": lambda c: _shaped({"meta": {}}, c),
}
SEMANTIC_MODEL = _nulls("model", "label", "defaults", "primary_entity", "metadata", "node_relation") | {
    "entities": _each(ELEMENT | {"type": _lower, "role": None}),
    "measures": _each(
        ELEMENT
        | _nulls("agg_params", "agg_time_dimension")
        | {"agg": _lower, "create_metric": lambda _: False}  # as dbt records it, once the metric is made
        | {
            "non_additive_dimension": _optional(
                {"name": None, "window_choice": _lower, "window_groupings": []}
            )
        }
    ),
    "dimensions": _each(
        ELEMENT
        | {"type": _lower, "is_partition": False, "metadata": None}
        | {"type_params": _optional({"time_granularity": _lower, "validity_params": None})}
    ),
}
MEASURE_INPUT = {
    "name": None,
    "filter": _filter,
    "alias": None,
    "join_to_timespine": False,
    "fill_nulls_with": None,
}
METRIC_INPUT = {
    "name": None,
    "filter": _filter,
    "alias": None,
    "offset_window": _window,
    "offset_to_grain": None,
}
CONVERSION = {
    "entity": None,
    "base_measure": _optional(MEASURE_INPUT),
    "conversion_measure": _optional(MEASURE_INPUT),
    "base_metric": _optional(METRIC_INPUT),
    "conversion_metric": _optional(METRIC_INPUT),
    "calculation": "conversion_rate",
    "window": _window,
    "constant_properties": None,
}
CUMULATIVE = {
    "window": _window,
    "grain_to_date": None,
    "period_agg": "first",
    "metric": _optional(METRIC_INPUT),
}
TYPE_PARAMS = {
    "measure": _optional(MEASURE_INPUT),
    "numerator": _optional(METRIC_INPUT),
    "denominator": _optional(METRIC_INPUT),
    "expr": _text,
    "window": _window,
    "grain_to_date": None,
    "metrics": _each(METRIC_INPUT),
    "conversion_type_params": _optional(CONVERSION),
    "cumulative_type_params": _optional(CUMULATIVE),
    **_nulls("metric_aggregation_params", "fill_nulls_with", "is_private"),
    "join_to_timespine": False,
}
METRIC = _nulls("label", "metadata", "time_granularity") | {
    "type": _lower,
    "filter": _filter,
    "type_params": lambda written: _shaped(TYPE_PARAMS, written),
}
QUERY_PARAMS = {"metrics": [], "group_by": [], "where": _filter, "order_by": [], "limit": None}


def semantic_layer(builder: Builder, properties: Properties) -> list[Draft]:
    declared = (*properties.section("semantic_models"), *inline_semantic_models(properties))
    models = [_semantic_model(builder, properties, item) for item in declared]
    owners = {
        measure["name"]: draft.node.unique_id
        for draft in models
        if draft.node.config["enabled"]
        for measure in draft.node.details["measures"]
    }
    items = [*all_metrics(properties), *_metrics_of_measures(properties)]
    metrics = [_metric(builder, properties, item, owners) for item in items]
    queries = [_saved_query(builder, properties, item) for item in properties.section("saved_queries")]
    return [*models, *_with_input_measures(metrics), *queries]


def _node(builder: Builder, properties: Properties, kind: ResourceType, item: Item, details: Fields) -> Node:
    entry = item.entry
    if kind != "metric" and entry.get("description") is None:
        details["description"] = None
    node = replace(declared_node(kind, item, properties), details=details)
    beside = {"meta": meta_of(entry)} | ({"tags": tags_of(entry)} if kind != "semantic_model" else {})
    return builder.configured(
        node,
        [Entry(beside, entry.path, entry.line), entry.child("config")],
        plain(entry.child("config").data),
    )


def _semantic_model(builder: Builder, properties: Properties, item: Item) -> Draft:
    entry = item.entry
    node = _node(builder, properties, "semantic_model", item, _shaped(SEMANTIC_MODEL, plain(entry.data)))
    return with_dependencies(builder, node, entry.texts("model"), entry.line_at("model"))


def _metrics_of_measures(properties: Properties) -> Iterator[Item]:
    for item in properties.section("semantic_models"):
        for measure in item.entry.children("measures"):
            if measure.get("create_metric"):
                name = measure.name
                fields = {
                    "name": name,
                    "label": measure.text("label", name),
                    "description": measure.text("description", f"Metric created from measure {name}"),
                    "type": "simple",
                    "type_params": {"measure": name, "expr": measure.text("expr", name)},
                    "config": {
                        "enabled": item.entry.child("config").get("enabled", True),
                        "meta": plain(measure.child("config").get("meta") or {}),
                    },
                }
                yield dataclasses.replace(item, entry=Entry(fields, measure.path, measure.line))


def _metric(builder: Builder, properties: Properties, item: Item, owners: Mapping[str, str]) -> Draft:
    details = _shaped(METRIC, plain(item.entry.data))
    params = details["type_params"]
    if details["type"] == "cumulative":
        written = item.entry.child("type_params")
        merged = {**written.data, **written.child("cumulative_type_params").data}
        params["cumulative_type_params"] = _shaped(CUMULATIVE, plain(merged))
    conversion = params["conversion_type_params"] or {}
    measures = [params["measure"], conversion.get("base_measure"), conversion.get("conversion_measure")]
    params["input_measures"] = [measure for measure in measures if measure]
    node = _node(builder, properties, "metric", item, details)
    if not node.config["enabled"]:
        return Draft(node)
    for measure in params["input_measures"]:
        if measure["name"] not in owners:
            raise item.entry.error(f"No enabled semantic model has the measure '{measure['name']}'.")
    parents = tuple(owners[measure["name"]] for measure in params["input_measures"])
    if owner := (params["metric_aggregation_params"] or {}).get("semantic_model"):
        parents += (f"semantic_model.{node.package_name}.{owner}",)
    inputs = [params["numerator"], params["denominator"], *params["metrics"]]
    inputs += [conversion.get("base_metric"), conversion.get("conversion_metric")]
    inputs.append((params["cumulative_type_params"] or {}).get("metric"))
    return Draft(replace(node, parents=parents), metrics=[metric["name"] for metric in inputs if metric])


def _with_input_measures(metrics: list[Draft]) -> Iterator[Draft]:
    """Give each metric the input measures of the metrics that it is made of."""
    by_name = {draft.node.name: draft for draft in metrics}
    for draft in metrics:
        reached = [draft]
        for metric in reached:
            reached += [by_name[n] for n in metric.metrics if n in by_name and by_name[n] not in reached]
        listed = (m for metric in reached for m in metric.node.details["type_params"]["input_measures"])
        measures = list({repr(measure): measure for measure in listed}.values())
        params = draft.node.details["type_params"] | {"input_measures": measures}
        node = replace(draft.node, details=draft.node.details | {"type_params": params})
        yield replace(draft, node=node)


def _saved_query(builder: Builder, properties: Properties, item: Item) -> Draft:
    entry, target = item.entry, builder.engine.target
    exports = [
        {
            "name": export.name,
            "config": {
                "export_as": settings.get("export_as", entry.child("config").get("export_as", "table")),
                "schema_name": settings.text("schema", target.schema),
                "alias": settings.text("alias", export.name),
                "database": target.database,
            },
            "unrendered_config": plain(settings.data),
        }
        for export in entry.children("exports")
        for settings in [export.child("config")]
    ]
    params = _shaped(QUERY_PARAMS, plain(entry.get("query_params")))
    details = {"query_params": params, "exports": exports, "label": entry.get("label"), "metadata": None}
    node = _node(builder, properties, "saved_query", item, details)
    return Draft(node, metrics=entry.child("query_params").texts("metrics"))
