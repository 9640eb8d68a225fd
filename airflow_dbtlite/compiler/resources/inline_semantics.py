"""The semantic layer as dbt 1.12 lets a model's own entry declare it, put into the older, separate form."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator
from typing import Any

from airflow_dbtlite.compiler.properties import Item, Properties
from airflow_dbtlite.project.yaml.entries import Entry

_SHARED = ("name", "label", "description", "filter", "time_granularity", "config")


def inline_semantic_models(properties: Properties) -> Iterator[Item]:
    for item in properties.section("models"):
        if settings := _settings(item.entry):
            entry, derived = item.entry, item.entry.child("derived_semantics")
            columns = entry.children("columns")
            dimensions = [
                *_of_columns(columns, "dimension"),
                *(d.data for d in derived.children("dimensions")),
            ]
            time = entry.get("agg_time_dimension")
            fields = {
                "name": settings.text("name", entry.name),
                "model": f"ref('{entry.name}')",
                "description": entry.text("description"),
                "defaults": time and {"agg_time_dimension": time},
                "primary_entity": entry.get("primary_entity"),
                "entities": [
                    *_of_columns(columns, "entity"),
                    *(e.data for e in derived.children("entities")),
                ],
                "dimensions": [_with_granularity(dict(dimension)) for dimension in dimensions],
                "config": {"group": settings.get("group"), **settings.child("config").data},
            }
            yield dataclasses.replace(item, entry=Entry(fields, entry.path, entry.line))


def all_metrics(properties: Properties) -> Iterator[Item]:
    """Yield the metrics of the top level and those under models, each with `type_params`."""
    for item in properties.section("metrics"):
        yield item if "type_params" in item.entry else _metric(item, item.entry, None)
    for item in properties.section("models"):
        if settings := _settings(item.entry):
            for metric in item.entry.children("metrics"):
                yield _metric(item, metric, settings.text("name", item.entry.name))


def _settings(model: Entry) -> Entry | None:
    """Return a model's `semantic_model`, if that is switched on."""
    written = model.get("semantic_model", False)
    settings = model.child("semantic_model") if isinstance(written, dict) else Entry({}, model.path)
    return settings if written is not False and settings.get("enabled", True) else None


def _of_columns(columns: list[Entry], key: str) -> Iterator[dict[str, Any]]:
    for column in columns:
        if written := column.get(key):
            own = written if isinstance(written, dict) else {"type": written}
            named = {"name": column.name, "description": column.get("description"), **own}
            expr = None if named["name"] == column.name else column.name
            yield {"expr": expr, "granularity": column.get("granularity"), **named}


def _with_granularity(dimension: dict[str, Any]) -> dict[str, Any]:
    params = {
        "time_granularity": dimension.get("granularity"),
        "validity_params": dimension.get("validity_params"),
    }
    return dimension | {"type_params": params if params["time_granularity"] else None}


def _metric(item: Item, metric: Entry, semantic_model: str | None) -> Item:
    kind = metric.text("type", "simple").lower()
    params = {key: metric.get(key) for key in ("expr", "numerator", "denominator")}
    params["metrics"] = metric.get("input_metrics")
    if kind == "simple":
        aggregation = {
            key: metric.get(key) for key in ("agg", "agg_time_dimension", "non_additive_dimension")
        }
        params["metric_aggregation_params"] = aggregation | {"semantic_model": semantic_model}
    elif kind == "cumulative":
        params["cumulative_type_params"] = {**metric.data, "metric": metric.get("input_metric")}
    elif kind == "conversion":
        params["conversion_type_params"] = metric.data
    fields = {"label": metric.name, **{key: metric.data[key] for key in _SHARED if key in metric}}
    entry = Entry(fields | {"type": kind, "type_params": params}, metric.path, metric.line)
    return dataclasses.replace(item, entry=entry)
