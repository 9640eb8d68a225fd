"""The report behind Airflow's own login, in a real browser."""

import json
import os
import re
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from urllib.parse import quote

import pytest

from tests.support import airflow_worker
from tests.support.airflow import AIRFLOW_2, settings
from tests.support.browser import chromium
from tests.support.postgres import free_port

pytest_plugins = ["tests.support.airflow"]
pytestmark = pytest.mark.browser
PATIENCE = airflow_worker.PATIENCE_SECONDS
PASSWORD = "for-this-test"
FLASK = "import sys; from airflow.www.app import create_app; create_app().run('127.0.0.1', int(sys.argv[1]))"


@contextmanager
def web_server(airflow):
    home, port = airflow.file.parents[1], free_port()
    (home / "passwords.json").write_text(json.dumps({"reader": PASSWORD}))
    environment = (
        os.environ
        | settings(home)
        | {
            "AIRFLOW_CONN_STORE": "fs://",
            "AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_USERS": "reader:viewer",
            "AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_PASSWORDS_FILE": str(home / "passwords.json"),
        }
    )
    command = [
        "-m",
        "airflow",
        "api-server",
        "--apps",
        "core",
        "--host",
        "127.0.0.1",
        "--workers",
        "1",
        "--port",
    ]
    if AIRFLOW_2:
        command = ["-c", FLASK]
    with (home / "web.log").open("wb") as log:
        server = subprocess.Popen(
            [sys.executable, *command, str(port)], env=environment, stdout=log, stderr=log, process_group=0
        )
    try:
        yield f"http://127.0.0.1:{port}", server
    finally:
        os.killpg(server.pid, signal.SIGKILL)
        server.wait()


def first_answer(visitor, address, server):
    deadline = time.monotonic() + PATIENCE
    while True:
        try:
            return visitor.request.get(address, timeout=PATIENCE * 1000)
        except Exception:
            assert server.poll() is None and time.monotonic() < deadline
            time.sleep(0.5)


def test_the_link_opens_the_report_for_a_user_who_has_signed_in(airflow, project, tmp_path):
    project.write({"tests/none.sql": "select 'lost parcel' as note"})
    airflow.write(
        project, f"dag = DbtLiteDag(DAG_ID, artifacts_path='file://store@{tmp_path}/out', **PROJECT)"
    )
    airflow.worker.submit(airflow_worker.command, "dags", "reserialize").result()
    airflow.run(AIRFLOW_CONN_STORE="fs://")
    (folder,) = tmp_path.glob("out/*/*/report.html")
    (folder.parent / "report-1.html").write_text(
        "<p>earlier</p><script>document.body.innerText = 'ran'</script>"
    )
    dag_id, run_id = airflow.dag_id, quote(*airflow.metadata("dag_run", "run_id", "true"), safe="")

    with web_server(airflow) as (root, server), chromium() as browser:
        visitor = browser.new_context()
        visitor.set_default_timeout(PATIENCE * 1000)
        address = f"{root}/dbtlite/{dag_id}/run_end/{run_id}/report.html"
        assert "lost parcel" not in first_answer(visitor, address, server).text()
        if AIRFLOW_2:  # whose roles exist once the server has started
            user = f"-u reader -p {PASSWORD} -r Viewer -f Test -l Reader -e reader@example.com"
            airflow.worker.submit(airflow_worker.command, "users", "create", *user.split()).result()
        page = visitor.new_page()
        page.goto(address)
        page.fill("[name=username]", "reader")
        page.fill("[name=password]", PASSWORD)
        page.click("[type=submit]")
        page.wait_for_url(lambda url: "login" not in url)

        grid = f"grid?dag_run_id={run_id}&task_id=run_end&tab=details"
        page.goto(f"{root}/dags/{dag_id}/{grid if AIRFLOW_2 else f'runs/{run_id}/tasks/run_end/details'}")
        link = page.locator("a[href*='/dbtlite/']", has_text="dbt report")
        assert root + link.get_attribute("href").removeprefix(root) == address
        # On Airflow 3.0 this one lasts for seconds, and the page must get it again.
        visitor.clear_cookies(name="_token", path=address.removeprefix(root).rpartition("/")[0])
        page.goto(address)
        page.get_by_text("'lost parcel'", exact=True).wait_for()

        page.goto(address.replace("report.html", "report-1.html"))
        page.get_by_text("earlier", exact=True).wait_for()
        for wrong in (address.replace("report.html", "manifest.json"), address.replace(run_id, "other")):
            page.goto(wrong)
            page.get_by_text(re.compile("no such report|has not published")).wait_for()
