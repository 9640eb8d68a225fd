"""The methods of `adapter` that snapshots use."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from airflow_dbtlite.errors import CompileError, did_you_mean
from airflow_dbtlite.templating.adapter.host import Host
from airflow_dbtlite.warehouses.column import Column
from airflow_dbtlite.warehouses.relation import Relation

_HARD_DELETES = ("ignore", "invalidate", "new_record")
_STRATEGIES = ("timestamp", "check")


def hard_deletes_mode(config: Mapping[str, Any]) -> str:
    mode, legacy = config.get("hard_deletes"), config.get("invalidate_hard_deletes")
    if mode is None:
        return "invalidate" if legacy else "ignore"
    if legacy is not None:
        raise CompileError("`hard_deletes` replaces `invalidate_hard_deletes`. Remove one of the two.")
    if mode not in _HARD_DELETES:
        raise CompileError(f"`hard_deletes` must be {' or '.join(_HARD_DELETES)}, not {mode!r}.")
    return str(mode)


class SnapshotMethods(ABC):
    """The part of `Adapter` that finds a snapshot's strategy and checks its table."""

    _host: Host

    @abstractmethod
    def get_columns_in_relation(self, relation: Relation) -> list[Column]: ...

    def get_hard_deletes_behavior(self, config: Mapping[str, Any]) -> str:
        return hard_deletes_mode(config)

    def get_snapshot_strategy_macro(self, context: Mapping[str, Any], strategy: str) -> Callable[..., Any]:
        package, _, bare = str(strategy).rpartition(".")
        name = f"snapshot_{bare}_strategy"
        macros = context.get(package) if package else context
        if not isinstance(macros, Mapping):
            raise CompileError(
                f"The snapshot strategy '{strategy}' needs the package '{package}'. Run `dbtlite deps`."
            )
        macro: Callable[..., Any] | None = macros.get(name)
        if macro is None:
            place = f" in the package '{package}'" if package else ""
            advice = f"Use {' or '.join(_STRATEGIES)}, or define the macro {name}{place}."
            hint = did_you_mean(str(strategy), _STRATEGIES, advice)
            raise CompileError(f"There is no snapshot strategy '{strategy}'.{hint}")
        return macro

    def valid_snapshot_target(
        self, relation: Relation, column_names: Mapping[str, str] | None = None
    ) -> None:
        if missing := self._lacking(relation, column_names, ("dbt_scd_id", "dbt_valid_from", "dbt_valid_to")):
            raise CompileError(
                f"{relation} is not a snapshot table: it lacks {', '.join(missing)}. If it has them under "
                "other names, set `snapshot_meta_column_names`. If it is another table, set another `alias`."
            )

    def assert_valid_snapshot_target_given_strategy(
        self, relation: Relation, column_names: Mapping[str, str] | None, strategy: Mapping[str, Any]
    ) -> None:
        self.valid_snapshot_target(relation, column_names)
        if strategy.get("hard_deletes") == "new_record":
            for name in self._lacking(relation, column_names, ("dbt_is_deleted",)):
                raise CompileError(
                    f"`hard_deletes: new_record` needs the column {name}, which {relation} lacks. "
                    f"Add it with: alter table {relation} add column {name} text default 'False'"
                )

    def _lacking(
        self, relation: Relation, renamed: Mapping[str, str] | None, wanted: Iterable[str]
    ) -> list[str]:
        present = {column.name.lower() for column in self.get_columns_in_relation(relation)}
        names = ((renamed or {}).get(name) or name for name in wanted)
        return [name for name in names if self._host.warehouse.dialect.folded(name).lower() not in present]
