"""Which sources gate, what they wait for, and who hears of warnings."""

from datetime import UTC, datetime, timedelta

import pytest

from tests.support import airflow_shop
from tests.support.airflow_shop import load

pytest_plugins = ["tests.support.airflow"]


def gated(options, more=""):
    return f"dag = DbtLiteDag(DAG_ID, schedule=None, freshness=FreshnessGate({options}), **PROJECT, {more})"


@pytest.fixture
def shop(project):
    project.write(airflow_shop.FILES)
    return project


def test_only_the_chosen_sources_gate_and_they_can_block_everything(airflow, shop):
    airflow.write(shop, gated("sources='source:raw.people', block_all=True"))
    upstream = airflow.load().upstream
    assert "freshness.raw.orders" not in upstream
    assert upstream["model.orders"] == {"freshness.raw.people"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("sources='source:raw source:rwa'", "'source:rwa' does not match"),
        ("sources='report'", "Nothing that it selects is a source with freshness"),
        ("loaded_at_timezone='Mars/Olympus'", "names no time zone"),
    ],
)
def test_a_wrong_option_is_an_import_error(airflow, shop, options, message):
    airflow.write(shop, gated(options))
    assert message in airflow.load().error


def test_a_load_time_without_a_zone_is_in_the_given_one(airflow, shop):
    load(shop, "orders", 1, hours_ago=0)
    load(shop, "people", 1, hours_ago=20)
    airflow.write(shop, gated("loaded_at_timezone='Asia/Tokyo'", "select='orders people', tests='none'"))
    assert airflow.run().statuses("sources.json") == {
        "source.shop.raw.orders": "warn",
        "source.shop.raw.people": "error",
    }


def test_a_gate_can_require_data_through_the_end_of_the_interval(airflow, shop):
    load(shop, "orders", 1, hours_ago=3)
    load(shop, "people", 1, hours_ago=0)
    airflow.write(shop, gated("require_interval=True"))
    run = airflow.run(logical_date=datetime.now(UTC) - timedelta(hours=2))
    assert run.tasks("failed") == {"freshness.raw.orders", "run_end"}
    assert "this run needs data loaded through" in run.log


def test_a_past_run_can_judge_its_sources_at_the_end_of_its_own_interval(airflow, shop):
    load(shop, "orders", 1, hours_ago=200)
    load(shop, "people", 1, hours_ago=50)
    airflow.write(shop, gated("age_at_interval_end=True"))
    run = airflow.run(logical_date=datetime.now(UTC) - timedelta(hours=100))
    assert run.statuses("sources.json") == {
        "source.shop.raw.orders": "error",
        "source.shop.raw.people": "pass",
    }
    assert "was 4.2 days old at the end of this run's interval" in run.log


def test_warnings_reach_a_notifier_even_after_a_callback_that_fails(airflow, shop, tmp_path):
    load(shop, "people", 1, hours_ago=2)
    shop.write({"tests/few.sql": "{{ config(severity='warn') }} select * from {{ ref('people') }}"})
    airflow.write(
        shop,
        f"""
        from airflow_dbtlite.provider.compat.sdk import BaseNotifier

        class Note(BaseNotifier):
            template_fields = ("text",)
            text = "{{% for w in dbt_warnings %}}{{{{ ti.task_id }}}} {{{{ w.unique_id }}}} {{{{ w.failures }}}}{{% endfor %}}"

            def notify(self, context):
                with open({str(tmp_path / "notes")!r}, "a") as file:
                    print(self.text, file=file)

        callbacks = [lambda context: 1 / 0, Note()]
        dag = DbtLiteDag(DAG_ID, schedule=None, select="people", on_warning_callback=callbacks, **PROJECT)
        """,
    )
    assert airflow.run().state == "success"
    assert (tmp_path / "notes").read_text().splitlines() == [
        "freshness.raw.people source.shop.raw.people None",
        "test.people test.shop.few 1",
    ]


def test_a_warning_callback_in_default_args_reaches_every_task(airflow, shop):
    airflow.write(
        shop,
        """
        dag = DbtLiteDag(DAG_ID, schedule=None, default_args={"on_warning_callback": print}, **PROJECT)
        assert {task._on_warning for task in dag.tasks} == {(print,)}
        """,
    )
    assert airflow.load().error is None


def test_a_hand_made_gate_can_skip_whether_or_not_it_defers(airflow, shop):
    load(shop, "orders", 1, hours_ago=50)
    airflow.write(
        shop,
        """
        with DAG(DAG_ID, schedule=None):
            for defers in (False, True):
                options = dict(source="raw.orders", soft_fail=True, deferrable=defers)
                SourceFreshnessSensor(task_id=str(defers), **options, **PROJECT)
        """,
    )
    assert airflow.run().tasks("skipped") == {"False", "True"}
