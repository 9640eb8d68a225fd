"""The report's address on Airflow 3."""

from __future__ import annotations

import json
from http import HTTPStatus

from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import HTMLResponse

from airflow_dbtlite.provider.compat import logins, versions
from airflow_dbtlite.provider.ui.pages import message, report_page

app = FastAPI(openapi_url=None)
# Up to Airflow 3.1.0 the UI keeps its token in localStorage, which a link does not send.
SIGN_IN = """<!doctype html><title>Sign in</title>Sign in to Airflow to read this report.<script>
const token = localStorage.getItem("token"), cookie = %s;
if (token && !document.cookie.includes(`${cookie}=${token}`)) {
  document.cookie = `${cookie}=${token}; max-age=10; samesite=strict`;
  location.reload();
} else location.replace(%s + "?next=" + encodeURIComponent(location.href));
</script>"""


@app.get("/{dag_id}/{task_id}/{run_id:path}/{name}")
async def report(request: Request, dag_id: str, task_id: str, run_id: str, name: str) -> Response:
    if (user := await logins.user_of(request)) is None:
        texts = map(json.dumps, (logins.TOKEN_COOKIE, versions.ui_path() + logins.LOGIN_PATH))
        return HTMLResponse(SIGN_IN % tuple(texts), HTTPStatus.UNAUTHORIZED, {"Cache-Control": "no-store"})
    try:
        await run_in_threadpool(logins.require_log_access, request, user)
    except HTTPException as refusal:
        return Response(
            *message("The report is for those who may read this DAG's logs.", refusal.status_code)
        )
    return Response(*await run_in_threadpool(report_page, dag_id, task_id, run_id, name))
