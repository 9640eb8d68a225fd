"""The trigger of a deferred freshness sensor."""

from __future__ import annotations

import asyncio
import time
from collections.abc import AsyncIterator
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

import msgspec
from airflow.triggers.base import BaseTrigger, TriggerEvent
from asgiref.sync import sync_to_async

from airflow_dbtlite.errors import DbtLiteError
from airflow_dbtlite.execution.nodes.freshness import age_of, grade
from airflow_dbtlite.manifest.nodes import Freshness, Threshold
from airflow_dbtlite.provider.connections import warehouse_for
from airflow_dbtlite.provider.run.outcomes import hide_secrets
from airflow_dbtlite.warehouses.base import Warehouse


class FreshnessCheck(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """All that a check needs, since a triggerer may not see the project. It holds no secret."""

    type: str
    conn_id: str | None
    database: str | None
    schema: str
    origin: dict[str, str]
    query: str
    error_after: Threshold | None
    loaded_through: datetime | None
    zone: str | None
    interval: float
    deadline: float  # seconds since the epoch
    age_at: datetime | None = None


class FreshnessTrigger(BaseTrigger):
    """Polls a source in the triggerer.

    It resumes the sensor, which decides, when the source looks fresh, time is up or a check fails.
    """

    def __init__(self, watch: str) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._check = msgspec.json.decode(watch, type=FreshnessCheck)
        self._warehouse: Warehouse | None = None

    def serialize(self) -> tuple[str, dict[str, Any]]:
        return f"{__name__}.{type(self).__name__}", {"watch": msgspec.json.encode(self._check).decode()}

    async def run(self) -> AsyncIterator[TriggerEvent]:
        check = self._check
        try:
            async with asyncio.timeout(check.deadline - time.time()):
                await asyncio.sleep(check.interval)
                while await sync_to_async(self._is_stale, thread_sensitive=False)():
                    await asyncio.sleep(check.interval)
            reason = "The source has been loaded."
        except TimeoutError:
            reason = "The time is up."
        except Exception as error:  # a worker may reach what the triggerer cannot
            reason = (
                f"The triggerer could not check the source, so this task does: {hide_secrets(str(error))}"
            )
        finally:
            if self._warehouse:
                self._warehouse.cancel()
        # The event carries the deadline, since `dag.test()` drops a deferral's own arguments.
        yield TriggerEvent({"reason": reason, "deadline": check.deadline})

    def _is_stale(self) -> bool:
        check = self._check
        self._warehouse, _ = warehouse_for(check.type, check.conn_id, check.database, check.schema)
        with self._warehouse as warehouse, warehouse.session() as session:
            session.set_query_origin(check.origin, {})
            rows = session.execute(check.query, fetch=True).rows
        if len(rows) != 1 or len(rows[0]) < 2:
            raise DbtLiteError("The check's last statement does not give a load time and the time now.")
        age = age_of(rows[0], ZoneInfo(check.zone) if check.zone else None)
        rules = Freshness(error_after=check.error_after)
        return grade(age, rules, check.loaded_through, check.age_at)[0] == "error"
