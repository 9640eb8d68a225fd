"""Python models, each in a child process."""

import signal
import time

import pytest

pytestmark = pytest.mark.slow
BASE = "{{ config(materialized='table') }} select * from range(1, {{ var('n', 2) }} + 1) as t (id)"


def model(*lines):
    return "def model(dbt, session):\n" + "".join(f"    {line}\n" for line in lines)


@pytest.fixture
def shop(duckdb_project):
    duckdb_project.write({"models/base.sql": BASE})
    return duckdb_project


def test_a_model_reads_refs_sources_and_config_and_has_children(shop):
    shop.sql("create schema raw; create table raw.fees as select 5 as fee")
    shop.write(
        {
            "models/s.yml": "sources: [{name: raw, tables: [{name: fees}]}]\nmodels: [{name: m, config: {rate: 10}}]",
            "models/m.py": model(
                "print('from', dbt.this.identifier)",
                "fee = dbt.source('raw', 'fees').df().fee.sum()",
                "frame = dbt.ref('base').df()",
                "return frame.assign(price=frame.id * dbt.config.get('rate') + fee + dbt.config.get('absent', 0))",
            ),
            "models/top.sql": "select sum(price) from {{ ref('m') }}",
        }
    )
    assert "from m" in shop.run("build")
    assert shop.sql("select * from app.top") == ["40"]
    shop.run("run -s m --empty")
    assert shop.sql("select count(*) from app.m") == ["0"]


def test_an_incremental_model_reads_its_own_table(shop):
    body = model(
        "dbt.config(materialized='incremental')",
        "last = session.sql(f'select max(id) from {dbt.this}').fetchall()[0][0] if dbt.is_incremental else 0",
        "return dbt.ref('base').filter(f'id > {last}').project(f'id, {last} as after')",
    )
    shop.write({"models/m.py": body})
    shop.run("run")
    shop.run("run --vars 'n: 3'")
    assert shop.sql("select * from app.m order by 1") == ["1|0", "2|0", "3|2"]


def test_every_type_crosses_whole(shop):
    values = """170141183460469231731687303715884105727::hugeint, 1.10::decimal(38, 20), interval '1 month 1 microsecond',
        timestamptz '2020-01-01 00:00:00.000001+02', timestamp_ns '2020-01-01 00:00:00.000000001', 'a'::enum('a', 'b'), '0101'::bit,
        [{'a': 1, 'b': [null, 'x, y']}], map {'k': 1}, '\\xFF'::blob, uuid '00000000-0000-0000-0000-000000000001', '{"a": 1}'::json,
        'nan'::double, date 'infinity', [1, 2]::int[2], [interval '1 day'], timetz '01:00:00+02'"""
    shop.write(
        {
            "models/base.sql": "{{ config(materialized='table') }} select " + values,
            "models/m.py": model("return dbt.ref('base')"),
        }
    )
    shop.run("run")
    assert shop.sql("describe app.m") == shop.sql("describe app.base")
    assert shop.sql("select m::text from app.m") == shop.sql("select base::text from app.base")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("return 1 / 0", "models/m.py:2: ZeroDivisionError"),
        ("return None", "model() gave a NoneType"),
        ("import os; os._exit(0)", "gave no rows"),
        ("import os; os.kill(os.getpid(), 9)", "status -9"),
        ("return (", "models/m.py:2"),
    ],
)
def test_a_failure_is_named_and_leaves_the_table(shop, line, message):
    shop.write({"models/m.py": model("return dbt.ref('base')")})
    shop.run("run")
    shop.write({"models/m.py": model(line)})
    assert message in shop.run("run", fails=True)
    assert shop.sql("select count(*) from app.m") == ["2"]


def test_a_signal_ends_the_child(shop):
    shop.write({"models/m.py": model("import time; open('started', 'w'); time.sleep(600)")})
    process = shop.start("run")
    while not (shop.dir / "started").exists() and process.poll() is None:
        time.sleep(0.05)
    process.send_signal(signal.SIGTERM)
    assert "Interrupted" in process.communicate(timeout=60)[0]


def test_variants_unions_and_collations_keep_their_meaning(shop):
    values = (
        "{a: 1}::variant as v, [union_value(n := 2)::union(n int, s varchar)] as u, 'A' collate nocase as c"
    )
    shop.write(
        {
            "models/base.sql": f"select {values}",
            "models/m.py": model("return dbt.ref('base').filter(\"c = 'a'\")"),
        }
    )
    shop.run("run")
    assert shop.sql("select variant_typeof(v), union_tag(u[1]), c = 'a' from app.m") == ["OBJECT(a)|n|t"]


def test_a_model_has_the_profile_s_settings_and_modules_and_its_hook_s_variables(shop):
    shop.write_profile(settings={"integer_division": True}, module_paths=["lib"])
    body = model(
        "dbt.config(pre_hook='set variable v = [3]')", "import shared", "return session.sql(shared.QUERY)"
    )
    shop.write(
        {"lib/shared.py": "QUERY = \"select 5 / 2 as a, getvariable('v')[1] as b\"", "models/m.py": body}
    )
    shop.run("run")
    assert shop.sql("select * from app.m") == ["2|3"]
