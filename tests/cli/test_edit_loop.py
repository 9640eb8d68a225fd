"""`show`, `compile --inline`, `--sample`, `debug` and `init`."""

import io
import json
import stat

import pytest
import yaml

ROWS = "select * from (values (1, 'a'), (2, 'b'), (3, 'c'), (4, 'd'), (5, 'e'), (6, 'f')) as t (id, v) order by id"


def shown(project, arguments):
    return json.loads(project.run(f"show -q --output json {arguments}"))


def test_show_prints_the_first_rows_and_builds_nothing(project):
    project.write({"models/m.sql": f"{ROWS} -- a comment", "seeds/codes.csv": "id\n7\n"})
    assert len(shown(project, "-s m")["show"]) == 5
    assert len(shown(project, "-s m --limit -1")["show"]) == 6
    assert shown(project, "-s m --limit 1") == {"node": "m", "show": [{"id": 1, "v": "a"}]}
    assert shown(project, "-s codes")["show"] == [{"id": 7}]
    assert "Previewing node 'm':" in project.run("show -s m")
    assert project.sql("select count(*) from information_schema.tables where table_schema = 'app'") == ["0"]


def test_inline_sql_has_refs_macros_and_ephemeral_models(any_project):
    any_project.write({"models/e.sql": "{{ config(materialized='ephemeral') }} select 41 as n"})
    inline = """--inline "select n + {{ var('k', 1) }} as n from {{ ref('e') }}" """
    assert shown(any_project, inline) == {"show": [{any_project.stored("n"): 42}]}
    assert "select n + 1 as n from __dbt__cte__e" in any_project.run(f"compile {inline}")
    assert "inline_query" in any_project.run("compile -q --inline '{{ this.identifier }}'")
    assert list(any_project.artifact("manifest.json")["nodes"]) == ["model.shop.e"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "--select or --inline"),
        ("-s m --inline 'select 1'", "one or the other"),
        ("--inline \"{{ ref('x') }}\"", "'x'"),
        ("--inline 'select nothing'", "nothing"),
    ],
)
def test_show_names_what_is_wrong(duckdb_project, arguments, message):
    assert message in duckdb_project.run(f"show {arguments}", fails=True)
    assert duckdb_project.exit_code == 2


def test_seed_shows_some_rows(duckdb_project):
    duckdb_project.write({"seeds/codes.csv": "name\n[red]tulip\n"})
    assert "[red]tulip" in duckdb_project.run("seed --show")


def test_a_sample_has_only_the_rows_of_its_time(project):
    project.write(
        {
            "models/events.sql": "{{ config(event_time='at') }} select n, now() - n * interval '1 day' as at from generate_series(1, 9, 2) n",
            "models/plain.sql": "select 1 as one",
            "models/m.sql": "{{ config(materialized='table') }} select n from {{ ref('events') }}, {{ ref('plain') }}",
        }
    )
    project.run("run --sample '4 days'")
    assert project.sql("select n from app.m order by 1") == ["1", "3"]
    project.run("""run --sample "{start: '2001-01-01', end: '2001-01-02'}" """)
    assert project.sql("select n from app.m") == []
    assert "--sample" in project.run("run --sample 3", fails=True)


def test_the_statements_that_ran_are_kept(duckdb_project):
    duckdb_project.write({"models/m.sql": "select {{ 1 + 1 }} as n"})
    duckdb_project.run("run")
    text = (duckdb_project.dir / "target/run/shop/models/m.sql").read_text()
    assert "create" in text and "select 2 as n" in text


def test_debug_checks_each_part_of_a_broken_project(project):
    project.write_profile(password="tiger-lily")
    project.write({"models/m.sql": "{% if"})
    output = project.run("debug")
    assert "All checks passed!" in output and "tiger-lily" not in output
    project.write({"dbt_project.yml": "name: [shop"})
    output = project.run("debug --profile shop", fails=True)
    assert "dbt_project.yml file [ERROR invalid]" in output and "OK connection ok" in output
    project.configure("")
    project.write_profile(dbname="missing")
    assert 'database "missing" does not exist' in project.run("debug --connection", fails=True)
    assert project.exit_code == 1


@pytest.mark.airflow
def test_debug_tries_an_airflow_connection(project, monkeypatch, tmp_path):
    monkeypatch.setenv("AIRFLOW_HOME", str(tmp_path / "airflow"))
    monkeypatch.setenv("AIRFLOW_CONN_WAREHOUSE", project.database.url)
    (project.dir / "profiles.yml").unlink()
    output = project.start("debug --conn-id warehouse --type postgres --schema app").communicate()[0]
    assert "OK connection ok" in output and "All checks passed!" in output


def test_init_makes_a_project_that_builds_and_replaces_nothing(duckdb_project, monkeypatch):
    home = duckdb_project.dir
    (home / "dbt_project.yml").unlink()
    duckdb_project.write({"config/profiles.yml": "# mine\nother: {target: dev}"})
    monkeypatch.setenv("DBT_PROFILES_DIR", str(home / "config"))
    monkeypatch.setattr("sys.stdin", io.StringIO("duckdb\n" + "\n" * 5))
    assert "All checks passed!" in duckdb_project.run("init fresh")
    assert "exists" in duckdb_project.run("init fresh", fails=True)
    text = (home / "config/profiles.yml").read_text()
    assert text.startswith("# mine") and list(yaml.safe_load(text)) == ["other", "fresh"]
    duckdb_project.dir = home / "fresh"
    assert "PASS=4" in duckdb_project.run("build")


def test_init_follows_a_project_s_template_into_a_private_file(duckdb_project, monkeypatch):
    (duckdb_project.dir / "profiles.yml").unlink()
    template = "fixed: {type: postgres}\nprompts: {user: {hint: yours}, port: {type: int, default: 5432}}"
    duckdb_project.write({"profile_template.yml": template})
    monkeypatch.setenv("HOME", str(duckdb_project.dir))
    monkeypatch.setattr("sys.stdin", io.StringIO("ann\n\n"))
    duckdb_project.run("init --skip-debug")
    file = duckdb_project.dir / ".dbt/profiles.yml"
    assert yaml.safe_load(file.read_bytes())["shop"]["outputs"] == {
        "dev": {"type": "postgres", "user": "ann", "port": 5432}
    }
    assert stat.S_IMODE(file.stat().st_mode) == 0o600


def test_show_escapes_what_the_terminal_cannot_print(duckdb_project, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    assert "\\xe9" in duckdb_project.start("show --inline 'select chr(233)'").communicate()[0]
