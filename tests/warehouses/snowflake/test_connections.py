"""Signing in to Snowflake, from profiles.yml and through the stock hook."""

import base64
import json
import sys
from types import SimpleNamespace

import pytest
from cryptography.hazmat.primitives import serialization as keys
from cryptography.hazmat.primitives.asymmetric import rsa

from airflow_dbtlite.warehouses.registry import plugin_for
from tests.support.examples import deployed

pytest_plugins = ["tests.support.airflow"]
WITHOUT = "import sys; sys.modules['snowflake'] = None; from airflow_dbtlite.cli.main import main; main()"


@pytest.fixture
def shop(snowflake_project):
    snowflake_project.write({"models/m.sql": "select '{{ target.role }} {{ target.warehouse }}' as a"})
    return snowflake_project


@pytest.fixture(scope="module")
def key():
    return rsa.generate_private_key(65537, 2048)


def locked(key, encoding=keys.Encoding.PEM):
    return key.private_bytes(encoding, keys.PrivateFormat.PKCS8, keys.BestAvailableEncryption(b"open-sesame"))


def test_a_password_signs_in(shop):
    shop.run("run")
    (login,) = shop.traffic.logins
    assert (login["LOGIN_NAME"], login["PASSWORD"], login["roleName"]) == (
        "tester",
        "hunter2-secret",
        "builder",
    )
    assert login["SESSION_PARAMETERS"]["ABORT_DETACHED_QUERY"] is True
    assert shop.sql("select a from app.m") == ["builder small"]


@pytest.mark.parametrize("form", ["file", "pem", "der"])
def test_a_key_pair_signs_in(shop, key, form):
    import jwt

    shop.write({"key.p8": locked(key)})
    setting = {
        "file": {"private_key_path": "key.p8"},
        "pem": {"private_key": locked(key).decode()},
        "der": {"private_key": base64.b64encode(locked(key, keys.Encoding.DER)).decode()},
    }[form]
    shop.write_profile(password=None, private_key_passphrase="open-sesame", **setting)
    shop.run("run")
    assert jwt.decode(shop.traffic.logins[0]["TOKEN"], key.public_key(), ["RS256"])["sub"] == "FAKE.TESTER"


@pytest.mark.parametrize(
    ("client", "sent"),
    [({}, "given-token"), ({"oauth_client_id": "id", "oauth_client_secret": "shh"}, "fresh-access-token")],
)
def test_oauth_signs_in(shop, client, sent):
    shop.write_profile(password=None, authenticator="oauth", token="given-token", **client)
    shop.run("run")
    assert (shop.traffic.logins[0]["AUTHENTICATOR"], shop.traffic.logins[0]["TOKEN"]) == ("OAUTH", sent)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"wharehouse": "x"}, "no setting 'wharehouse'. Did you mean 'warehouse'?"),
        ({"account": None}, "needs 'account'"),
        ({"private_key_path": "missing.p8"}, "'private_key_path' cannot be read"),
        ({"private_key": "hunter2-secret"}, "The private key cannot be read"),
        ({"authenticator": "oauth"}, "needs a 'token'"),
        (
            {
                "authenticator": "oauth",
                "token": "expired",
                "oauth_client_id": "a",
                "oauth_client_secret": "b",
            },
            "The refresh token was refused",
        ),
    ],
)
def test_a_bad_profile_is_refused_by_name(shop, changes, message):
    shop.write_profile(**changes)
    output = shop.run("run", fails=True)
    assert message in output
    assert "hunter2" not in output


def test_a_refused_password_is_neither_repeated_nor_shown(shop):
    shop.traffic.refusal = "Incorrect password hunter2-secret was specified."
    output = shop.run("run", fails=True)
    assert "Incorrect password ***** was specified" in output
    assert len(shop.traffic.logins) == 1


def test_an_outage_of_the_token_service_is_not_a_refusal(shop, snowflake_emulator):
    outages = snowflake_emulator[0].token_outages
    shop.write_profile(authenticator="oauth", token="t0", oauth_client_id="id", oauth_client_secret="shh")
    outages += [503, 429]
    assert "503 Server Error" in shop.run("run", fails=True)
    outages += [503]
    shop.run("run")
    assert shop.traffic.logins[0]["TOKEN"] == "fresh-access-token"


@pytest.mark.parametrize(("timeout", "wanted"), [(10, [10, 10, 10]), (None, [0, 1, 4])])
def test_connect_timeout_is_the_pause_between_logins(shop, monkeypatch, timeout, wanted):
    pauses = []
    monkeypatch.setattr(
        "airflow_dbtlite.warehouses.snowflake.profile.time", SimpleNamespace(sleep=pauses.append)
    )
    shop.traffic.refusal = "Try later."
    shop.write_profile(retry_all=True, connect_retries=3, connect_timeout=timeout)
    shop.run("run", fails=True)
    assert (len(shop.traffic.logins), pauses) == (4, wanted)


def test_only_connecting_needs_the_connector(shop):
    outputs = {}
    for command in ("parse", "compile", "run"):
        process = shop.start(command, (sys.executable, "-c", WITHOUT))
        outputs[command] = process.communicate(timeout=120)[0], process.returncode
    assert outputs["parse"][1] == outputs["compile"][1] == 0, outputs
    assert "pip install 'airflow-dbtlite[snowflake]'" in outputs["run"][0]


def test_a_task_has_one_connection_and_tags_every_query(airflow, shop):
    parameters = {"query_tag": "finance", "WEEK_START": 1, "CLIENT_TELEMETRY_ENABLED": False}
    shop.connection["extra"]["session_parameters"] = parameters
    shop.write({"models/n.sql": "select * from {{ ref('m') }}"})
    airflow.write(
        shop,
        """
        with DAG(DAG_ID, schedule=None, default_args={"max_active_tis_per_dag": 4}) as dag:
            both = DbtLiteOperator(task_id="both", node=["m", "n"], **PROJECT)
        assert both.max_active_tis_per_dag == 1
        """,
    )
    assert airflow.run().state == "success"
    (login,) = shop.traffic.logins
    expected = {"WEEK_START": 1, "AUTOCOMMIT": True, "ABORT_DETACHED_QUERY": True}
    assert expected.items() <= login["SESSION_PARAMETERS"].items()
    tags = [json.loads(query.tag) for query in shop.queries]
    assert [tag["node_id"] for tag in tags] == ["model.shop.m"] * 2 + ["model.shop.n"] * 2
    assert {(tag["dag_id"], tag["task_id"], tag["run_id"][:8], tag["query_tag"]) for tag in tags} == {
        (airflow.dag_id, "both", "manual__", "finance")
    }
    assert shop.sql("select a from app.n") == ["builder small"]


def test_a_run_tries_a_wrong_password_once(airflow, shop):
    shop.configure("on-run-end: [select 1]")
    shop.write({"models/n.sql": "select 1 as id"})
    shop.traffic.refusal = "Incorrect username or password was specified."
    retries = "default_args={'retries': 2, 'retry_delay': timedelta(0)}"
    airflow.write(shop, f"dag = DbtLiteDag(DAG_ID, {retries}, **PROJECT)")
    run = airflow.run()
    assert run.tasks("failed") == {"run_start", "run_end"}
    assert "Snowflake refused the login" in run.log
    assert len(shop.traffic.logins) == 1


def test_a_published_manifest_names_the_connections_database(airflow, shop, tmp_path):
    airflow.write(shop, f"dag = DbtLiteDag(DAG_ID, artifacts_path='{tmp_path}/out', **PROJECT)")
    assert airflow.run().state == "success"
    (file,) = tmp_path.glob("out/*/manual*/manifest.json")
    assert json.loads(file.read_bytes())["nodes"]["model.shop.m"]["database"] == shop.database_name


def test_the_account_is_named_to_openlineage_as_by_the_provider(airflow):
    members = plugin_for("snowflake").lineage_members
    accounts = ("xy12345", "xy12345.eu-west-1", "Acme-Prod")
    named = [airflow.worker.submit(members, {"account": name}).result()["account"] for name in accounts]
    assert named == ["xy12345.us-west-1.aws", "xy12345.eu-west-1.aws", "acme-prod"]


def test_a_deferred_gate_checks_with_its_tasks_schema_and_tag(airflow, shop):
    # The source is stale for the first check alone, so the second is the trigger's.
    clock = iter(["'2020-01-01'::timestamp_tz"])
    shop.traffic.answers["loads"] = lambda _: (
        f"select {next(clock, 'current_timestamp')} as a, current_timestamp as b"
    )
    config = "{loaded_at_query: select max(at) from loads, freshness: {error_after: {count: 1, period: day}}}"
    shop.write({"models/s.yml": f"sources: [{{name: raw, tables: [{{name: t, config: {config}}}]}}]"})
    airflow.write(
        shop,
        """
        with DAG(DAG_ID, schedule=None) as dag:
            SourceFreshnessSensor(task_id="gate", source="raw.t", deferrable=True, poke_interval=0.1, timeout=600, **PROJECT)
        """,
    )
    run = airflow.run()
    assert run.state == "success", run.log
    assert [login["schemaName"] for login in shop.traffic.logins] == ["app"] * 3
    (tag,) = {query.tag for query in shop.queries}
    assert json.loads(tag)["task_id"] == "gate"


def test_overlapping_runs_of_a_dag_take_turns_at_each_build(airflow, shop):
    shop.write({"models/m.sql": "{{ config(materialized='incremental') }} select 1 as id"})
    airflow.write(
        shop,
        """
        dag = DbtLiteDag(DAG_ID, schedule=None, **PROJECT)
        assert dag.get_task("model.m").max_active_tis_per_dag == 1
        """,
    )
    assert airflow.load().error is None


def test_the_example_runs_twice_with_a_key_pair(airflow, shop, key, tmp_path):
    shop.sql("""create schema raw;
        create table raw.customers as select 1 as id, 'Amara' as name, 'ng' as country_code, current_timestamp as loaded_at;
        create table raw.payments as select 1 as id, 1 as customer_id, 4200 as cents, 'paid' as status, current_timestamp as loaded_at""")
    shop.write({"key.p8": locked(key)})
    shop.connection["password"] = "open-sesame"
    shop.connection["extra"]["private_key_file"] = str(shop.dir / "key.p8")
    airflow.write(shop, "")
    airflow.dag_id = "shop_snowflake"
    with deployed(airflow.file.parent, "shop_snowflake_dag.py"):
        runs = [airflow.run(AIRFLOW_CONN_SHOP_SNOWFLAKE=json.dumps(shop.connection)) for _ in range(2)]
    assert [run.state for run in runs] == ["success", "success"], runs[-1].log
    assert "freshness.raw.payments" in runs[1].tasks("success")
    assert {login["AUTHENTICATOR"] for login in shop.traffic.logins} == {"SNOWFLAKE_JWT"}
    assert shop.sql("select count(*) from shop.revenue_by_country") == ["1"]
