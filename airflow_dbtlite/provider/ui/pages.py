"""Finding the report that an address stands for, once Airflow has let the user in."""

from __future__ import annotations

import logging
import re
from http import HTTPStatus

from airflow_dbtlite.provider.compat import internals, sdk
from airflow_dbtlite.provider.run.publishing import ADDRESS_KEY, folder_name, place_of

log = logging.getLogger(__name__)
# The file comes from a store that others write to, and is served from Airflow's own origin.
POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; sandbox"
# The docs have a script. The sandbox gives it an origin of its own, with no access to Airflow's.
DOCS_POLICY = f"script-src 'unsafe-inline'; {POLICY} allow-scripts"
Page = tuple[bytes, int, dict[str, str]]


def report_page(dag_id: str, task_id: str, run_id: str, name: str) -> Page:
    if not re.fullmatch(r"(index|report(-[0-9]+)?)\.html", name):
        return message("There is no such report.", HTTPStatus.NOT_FOUND)
    address = str(internals.stored_xcom(dag_id, run_id, task_id, ADDRESS_KEY))
    # Who may edit one DAG's XComs must not read another DAG's reports by that.
    if not address.endswith("".join(f"/{folder_name(part)}" for part in place_of(dag_id, run_id, task_id))):
        return message(
            f"{task_id} has not published a report for this run. See its log.", HTTPStatus.NOT_FOUND
        )
    try:
        content = (sdk.ObjectStoragePath(address) / name).read_bytes()
        return _page(content, HTTPStatus.OK, "html", DOCS_POLICY if name == "index.html" else POLICY)
    except Exception as error:  # each store's library has errors of its own
        log.warning("Cannot read %s/%s: %r", address, name, error)
        return message(
            f"Airflow's web server cannot read {address}/{name} ({type(error).__name__}). "
            "It needs the same access to artifacts_path as the workers.",
            HTTPStatus.NOT_FOUND if isinstance(error, FileNotFoundError) else HTTPStatus.BAD_GATEWAY,
        )


def message(text: str, status: int) -> Page:
    return _page(text.encode(), status, "plain")


def _page(content: bytes, status: int, kind: str, policy: str = POLICY) -> Page:
    headers = {
        "Content-Type": f"text/{kind}; charset=utf-8",
        "Content-Security-Policy": policy,
        "X-Content-Type-Options": "nosniff",
        "Cache-Control": "no-store",
    }
    return content, status, headers
