"""The Airflow plugin that serves reports."""

from __future__ import annotations

from importlib import import_module
from typing import Any

from airflow.plugins_manager import AirflowPlugin

from airflow_dbtlite.provider.compat.sdk import AIRFLOW_3
from airflow_dbtlite.provider.ui import URL_PREFIX


class LazyApp:
    """An ASGI application that imports FastAPI at its first request, so that no task pays for that."""

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        from airflow_dbtlite.provider.ui.api_server import app

        await app(scope, receive, send)


def _blueprint() -> Any:
    def report(**place: str) -> Any:
        from airflow_dbtlite.provider.compat.logins import with_log_access
        from airflow_dbtlite.provider.ui.pages import report_page

        return with_log_access(report_page)(**place)

    blueprint = import_module("flask").Blueprint("dbtlite", __name__, url_prefix=URL_PREFIX)
    blueprint.get("/<dag_id>/<task_id>/<path:run_id>/<name>")(report)
    return blueprint


class ReportPlugin(AirflowPlugin):
    name = "dbtlite"
    fastapi_apps = [{"name": "dbt reports", "url_prefix": URL_PREFIX, "app": LazyApp()}] if AIRFLOW_3 else []
    flask_blueprints = [] if AIRFLOW_3 else [_blueprint()]
