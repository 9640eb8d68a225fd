"""The link on the page of `run_end`."""

from __future__ import annotations

from typing import Any
from urllib.parse import quote

from airflow_dbtlite.provider.compat import sdk, versions
from airflow_dbtlite.provider.run.publishing import LATEST_REPORT
from airflow_dbtlite.provider.ui import URL_PREFIX


class ReportLink(sdk.BaseOperatorLink):
    """Airflow 2 stores this class's import path with the DAG."""

    name = "dbt report"

    def get_link(self, operator: Any, *, ti_key: Any) -> str:
        place = "/".join(quote(part, safe="") for part in (ti_key.dag_id, ti_key.task_id, ti_key.run_id))
        return f"{versions.ui_path()}{URL_PREFIX}/{place}/{LATEST_REPORT}"
