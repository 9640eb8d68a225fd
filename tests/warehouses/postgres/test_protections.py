"""On PostgreSQL, nobody reads more after a rebuild than before, and a published table stays published."""

import psycopg2
import pytest

pytestmark = pytest.mark.slow

PAY = "select * from (values ('eu', {n}), ('us', {n})) v (region, salary)"
REORDERED = "select * from (values ({n}, 'eu'), ({n}, 'us')) v (salary, region)"


def build(project, sql, fails=False, **config):
    project.write({"models/pay.sql": f"{{{{ config({ {'materialized': 'table'} | config }) }}}} {sql}"})
    return project.run("run --full-refresh -s pay", fails=fails)


def seen_by(project, role, source="app.pay"):
    return project.sql(f"set role {role}; select region, salary from {source} order by 1")


def secure(project, analyst, condition="region = 'eu'", kind="permissive"):
    project.sql(f"""
        grant usage on schema app to {analyst}; grant select on app.pay to {analyst};
        alter table app.pay enable row level security, force row level security;
        create policy everyone on app.pay using ({kind == "restrictive"});
        create policy eu_only on app.pay as {kind} to {analyst} using ({condition})
    """)


@pytest.fixture(params=["superuser", "ordinary role"])
def any_role(request):
    if request.param != "superuser":
        return request.getfixturevalue("builder")
    return "postgres"


@pytest.mark.parametrize("sql", [PAY, REORDERED], ids=["same columns", "reordered"])
@pytest.mark.parametrize("kind", ["table", "incremental"])
@pytest.mark.parametrize("has_view", [False, True])
def test_row_security_outlives_a_rebuild(project, any_role, analyst, sql, kind, has_view):
    config = {"materialized": kind, "grants": {"select": [analyst]}}
    build(project, PAY.format(n=1), **config)
    secure(project, analyst)
    if has_view:
        project.sql(
            f"grant {analyst} to {any_role}; set role {analyst}; create materialized view report as table app.pay"
        )
    build(project, sql.format(n=2), **config)
    assert (
        seen_by(project, analyst)
        == seen_by(project, analyst, "report" if has_view else "app.pay")
        == ["eu|2"]
    )
    assert project.sql(
        "select relforcerowsecurity, (select count(*) from app.pay) from pg_class where relname = 'pay'"
    ) == ["t|2"]


def test_row_security_outlives_a_full_refresh_of_a_seed(project, analyst):
    project.configure(f"seeds: {{+grants: {{select: [{analyst}]}}}}")
    project.write({"seeds/pay.csv": "region,salary\neu,1\nus,1\n"})
    project.run("seed")
    secure(project, analyst)
    for n, text in enumerate(["region,salary\neu,2\nus,2\n", "salary,region\n3,eu\n3,us\n"], 2):
        project.write({"seeds/pay.csv": text})
        project.run("seed --full-refresh")
        assert seen_by(project, analyst) == [f"eu|{n}"]


@pytest.mark.parametrize("kind", ["permissive", "restrictive"])
def test_a_policy_that_cannot_be_kept_stops_the_rebuild(project, analyst, kind):
    build(project, PAY.format(n=1))
    secure(project, analyst, kind=kind)
    assert 'policy "eu_only"' in build(project, "select 2 as salary", fails=True)
    assert seen_by(project, analyst) == ["eu|1"]
    output = build(project, "select 2 as salary", on_broken_view="drop", fails=kind == "restrictive")
    assert 'policy "eu_only"' in output


def test_a_policy_is_not_kept_with_a_cast_that_would_round(project, analyst):
    build(project, PAY.format(n=1))
    secure(project, analyst, "coalesce(salary, (select count(*) from pg_am) * 0) <= 1")
    assert "casts for the old type" in build(project, PAY.format(n=1.4), fails=True)
    build(project, PAY.format(n="2::bigint"), grants={"select": [analyst]})
    assert seen_by(project, analyst) == []


def test_a_table_with_row_security_does_not_become_a_view(project, analyst):
    build(project, PAY.format(n=1))
    project.sql("alter table app.pay enable row level security")
    output = build(project, PAY.format(n=2), materialized="view", fails=True)
    assert "run: alter table app.pay disable row level security" in output
    project.sql("alter table app.pay disable row level security")
    build(project, PAY.format(n=2), materialized="view")


def test_a_hooks_policy_replaces_the_one_of_its_name_and_others_are_named(project, analyst):
    build(project, PAY.format(n=1))
    secure(project, analyst)
    hook = f"create policy eu_only on {{{{ this }}}} to {analyst} using (region = 'us')"
    output = build(project, PAY.format(n=2), post_hook=hook, grants={"select": [analyst]})
    assert seen_by(project, analyst) == ["us|2"]
    assert 'policy "everyone" of "app"."pay" stays' in output


@pytest.mark.parametrize("sql", [PAY, REORDERED], ids=["same columns", "reordered"])
def test_another_tables_policy_that_reads_the_model_stays(project, analyst, sql):
    grants = {"select": [analyst]}
    build(project, PAY.format(n=1), grants=grants)
    project.sql(f"""
        create table offices as select * from (values ('eu', 0), ('asia', 0)) v (region, salary);
        grant usage on schema app to {analyst}; grant select on offices to {analyst};
        alter table offices enable row level security; create policy anyone on offices using (true);
        create policy staffed on offices as restrictive using (region in (select region from app.pay))
    """)
    build(project, sql.format(n=2), grants=grants)
    assert seen_by(project, analyst, "offices") == ["eu|0"]
    assert '"staffed"' in build(project, "select 1 as salary", on_broken_view="drop", fails=True)


@pytest.mark.parametrize("setting", ["set (security_invoker)", "owner to {analyst}"])
@pytest.mark.parametrize("has_view", [False, True])
def test_a_rebuilt_view_does_not_get_past_the_row_security_below_it(project, analyst, setting, has_view):
    config = {"materialized": "view", "grants": {"select": [analyst]}}
    project.sql(f"create table staff as {PAY.format(n=1)}")
    build(project, "table staff", **config)
    project.sql(f"""
        grant usage on schema app to {analyst}; grant select on staff to {analyst};
        alter table staff enable row level security; create policy eu on staff using (region = 'eu');
        alter view app.pay {setting.format(analyst=analyst)}; {"create view report as table app.pay" * has_view}
    """)
    build(project, "table staff", **config)
    assert seen_by(project, analyst) == ["eu|1"]


@pytest.mark.parametrize("kind", ["table", "view"])
def test_default_privileges_do_not_reopen_a_relation(project, analyst, kind):
    readers = f"select has_table_privilege('{analyst}', 'app.pay', 'select'), has_table_privilege('pg_monitor', 'app.pay', 'select')"
    project.sql(f"alter default privileges grant select on tables to {analyst}, pg_monitor")
    build(project, PAY.format(n=1), materialized=kind)
    project.sql(f"revoke select on app.pay from {analyst}")
    assert analyst in build(project, PAY.format(n=2), materialized=kind)
    assert project.sql(readers) == ["f|t"]
    build(project, PAY.format(n=3), materialized=kind, grants={"select": [analyst]})
    assert project.sql(readers) == ["t|t"]


@pytest.mark.parametrize("sql", [PAY, REORDERED], ids=["same columns", "reordered"])
@pytest.mark.parametrize("published", ["app.pay", "app.pay (region)", "app.pay where (region = 'eu')"])
def test_a_table_stays_in_its_publication(project, sql, published):
    facts = "select pubname, tablename, array(select unnest(attnames) order by 1), rowfilter from pg_publication_tables"
    build(project, PAY.format(n=1))
    project.sql(f"create publication feed for table {published}")
    before = project.sql(facts)
    build(project, sql.format(n=2))
    assert project.sql(facts) == before
    assert seen_by(project, "postgres") == ["eu|2", "us|2"]
    assert project.sql("select relreplident from pg_class where relname = 'pay'") == ["d"]


def test_someone_elses_publication_is_kept_or_stops_the_rebuild(project, builder):
    build(project, PAY.format(n=1))
    project.sql("create publication feed for table app.pay; alter table app.pay add primary key (region)")
    build(project, PAY.format(n=2))
    project.sql("update app.pay set salary = 3")
    assert 'publication "feed"' in build(project, REORDERED.format(n=4), fails=True)
    assert project.sql("select distinct tablename, salary from pg_publication_tables, app.pay") == ["pay|3"]


@pytest.mark.parametrize("sql", [PAY, REORDERED], ids=["same columns", "reordered"])
def test_a_subscriber_is_told_to_remove_the_old_rows_and_gets_the_new(project, sql):
    build(project, PAY.format(n=1))
    project.sql("create publication feed for table app.pay")
    project.sql("select pg_create_logical_replication_slot(current_database(), 'pgoutput')")
    try:
        build(project, sql.format(n=2))
        messages = project.sql("""
            select chr(get_byte(data, 0)) from pg_logical_slot_get_binary_changes(
              current_database(), null, null, 'proto_version', '1', 'publication_names', 'feed')
        """)
    finally:
        project.sql("select pg_drop_replication_slot(current_database())")
    assert "".join(kind for kind in messages if kind in "DTIU") == ("DDII" if sql == PAY else "TII")


@pytest.mark.parametrize("kind", ["table", "view"])
def test_a_view_in_a_schema_that_the_role_may_not_use_stays(project, builder, analyst, kind):
    config = {"materialized": kind, "grants": {"select": [analyst]}}
    build(project, PAY.format(n=1), **config)
    project.sql(f"""
        grant usage on schema app to {analyst}; create schema closed authorization {analyst};
        set role {analyst}; create view closed.report as table app.pay
    """)
    build(project, PAY.format(n=2), **config)
    assert seen_by(project, analyst, "closed.report") == ["eu|2", "us|2"]
    assert '"closed"."report"' in build(project, "select 3 as salary", fails=True, **config)
    assert '"closed"."report"' in build(project, "select 3 as salary", on_broken_view="drop", **config)


@pytest.mark.parametrize("setting", ["set (security_invoker)", "owner to {analyst}", "default privileges"])
def test_a_view_of_the_project_that_cannot_be_kept_comes_back_as_protected(project, analyst, setting):
    grants = {"select": [analyst]}
    own = "" if setting == "default privileges" else f"{{{{ config(grants={grants}) }}}}"
    project.write({"models/v.sql": own + "select * from {{ ref('pay') }}"})
    build(project, PAY.format(n=1).replace("salary", "wage"), grants=grants)
    project.run("run -s v")
    project.sql(f"""
        grant usage on schema app to {analyst};
        alter table app.pay enable row level security; create policy eu on app.pay using (region = 'eu');
        {f"alter view app.v {setting.format(analyst=analyst)}" if own else f"alter default privileges grant select on tables to {analyst}"}
    """)
    assert "cannot be read until" in build(project, PAY.format(n=2), grants=grants)
    with pytest.raises(psycopg2.Error, match="this_view_awaits_its_next_build"):
        project.sql("table app.v")
    project.run("run -s v")
    if own:
        assert seen_by(project, analyst, "app.v") == ["eu|2"]
    else:
        assert project.sql(f"select has_table_privilege('{analyst}', 'app.v', 'select')") == ["f"]
