"""Commands, flags and exit codes."""

import json
import os
import pty
import subprocess
import sys

import pytest

FILES = {
    "seeds/codes.csv": "id\n1\n",
    "models/a.sql": "select * from {{ ref('codes') }}",
    "models/b.sql": "select * from {{ ref('a') }}",
    "models/blank.sql": "\n",
    "tests/t.sql": "{{ config(severity='warn') }} select * from {{ ref('a') }}",
}
SEED, A, B, TEST = "seed.shop.codes", "model.shop.a", "model.shop.b", "test.shop.t"


@pytest.fixture
def shop(duckdb_project):
    duckdb_project.write(FILES)
    return duckdb_project


def test_each_command_runs_its_own_resource_types(any_project):
    any_project.write(FILES)
    for command, expected in [
        ("seed", {SEED}),
        ("run", {A, B}),
        ("test", {TEST}),
        ("snapshot", set()),
        ("build --exclude-resource-type seed test", {A, B}),
        ("build --resource-type seed", {SEED}),
        ("build", {SEED, A, B, TEST}),
    ]:
        output = any_project.run(command)
        assert set(any_project.statuses()) == expected
    assert "Done. PASS=3 WARN=1 ERROR=0 SKIP=0 NO-OP=0 TOTAL=4" in output


@pytest.mark.parametrize(
    "arguments",
    ["-s a b", "-s a -s b", "--select 'a b'", "--select=a b", "--models a b", "-s a+ --exclude t codes"],
)
def test_select_takes_several_values(shop, arguments):
    assert shop.run(f"list {arguments} --indirect-selection empty").split() == ["shop.a", "shop.b"]


def test_exit_codes_tell_a_failed_node_from_a_command_that_could_not_run(project):
    project.write({"models/m.sql": "select nope"})
    assert "models/m.sql" in project.run("run", fails=True)
    assert project.exit_code == 1
    project.run("run --no-such-flag", fails=True)
    assert project.exit_code == 2
    project.write_profile(dbname="no_such_database")
    assert project.run("run", fails=True).count("does not exist") == 1
    assert project.exit_code == 2


def test_a_flag_beats_its_variable_which_beats_the_project(shop, monkeypatch):
    shop.configure("flags: {indirect_selection: empty}")
    assert shop.run("ls -s a").split() == ["shop.a"]
    monkeypatch.setenv("DBT_INDIRECT_SELECTION", "eager")
    assert shop.run("ls -s a").split() == ["shop.a", "shop.t"]
    assert shop.run("ls -s a --indirect-selection empty").split() == ["shop.a"]
    assert shop.run("--indirect-selection empty ls -s a").split() == ["shop.a"]


def test_warn_error_fails_a_warning_test_and_an_empty_selection(shop):
    shop.run("--warn-error build", fails=True)
    assert shop.statuses()[TEST] == "fail"
    shop.run("run -s nothing")
    shop.run("run -s nothing --warn-error", fails=True)
    options = "--warn-error-options '{error: [NoNodesForSelectionCriteria]}'"
    shop.run(f"build {options}")
    shop.run(f"build -s a nothing {options}", fails=True)


def test_flags_that_change_no_result_are_accepted(shop):
    shop.run("--no-version-check --no-use-colors seed --no-partial-parse --log-format text --no-defer")
    assert shop.statuses() == {SEED: "success"}


@pytest.mark.parametrize("text", ["day:1", "[a]", "{a: "])
def test_vars_must_be_a_mapping(shop, text):
    assert "--vars" in shop.run(f"parse --vars '{text}'", fails=True)


def test_quiet_and_debug_choose_what_is_shown(shop):
    printed = "[bold]kept[/x] :smile: " + "wide " * 60 + "end"
    calls = f"{{{{ log('logged {printed}', info=true) }}}}{{{{ print('printed') }}}}{{{{ log('detail') }}}}"
    shop.write({"models/m.sql": f"{{% if execute %}}{calls}{{% endif %}} select 4711 as x"})
    assert shop.run("run -s m --quiet") == "printed\n"
    usual, debug = shop.run("run -s m"), shop.run("run -s m --debug")
    assert f"logged {printed}\n" in usual
    assert [("detail" in output, "4711" in output) for output in (usual, debug)] == [
        (False, False),
        (True, True),
    ]


def test_compile_shows_a_named_node_and_builds_nothing(project):
    project.configure("on-run-start: [create schema hooked]")
    project.write({"models/m.sql": "select {{ 1 + 1 }}"})
    project.run("compile")
    assert json.loads(project.run("compile -q -s m --output json")) == {"node": "m", "compiled": "select 2"}
    assert project.sql("select nspname from pg_namespace where nspname in ('app', 'hooked')") == []


def test_run_operation_passes_arguments_and_can_be_retried(project):
    body = "{% do run_query('insert into public.t values (' ~ n ~ '); commit') %}"
    project.write({"macros/add.sql": "{% macro add(n) %}" + body + "{% endmacro %}"})
    project.run("run-operation add --args '{n: 7}'", fails=True)
    project.sql("create table public.t (n int)")
    project.run("retry")
    project.run("retry")
    assert project.sql("select n from public.t") == ["7"]


def test_the_project_is_found_from_a_subfolder(shop):
    root, shop.dir = shop.dir, shop.dir / "models"
    assert shop.run(f"ls -s codes --profiles-dir {root}") == "shop.codes\n"


@pytest.mark.slow
def test_an_airflow_connection_replaces_the_profile(project, monkeypatch, tmp_path):
    monkeypatch.setenv("AIRFLOW_HOME", str(tmp_path / "airflow"))
    monkeypatch.setenv("AIRFLOW_CONN_WAREHOUSE", project.database.url.replace("postgresql:", "postgres:"))
    project.write({"models/m.sql": "select '{{ target.name }}' as name"})

    project.write_profile(dbname="elsewhere", password="{{ env_var('NOT_SET_ANYWHERE') }}")
    process = project.start("run --conn-id warehouse")
    assert "PASS=1" in process.communicate()[0]
    assert project.sql("select name from app.m") == ["dev"]

    (project.dir / "profiles.yml").unlink()
    assert "needs --type and --schema" in project.run("run --conn-id warehouse --profiles-dir .", fails=True)
    process = project.start("run --conn-id warehouse --profiles-dir . --type postgres --schema own -t prod")
    assert "PASS=1" in process.communicate()[0]
    assert project.sql("select name from own.m") == ["prod"]


def test_a_terminal_gets_a_live_bar(shop):
    screen, terminal = pty.openpty()
    command = [sys.executable, "-m", "airflow_dbtlite", "build"]
    with subprocess.Popen(command, cwd=shop.dir, stdout=terminal, env=os.environ | {"TERM": "xterm"}):
        os.close(terminal)
        shown = b""
        while b"TOTAL=" not in shown:
            shown += os.read(screen, 65536)
    os.close(screen)
    assert b"4/4" in shown


def test_help_imports_no_engine():
    script = "import sys, airflow_dbtlite.cli.main; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "click" in modules
    assert {"airflow", "jinja2", "networkx", "rich"}.isdisjoint(modules)


def test_the_statement_that_ran_is_written_to_target_run(duckdb_project):
    duckdb_project.write({"models/m.sql": "select 41 + 1 as id"})
    duckdb_project.run("run")
    written = (duckdb_project.dir / "target/run/shop/models/m.sql").read_text()
    assert "create " in written
    assert "41 + 1" in written


def test_retry_refuses_to_pass_over_a_failed_node_that_is_gone(duckdb_project):
    duckdb_project.write({"models/m.sql": "select 1", "models/gone.sql": "select * from nowhere"})
    duckdb_project.run("run", fails=True)
    (duckdb_project.dir / "models/gone.sql").unlink()
    assert "model.shop.gone is unfinished, and no longer in the project" in duckdb_project.run(
        "retry", fails=True
    )


def test_retry_finds_a_test_whose_column_came_to_be_quoted(duckdb_project):
    tested = "models: [{name: m, quote_columns: %s, columns: [{name: id, data_tests: [not_null]}]}]"
    duckdb_project.write({"models/m.sql": "select null as id", "models/m.yml": tested % "false"})
    duckdb_project.run("build", fails=True)
    before = duckdb_project.statuses()
    duckdb_project.write({"models/m.yml": tested % "true"})
    duckdb_project.run("retry", fails=True)
    ((key, status),) = duckdb_project.statuses().items()
    assert (key in before, status) == (False, "fail")


def test_build_with_empty_keeps_a_seeds_rows(duckdb_project):
    duckdb_project.write({"seeds/s.csv": "id\n1\n"})
    duckdb_project.run("build --empty")
    assert duckdb_project.sql("select * from app.s") == ["1"]
