"""`dbtlite docs serve`."""

from __future__ import annotations

import webbrowser
from contextlib import suppress
from functools import partial
from http import HTTPStatus
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import click

from airflow_dbtlite.cli.options import Options
from airflow_dbtlite.cli.session import nearest_project
from airflow_dbtlite.compiler.load import project_basics
from airflow_dbtlite.errors import CompileError
from airflow_dbtlite.execution.artifacts.builder import CATALOG, DOCS, MANIFEST

LOOPBACK = ("127.0.0.1", "localhost")


class _Handler(SimpleHTTPRequestHandler):
    """Serves the docs alone. The folder also holds reports, with rows of the warehouse."""

    def __init__(self, served: list[Path], *args: Any, **kwargs: Any) -> None:
        self._served = served
        super().__init__(*args, **kwargs)

    def send_head(self) -> Any:
        self.path = f"/{DOCS}" if self.path.partition("?")[0] == "/" else self.path
        file = Path(self.translate_path(self.path))
        if file.is_file() and any(map(file.is_relative_to, self._served)):
            return super().send_head()
        self.send_error(HTTPStatus.NOT_FOUND)
        return None

    def log_message(self, format: str, *args: Any) -> None:
        pass


def serve(options: Options, host: str, port: int, *, opens_browser: bool) -> None:
    project_dir = options.project_dir or nearest_project()
    basics = project_basics(project_dir, options.vars)
    folder = (project_dir / (options.target_path or basics.target_path)).resolve()
    if not (folder / DOCS).is_file():
        raise CompileError(f"There is no {DOCS} in {folder}. Run `dbtlite docs generate` first.")
    served = [folder / name for name in (DOCS, "static_index.html", MANIFEST, CATALOG, *basics.asset_paths)]
    try:
        server = ThreadingHTTPServer(
            (host, port), partial(_Handler, [p for p in served if p != folder], directory=folder)
        )
    except OSError as error:
        raise CompileError(
            f"Cannot listen on {host}:{port}: {error.strerror}. Choose another --port."
        ) from None
    with server, suppress(KeyboardInterrupt):
        address = f"http://{host or LOOPBACK[0]}:{server.server_port}"
        if host not in LOOPBACK:
            click.echo("Anyone who can reach this machine can read the project's SQL: there is no login.")
        click.echo(f"Serving docs at {address}. Ctrl-C stops it.")
        if opens_browser:
            webbrowser.open_new_tab(address)
        server.serve_forever()
