"""Past each limit of docs/reference/compatibility.md comes a refusal, in a process with little memory and time."""

import subprocess
import sys

import pytest

CAPPED = """
import resource
resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))
resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
from airflow_dbtlite.cli.main import main
main()
"""
LAUGHS = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 10}]\n" for n in range(12))
COUNTDOWN = "{% macro down(n) %}{{ down(n - 1) if n else 'select 1 as x' }}{% endmacro %}"
TOO_DEEP = "nested too deeply"


def nested(opening, inner, closing, depth):
    return opening * depth + inner + closing * depth


PAST = {
    "aliases of aliases": ({"models/m.yml": LAUGHS}, "expand to over 1,000,000"),
    "aliases of a long text": (
        {"models/m.yml": f"a: &a {'x' * 10**6}\nb: [{'*a, ' * 10**5}]"},
        "expand to over 1,000,000",
    ),
    "YAML lists": ({"models/m.yml": nested("[", "", "]", 101)}, "over 100 levels"),
    "endless YAML lists": ({"models/m.yml": nested("[", "", "]", 10**6)}, "nest"),
    "YAML nested by aliases": (
        {"models/m.yml": "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(5000))},
        "over 100 levels",
    ),
    "brackets": ({"models/m.sql": "{{" + nested("(", "1", ")", 10**5) + "}}"}, TOO_DEEP),
    "conditions": ({"models/m.sql": nested("{% if 1 %}", "", "{% endif %}", 150)}, TOO_DEEP),
    "loops": ({"models/m.sql": nested("{% for x in [1] %}", "", "{% endfor %}", 30)}, TOO_DEEP),
    "a long sum in a macro": (
        {
            "macros/m.sql": "{% macro m() %}{{ 1" + "+1" * 5000 + " }}{% endmacro %}",
            "models/m.sql": "{{ m() }}",
        },
        TOO_DEEP,
    ),
    "a long sum in YAML": ({"models/m.yml": "sources: [{name: '{{ 1" + "+1" * 5000 + " }}'}]"}, TOO_DEEP),
    "macro calls": ({"macros/m.sql": COUNTDOWN, "models/m.sql": "{{ down(10 ** 6) }}"}, "over 100 deep"),
    "a var that reads itself": (
        {
            "dbt_project.yml": "name: shop\nprofile: shop\nvars: {a: \"{{ var('a') }}\"}",
            "models/m.sql": "{{ var('a') }}",
        },
        "without end",
    ),
    "a range": ({"models/m.sql": "{% for n in range(10 ** 9) %}{% endfor %}"}, "Range too big"),
}


def refusal(project):
    command = [sys.executable, "-c", CAPPED, "parse"]
    done = subprocess.run(command, cwd=project.dir, capture_output=True, text=True, check=False)
    output = done.stdout + done.stderr
    assert done.returncode == 2 and "Traceback" not in output and len(output) < 1000, output[-2000:]
    return output


@pytest.mark.parametrize(("files", "says"), PAST.values(), ids=PAST)
def test_what_is_past_a_limit_is_refused(duckdb_project, files, says):
    duckdb_project.write(files)
    output = refusal(duckdb_project)
    assert says in output and any(f"{name}:" in output for name in files)


@pytest.mark.parametrize("name", ["models/m.sql", "models/m.yml", "dbt_project.yml", "profiles.yml"])
def test_a_huge_file_is_refused_without_being_read(duckdb_project, name):
    duckdb_project.write({name: ""})
    with (duckdb_project.dir / name).open("wb") as file:
        file.truncate(4 << 30)
    assert f"{name}: This file is over 16 MiB" in refusal(duckdb_project)


def test_what_is_within_the_limits_builds(project):
    links = {
        f"models/e{n + 1}.sql": f"{{{{ config(materialized='ephemeral') }}}} select x from {{{{ ref('e{n}') }}}}"
        for n in range(1200)
    }
    project.write(
        {
            **links,
            "macros/m.sql": COUNTDOWN,
            "models/e0.sql": "{{ down(100) }}",
            "models/brackets.sql": "select {{" + nested("(", "1", ")", 40) + "}} as x",
            "models/conditions.sql": nested("{% if 1 %}", "select 1 as x", "{% endif %}", 80),
            "models/loops.sql": nested("{% for x in [1] %}", "select 1 as x", "{% endfor %}", 18),
            "models/last.sql": "select x from {{ ref('e1200') }}",
            "models/m.yml": f"models: [{{name: last, meta: {{a: {nested('[', '', ']', 90)}}}}}]",
            "analyses/dump.sql": " " * (17 << 20),
            ".dbtignore": "dump.sql",
        }
    )
    project.run("run --exclude last")
    assert sorted(project.statuses().values()) == ["success"] * 4
    assert project.run("compile --select last").count(" as (") == 1200
