import json
import subprocess
from pathlib import Path

import pytest
import yaml

FILES = yaml.safe_load((Path(__file__).parents[1] / "support/selection_project.yml").read_bytes())
RELATIONSHIP = "relationships_orders_customer_id__id__ref_customers_"

CRITERIA = """
    orders shop staging shop.marts marts.finance marts.* shop.*.orders stg_* *orders * finance
    shop.marts.o?ders prices prices.v1 prices_v2 shop.prices.v10 prices.* dates dates.calendar calendar
    blank retired history look dashboard sums_up revenue.sums_up fqn:orders Orders raw.orders unique_orders_id
    models/marts models/marts/ ./models/staging models/marts/orders.sql models/*/stg_*.sql
    path:models path:seeds models/properties.yml models/sources.yml path:tests models/**/revenue.sql
    models/nowhere orders.sql countries.csv file:orders file:stg_* file:properties.yml
    *ces prices.v? v* fin*
    tag:nightly tag:stag* tag:key tag:landed tag:landed+ package:dates package:this package:d*
    source:raw source:raw.orders source:shop.raw.* source:* source:*.visits source:raw+ source:raw+1
    config.materialized:table config.materialized:seed config.unique_key:day config.meta.pii:True
    config.meta.owner:sales config.severity:WARN config.tags:nightly config.enabled:true config.nothing:x
    resource_type:model resource_type:source resource_type:test resource_type:unit_test resource_type:snapshot
    test_type:generic test_type:singular test_type:unit test_type:data test_name:not_null test_name:*u*
    exposure:dashboard +exposure:shop.* unit_test:sums_up unit_test:shop.* +unit_test:* metric:* saved_query:*
    group:money access:public access:protected version:latest version:old version:prerelease version:none
    +orders orders+ 1+orders 2+revenue stg_orders+2 1+orders+1 0+orders @stg_orders @countries +tag:nightly+
    +revenue,tag:staging orders,test_type:generic stg_orders+,+revenue orders,customers
""".split()  # noqa: SIM905
MIXED = [
    "-s orders",
    "-s orders customers",
    "-s 'orders stg_orders'",
    "-s customers",
    "-s +orders",
    "-s orders,tag:nightly customers",
    "-s orders,test_type:generic",
    "-s marts --exclude customers",
    "-s +revenue --exclude orders stg_orders",
    "--exclude orders",
    "--exclude source:web",
    "--selector nested",
]
ARGUMENTS = [
    *(f"-s {criterion}" for criterion in CRITERIA),
    *(f"--selector {entry['name']}" for entry in yaml.safe_load(FILES["selectors.yml"])["selectors"]),
    *(
        f"{text} --indirect-selection {mode}"
        for text in MIXED
        for mode in ("eager", "cautious", "buildable", "empty")
    ),
    *(
        "--output name",
        "--output path",
        "--resource-type all",
        "--resource-type source analysis",
        "-m +revenue",
    ),
    *(
        "--exclude-resource-type test model",
        "-s orders --output json --output-keys name config.materialized tags",
    ),
]
LIST_WITH_DBT = """
import json, shlex, sys
from dbt.cli.main import dbtRunner
quiet = ["--log-level", "none", "--log-level-file", "none", "--no-write-json", "--no-version-check"]
runner = dbtRunner(manifest=dbtRunner().invoke(["parse", *quiet]).result)
listed = {text: runner.invoke(["ls", *shlex.split(text), *quiet]).result for text in json.load(sys.stdin)}
open("listed.json", "w").write(json.dumps(listed))
"""


@pytest.fixture
def shop(duckdb_project):
    duckdb_project.write(FILES)
    return duckdb_project


def names(project, arguments):
    return set(project.run(f"ls --quiet --output name {arguments}").split())


def test_ls_prints_what_dbt_prints(shop, dbt):
    python = Path(dbt[0]).with_name("python")
    # dbt inspects its stack in each command, which takes most of a second if a frame has no file.
    shop.write({"list.py": LIST_WITH_DBT})
    subprocess.run([python, "list.py"], input=json.dumps(ARGUMENTS), text=True, cwd=shop.dir, check=True)
    theirs = json.loads((shop.dir / "listed.json").read_text())
    ours = {text: shop.run(f"ls --quiet --no-write-json {text}").splitlines() for text in ARGUMENTS}
    assert {text: (ours[text], theirs[text]) for text in ARGUMENTS if ours[text] != theirs[text]} == {}


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("staging", "stg_orders stg_customers"),
        ("1+revenue", "orders customers revenue"),
        ("source:raw.orders+2", "stg_orders joined"),
        ("@joined", "stg_orders joined orders revenue customers stg_customers calendar"),
        ("+revenue,config.materialized:view --exclude package:dates", "stg_orders stg_customers"),
        ("version:old version:prerelease", "prices.v1 prices.v10"),
        ("models/marts/finance tag:nightly", "revenue orders"),
    ],
)
def test_models_are_chosen(shop, arguments, expected):
    assert names(shop, f"--resource-type model -s {arguments}") == set(expected.split())


@pytest.mark.parametrize(
    ("mode", "tests"),
    [
        ("eager", {"unique_orders_id", "totals_agree", RELATIONSHIP}),
        ("buildable", {"unique_orders_id", "totals_agree"}),
        ("cautious", {"unique_orders_id"}),
        ("empty", set()),
    ],
)
def test_indirect_selection(shop, mode, tests):
    assert names(shop, f"-s orders --indirect-selection {mode}") == {"orders", *tests}


def test_a_path_may_be_absolute(shop):
    assert names(shop, f"-m {shop.dir}/models/staging") == {"stg_orders", "stg_customers"}


def test_the_default_selector_gives_way_to_any_selection(shop):
    shop.write({"selectors.yml": "selectors: [{name: usual, default: true, definition: countries}]"})
    assert names(shop, "") == {"countries"}
    assert names(shop, "-s calendar") == {"calendar"}


@pytest.mark.parametrize(
    ("criterion", "hint"),
    [
        ("custmers+", "Did you mean 'customers'?"),
        ("tag:nigthly", "Did you mean 'nightly'?"),
        ("models/stagin", "Did you mean 'models/staging'?"),
        ("retired", "is disabled"),
    ],
)
def test_a_criterion_that_matches_nothing_warns(shop, criterion, hint):
    output = shop.run(f"ls -s {criterion}")
    assert f"'{criterion}' does not match any enabled nodes." in output
    assert hint in output


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("-s state:modified.body+", "needs another run's artifacts"),
        ("--exclude result:error", "needs another run's artifacts"),
        ("-s source_status:fresher", "needs another run's artifacts"),
        ("-s tags:nightly", "Did you mean 'tag'?"),
        ("-s @orders+", "cannot have both operators"),
        ("-s test_type:fancy", "Use one of: data, unit"),
        ("-s source:a.b.c.d", "package.source.table"),
        ("--selector nsted", "Did you mean 'nested'?"),
    ],
)
def test_a_wrong_expression_is_refused(shop, arguments, message):
    assert message in shop.run(f"ls {arguments}", fails=True)
    assert shop.exit_code == 2


@pytest.mark.parametrize(
    ("definition", "message"),
    [
        ("{method: selector, value: mine}", "cycle: mine -> mine"),
        ("{union: orders}", "`union` must be a list"),
        ("{union: [orders], exclude: [joined]}", "must be the only key"),
        ("{method: tag, children: true}", "needs `method` and `value`"),
        ("{method: tag, value: x, children_depth: deep}", "must be a whole number"),
    ],
)
def test_a_wrong_selector_names_its_file(shop, definition, message):
    shop.write({"selectors.yml": f"selectors: [{{name: mine, definition: {definition}}}]"})
    output = shop.run("ls --selector mine", fails=True)
    assert "selectors.yml" in output
    assert message in output
