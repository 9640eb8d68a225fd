"""`dbtlite demo`: the example shop as a real Airflow DAG, on DuckDB, with no server."""

from __future__ import annotations

import importlib.util
import json
import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import click
import msgspec
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from airflow_dbtlite.provider.demo import Day

HOME = Path(".demo")
REVENUE = "shop.revenue_by_country"
SETTINGS = """\
[core]
load_examples = False
[database]
load_default_connections = False
"""
# Airflow 2's UI would otherwise ask for a user that nobody has created.
WEBSERVER_CONFIG = 'AUTH_ROLE_PUBLIC = "Viewer"\n'
STATES = {
    "success": ("success", "green"),
    "failed": ("failed", "bold red"),
    "upstream_failed": ("blocked", "yellow"),
}


@click.command()
def demo() -> None:
    """Run a small shop as an Airflow DAG on DuckDB, in ./.demo: with stale, fresh and bad data."""
    if not (importlib.util.find_spec("duckdb") and importlib.util.find_spec("airflow.providers.duckdb")):
        raise click.ClickException("The demo needs DuckDB: pip install 'airflow-dbtlite[duckdb]'")
    console, home = Console(highlight=False), HOME.absolute()
    try:
        _prepare(home)
    except OSError as error:
        raise click.ClickException(
            f"Cannot set up {home}: {error}. Run the demo in another folder."
        ) from None
    console.print("[bold]A small shop's dbt project, as an Airflow DAG on DuckDB.[/]")
    with console.status("Setting up Airflow"):
        _python(home, "airflow", "db", "migrate")

    console.print("\n[bold]1. The payments feed is 30 hours late.[/]")
    _show_day(console, home, hours_late=30, expected="failed")
    console.print("The gate kept stale payments out, and the customers branch still built.")

    console.print("\n[bold]2. The payments arrive.[/]")
    _show_day(console, home, expected="success")
    _show_table(console, home / "warehouse.duckdb", REVENUE)

    console.print("[bold]3. A bad payment arrives: minus 9,900.00, from Japan.[/]")
    day = _show_day(console, home, bad_payment=True, expected="failed")
    _show_table(console, home / "warehouse.duckdb", REVENUE)
    console.print("The model says `wap: true`, so its rows were tested first, and the table is as it was.\n")

    airflow = shlex.quote(str(Path(sysconfig.get_path("scripts"), "airflow")))
    console.print(
        "To see the runs in Airflow's UI, run this and open http://127.0.0.1:8080:\n", soft_wrap=True
    )
    click.echo(f"  AIRFLOW_HOME={shlex.quote(str(home))} {airflow} {day.ui_command}\n")
    click.echo("If it asks you to log in, the command prints the password.")
    click.echo(f"The DAG is {HOME / 'dags/shop_dag.py'}, and the SQL that ran is in {HOME / 'demo.log'}.")


def _prepare(home: Path) -> None:
    package = Path(__file__).parents[2]
    # A wheel holds the examples, and a checkout keeps them beside the package.
    examples = package / "examples" if (package / "examples").is_dir() else package.parent / "dags/examples"
    shutil.copytree(examples, home / "dags", dirs_exist_ok=True, copy_function=shutil.copyfile)
    (home / "airflow.cfg").write_text(SETTINGS)
    (home / "webserver_config.py").write_text(WEBSERVER_CONFIG)
    for name in ("warehouse.duckdb", "warehouse.duckdb.wal", "demo.log"):
        (home / name).unlink(missing_ok=True)


def _python(home: Path, module: str, *arguments: str) -> None:
    # The user's own Airflow settings could point the demo at a real database.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("AIRFLOW")}
    connection = {"conn_type": "duckdb", "host": str(home / "warehouse.duckdb")}
    environment |= {
        "AIRFLOW_HOME": str(home),
        "AIRFLOW_CONN_SHOP_WAREHOUSE": json.dumps(connection),
        "SHOP_WAREHOUSE_TYPE": "duckdb",
    }
    command = [sys.executable, "-m", module, *arguments]
    with (home / "demo.log").open("ab") as log:
        finished = subprocess.run(command, env=environment, stdout=log, stderr=log, check=False)
    if finished.returncode:
        raise click.ClickException(f"Airflow stopped with an error. See the end of {home / 'demo.log'}.")


def _show_day(console: Console, home: Path, expected: str, **load: int) -> Day:
    with console.status("Running the DAG"):
        _python(home, "airflow_dbtlite.provider.demo", json.dumps(load), str(home / "day.json"))
    day = msgspec.json.decode((home / "day.json").read_bytes(), type=Day)
    table = Table(box=None, show_header=False, padding=(0, 0, 0, 2))
    for task_id, state in day.tasks.items():
        table.add_row(Text(*STATES.get(state, (state, ""))), task_id)
    console.print(table)
    for message in day.failures:
        console.print(Text(message, "red"))
    console.print(f"The run is {'[green]green[/]' if day.state == 'success' else '[red]red[/]'}.")
    if day.state != expected:
        raise click.ClickException(f"That is not how this run should end. See {home / 'demo.log'}.")
    return day


def _show_table(console: Console, file: Path, name: str) -> None:
    import duckdb

    with duckdb.connect(file, read_only=True) as connection:
        rows = connection.table(name).order("revenue desc")
        table = Table(*rows.columns, title=name, box=box.SIMPLE_HEAD)
        for row in rows.fetchall():
            table.add_row(*map(str, row))
    for column in table.columns[1:]:
        column.justify = "right"
    console.print(table)
