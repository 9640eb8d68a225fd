import pytest

PROFILES = """\
shop:
  target: "{{ env_var('SHOP_TARGET', 'dev') }}"
  outputs:
    dev: {type: duckdb, path: dev.duckdb, schema: "{{ var('area', 'sandbox') }}", threads: "{{ 1 + 2 }}"}
    prod:
      type: postgres
      host: 127.0.0.1
      port: 1
      user: app
      password: "{{ env_var('DBT_ENV_SECRET_SHOP') }}"
      dbname: live
      schema: marts
"""


@pytest.fixture
def shop(duckdb_project, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    model = "select '{{ target.name }} {{ target.schema }} {{ target.threads }} {{ target.get('password') }}'"
    duckdb_project.write({"profiles.yml": PROFILES, "models/m.sql": model})
    return duckdb_project


def target(project, arguments=""):
    return project.run(f"compile --quiet -s m {arguments}").split("'")[1]


def test_only_the_chosen_target_is_rendered(shop):
    assert target(shop) == "dev sandbox 3 None"
    assert target(shop, "--vars 'area: mine' --threads 5") == "dev mine 5 None"
    output = shop.run("parse --target prod", fails=True)
    assert "profiles.yml:10" in output
    assert "DBT_ENV_SECRET_SHOP" in output


def test_a_template_never_sees_the_password(shop, monkeypatch):
    monkeypatch.setenv("SHOP_TARGET", "prod")
    monkeypatch.setenv("DBT_ENV_SECRET_SHOP", "hunter2")
    assert target(shop) == "prod marts 1 None"


def test_the_search_order_is_flag_then_variable_then_here_then_home(shop, tmp_path, monkeypatch):
    for place in ("flag", "variable", "home/.dbt"):
        shop.write({f"../{place}/profiles.yml": PROFILES.replace("sandbox", place.split("/")[0])})
    assert target(shop) == "dev sandbox 3 None"
    (shop.dir / "profiles.yml").unlink()
    assert target(shop) == "dev home 3 None"
    monkeypatch.setenv("DBT_PROFILES_DIR", str(tmp_path / "variable"))
    assert target(shop) == "dev variable 3 None"
    assert target(shop, "--profiles-dir ../flag") == "dev flag 3 None"


def test_a_missing_file_says_where_it_was_sought(shop):
    (shop.dir / "profiles.yml").unlink()
    output = shop.run("parse", fails=True)
    assert ".dbt" in output
    assert "--profiles-dir" in output


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--target prd", "no target named 'prd'. Did you mean 'prod'?"),
        ("--target ci", "Choose one with --target: dev, prod."),
        ("--profile other", "no profile named 'other'"),
    ],
)
def test_a_wrong_name_lists_the_right_ones(shop, arguments, message):
    assert message in shop.run(f"parse {arguments}", fails=True)


@pytest.mark.parametrize(
    "password", ["*hunter2", "!hunter2 x", "'hunter2", "'{% hunter2'", "'{{ a hunter2 }}'"]
)
def test_a_broken_password_is_located_but_not_shown(shop, password):
    shop.write({"profiles.yml": PROFILES.replace("\"{{ env_var('DBT_ENV_SECRET_SHOP') }}\"", password)})
    output = shop.run("parse --target prod", fails=True)
    assert "profiles.yml:1" in output
    assert "hunter2" not in output


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no profile named 'shop'"),
        ("[shop]", "must be a mapping"),
        ("shop: {target: dev}", "`outputs` of the profile 'shop' must be a mapping"),
        ("shop: {outputs: {default: {schema: x}}}", "needs a `type`"),
        ("shop: {outputs: {default: {type: duckdb, threads: many}}}", "`threads` must be a whole number"),
        ("shop: {outputs: {default: {type: oracle}}}", "oracle"),
    ],
)
def test_a_malformed_profile_gets_one_message(shop, text, message):
    shop.write({"profiles.yml": text})
    output = shop.run("parse", fails=True)
    assert "profiles.yml" in output
    assert message in output
