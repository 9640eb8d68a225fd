"""dbt's own objects, as packages reach them."""

import pytest


def compiled(project, expression, fails=False):
    project.write({"models/m.sql": f"select '<{{{{ {expression} }}}}>'"})
    return project.run("compile --select m", fails=fails)


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("builtins.ref.config.vars.to_dict().rate", "2"),
        ("builtins.source.config.project_name ~ ref.model.name", "shopm"),
        ("adapter.config.model_paths[0] ~ adapter.config.version", "models1.0"),
        ("adapter.config.dependencies.shop.version", "1.0"),
        ("adapter.config.cli_vars", "{}"),
        ("adapter.config.not_in_dbt_either is defined", "False"),
        ("flags.REQUIRE_GENERIC_TEST_ARGUMENTS_PROPERTY", "True"),
    ],
)
def test_members(duckdb_project, expression, value):
    duckdb_project.configure("vars: {rate: 2}")
    assert f"<{value}>" in compiled(duckdb_project, expression)


@pytest.mark.parametrize(
    ("expression", "named"),
    [
        ("adapter.config.query_comment", "`config.query_comment` is not supported"),
        ("builtins.ref.manifest", "`ref.manifest` is not supported"),
        ("adapter.config.credentials.unique_field", "`config.credentials.unique_field` is not supported"),
        ("adapter.config.args.log_level_file", "`config.args.log_level_file` is not supported"),
        ("adapter.config.credentials.password", "`credentials.password` is not supported"),
        ("adapter.config", "`config as text` is not supported"),
    ],
)
def test_a_member_that_is_missing_or_secret_is_refused_by_name(duckdb_project, expression, named):
    assert named in compiled(duckdb_project, expression, fails=True)
