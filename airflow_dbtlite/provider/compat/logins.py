"""Airflow's own login, for a page of ours. A report shows what task logs do, and needs the same right."""

from __future__ import annotations

from collections.abc import Callable
from importlib import import_module
from typing import Any

TOKEN_COOKIE = "_token"
LOGIN_PATH = "/api/v2/auth/login"


async def user_of(request: Any) -> Any:
    """Return who has signed in to Airflow 3, or None."""
    from airflow.api_fastapi.app import get_auth_manager
    from jwt import InvalidTokenError

    token = request.headers.get("authorization", "").partition("Bearer ")[2] or request.cookies.get(
        TOKEN_COOKIE
    )
    try:
        return await get_auth_manager().get_user_from_token(token) if token else None
    except InvalidTokenError:
        return None


def require_log_access(request: Any, user: Any) -> None:
    """Raise HTTPException unless the user may read the logs of the path's `dag_id`, on Airflow 3."""
    from airflow.api_fastapi.auth.managers.models.resource_details import DagAccessEntity
    from airflow.api_fastapi.core_api.security import requires_access_dag

    requires_access_dag("GET", DagAccessEntity.TASK_LOGS)(request, user)


def with_log_access(view: Callable[..., Any]) -> Any:
    """Guard a Flask view that takes a `dag_id`, on Airflow 2."""
    entities = import_module("airflow.auth.managers.models.resource_details").DagAccessEntity
    return import_module("airflow.www.auth").has_access_dag("GET", entities.TASK_LOGS)(view)
