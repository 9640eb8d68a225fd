"""`exceptions`: the ways in which a template warns or fails."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NoReturn

from airflow_dbtlite.errors import CompileError, WarehouseError


def _fail(msg: Any, node: Any = None) -> NoReturn:
    raise CompileError(str(msg))


def _fail_in_database(msg: Any, node: Any = None) -> NoReturn:
    raise WarehouseError(str(msg))


def _id(node: Any) -> str:
    return str(node.get("unique_id") if isinstance(node, Mapping) else node)


def _contract_error(
    yaml_columns: Iterable[Mapping[str, Any]], sql_columns: Iterable[Mapping[str, Any]]
) -> NoReturn:
    promised, built = ({c["name"]: c["data_type"] for c in side} for side in (yaml_columns, sql_columns))
    if not promised:
        _fail(
            "The model's contract is enforced, but its YAML lists no columns. List each with its data_type."
        )

    def difference(name: str) -> str:
        if name not in built:
            return f"the contract has {promised[name]}, and the query no such column (missing in definition)"
        if name not in promised:
            return f"the query has {built[name]}, and the contract no such column (missing in contract)"
        return f"the contract has {promised[name]}, the query has {built[name]} (data type mismatch)"

    differences = [
        f"\n  {name}: {difference(name)}"
        for name in promised | built
        if promised.get(name) != built.get(name)
    ]
    _fail(f"The model breaks its contract. Change the query or the YAML:{''.join(differences)}")


def exceptions(warn: Callable[[str], None]) -> dict[str, Callable[..., Any]]:
    def _warn(msg: Any, node: Any = None) -> str:
        warn(str(msg))
        return ""

    return {
        "warn": _warn,
        "warn_snapshot_timestamp_data_types": lambda snapshot_time_data_type, updated_at_data_type: _warn(
            f"Snapshot times are {snapshot_time_data_type}, but `updated_at` is {updated_at_data_type}."
        ),
        "raise_compiler_error": _fail,
        "raise_fail_fast_error": _fail,
        "raise_dependency_error": _fail,
        "raise_not_implemented": _fail,
        "raise_database_error": _fail_in_database,
        "raise_contract_error": _contract_error,
        "raise_cache_inconsistent": lambda message: _fail(message),
        "column_type_missing": lambda column_names: _fail(
            f"A contract needs a data_type for every column. Add one to: {', '.join(column_names)}."
        ),
        "missing_config": lambda model, name: _fail(f"{_id(model)} needs the config `{name}`."),
        "missing_materialization": lambda model, adapter_type: _fail(
            f"The materialization of {_id(model)} does not exist for {adapter_type}."
        ),
        "missing_relation": lambda relation, model=None: _fail(f"The relation {relation} does not exist."),
        "relation_wrong_type": lambda relation, expected_type, model=None: _fail(
            f"{relation} is a {relation.type}, not a {expected_type}. Drop it, or run with --full-refresh."
        ),
        "raise_ambiguous_alias": lambda node_1, node_2, duped_name=None: _fail(
            f"{_id(node_1)} and {_id(node_2)} build the same relation."
        ),
        "raise_ambiguous_catalog_match": lambda unique_id, match_1, match_2: _fail(
            f"{unique_id} matches two relations: {match_1} and {match_2}."
        ),
        "raise_dataclass_not_dict": lambda obj: _fail(f"{obj} is not a mapping."),
        "raise_dep_not_found": lambda node, node_description, required_pkg: _fail(
            f"{node_description} needs the package '{required_pkg}'. Run `dbtlite deps`."
        ),
        "raise_duplicate_patch_name": lambda patch_1, existing_patch_path: _fail(
            f"{_id(patch_1)} is already described in {existing_patch_path}."
        ),
        "raise_duplicate_resource_name": lambda node_1, node_2: _fail(
            f"{_id(node_1)} and {_id(node_2)} have the same name."
        ),
        "raise_invalid_property_yml_version": lambda path, issue: _fail(
            f"{path} has a wrong version: {issue}"
        ),
    }
