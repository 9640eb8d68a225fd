"""The DAG files of dags/examples."""

import shutil
from contextlib import contextmanager
from pathlib import Path

import jinja2

EXAMPLES = Path(__file__).parents[2] / "dags/examples"


@contextmanager
def deployed(dags_folder, *files):
    """Put these example files, and all the projects, below a DAG folder."""
    folder = shutil.copytree(
        EXAMPLES, dags_folder / "examples", symlinks=True, ignore=shutil.ignore_patterns("*.py")
    )
    try:
        for name in files:
            shutil.copy(EXAMPLES / name, folder)
        yield folder
    finally:
        shutil.rmtree(folder)


def raw_data(hours_late):
    """Return the SQL with which `shop_load` fills the shop's sources."""
    template = jinja2.Template((EXAMPLES / "shop_raw_data.sql").read_text())
    return template.render(params={"hours_late": hours_late})
