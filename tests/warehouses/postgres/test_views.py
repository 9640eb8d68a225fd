"""Views on a relation that is rebuilt."""

import pytest

TABLE = "{{ config(materialized='table') }} "
RELATIONS = (
    "select relname from pg_class where relnamespace = 'app'::regnamespace and relkind <> 'i' order by 1"
)
DESCRIPTION = """
select relname, relowner::regrole, array(select unnest(coalesce(relacl, acldefault('r', relowner)))::text order by 1), reloptions, relispopulated,
  obj_description(oid), array(select (attacl, col_description(c.oid, attnum)) from pg_attribute where attrelid = c.oid and attnum > 0),
  array(select pg_get_expr(adbin, adrelid) from pg_attrdef where adrelid = c.oid),
  array(select (pg_get_triggerdef(oid), obj_description(oid)) from pg_trigger where tgrelid = c.oid),
  array(select rulename from pg_rewrite where ev_class = c.oid order by 1)
from pg_class c where relnamespace = 'public'::regnamespace order by 1
"""


def build(project, sql, command="run -s t", **options):
    project.write({"models/t.sql": sql})
    return project.run(command, **options)


def test_views_survive_every_change_of_kind(any_project):
    build(any_project, "select 0 as x")
    any_project.sql("create view app.inner_view as select x from app.t")
    any_project.sql("create view app.outer_view as select x from app.inner_view")
    for n, kind in enumerate(["view", "table", "table", "incremental", "view"], 1):
        build(any_project, f"{{{{ config(materialized='{kind}') }}}} select 'new' as y, {n} as x", "run -f")
        assert any_project.sql("select * from app.outer_view") == [str(n)]


def test_views_survive_a_materialized_view(project):
    build(project, TABLE + "select 0 as x")
    project.sql("create view report as select x from app.t")
    for n, kind in enumerate(["materialized_view", "materialized_view", "table"], 1):
        build(project, f"{{{{ config(materialized='{kind}') }}}} select {n} as x", "run -f")
        assert project.sql("select * from report") == [str(n)]


@pytest.mark.parametrize("new_type", ["int", "bigint"], ids=["pointed anew", "made again"])
def test_a_view_keeps_all_that_hangs_on_it(project, analyst, new_type):
    build(project, TABLE + "select 1 as x, 'a'::varchar(3) collate \"C\" as \"100% 'y'\"")
    project.sql(f"""
        grant select on app.t to {analyst};
        create view "Odd; ""name" with (security_barrier) as select * from app.t where x > 0 with local check option;
        create view invoked with (security_invoker) as select * from "Odd; ""name";
        create materialized view filled with (fillfactor = 70) as select x from app.t;
        create materialized view unfilled as select x from invoked with no data;
        create view on_filled as select * from filled;
        create unique index filled_x on filled (x);
        alter view "Odd; ""name" owner to {analyst};
        alter materialized view filled owner to {analyst};
        grant select on "Odd; ""name", filled to pg_monitor with grant option;
        grant select (x) on invoked to public;
        comment on view invoked is 'It''s 5%'; comment on column invoked.x is 'x'; comment on index filled_x is 'i';
        comment on materialized view filled is 'm';
        alter view invoked alter x set default 7;
        create rule add as on insert to "Odd; ""name" do instead insert into app.t (x) values (new.x);
        create function ignore() returns trigger language plpgsql as 'begin return null; end';
        create trigger ignored instead of delete on invoked for each row execute function ignore();
        comment on trigger ignored on invoked is 't';
        alter default privileges in schema public grant select on tables to pg_signal_backend;
    """)
    before = project.sql(DESCRIPTION)
    build(project, TABLE + f"select 2::{new_type} as x, 'b'::varchar(3) collate \"C\" as \"100% 'y'\"")
    assert project.sql(DESCRIPTION) == before
    assert project.sql("select *, pg_typeof(invoked.x) = pg_typeof(t.x) from invoked, on_filled, app.t") == [
        "2|b|2|2|b|t"
    ]
    assert project.sql(RELATIONS) == ["t"]


def test_a_materialized_view_on_a_seed_gets_its_new_rows(project):
    project.write({"seeds/s.csv": "x\n1\n"})
    project.run("seed")
    project.sql("create materialized view report as select x from app.s")
    project.write({"seeds/s.csv": "y,x\n3,2\n"})
    project.run("seed --full-refresh")
    assert project.sql("select * from report") == ["2"]


def test_a_broken_view_of_the_project_is_dropped_unless_a_foreign_one_reads_it(project):
    project.write({"models/v.sql": "select * from {{ ref('t') }}"})
    build(project, TABLE + "select 1 as x", "run")
    project.sql("create view report as select * from app.v")
    assert '"public"."report"' in build(project, TABLE + "select 2 as y", fails=True)
    assert project.sql("select * from report, app.t") == ["1|1"]

    project.sql("drop view report")
    assert "until its own node runs" in project.run("run -s t")
    assert project.sql(RELATIONS) == ["t"]
    project.run("run -s v")
    assert project.sql("select y from app.v") == ["2"]


@pytest.mark.parametrize("setting", ["on_broken_view='drop'", "meta={'on_broken_view': 'drop'}"])
def test_a_model_can_opt_out_for_the_views_that_break(project, setting):
    build(project, TABLE + "select 1 as x, 1 as y")
    project.sql("create view broken as select x from app.t; create view kept as select y from app.t")
    assert "broken" in build(project, f"{{{{ config(materialized='table', {setting}) }}}} select 2 as y")
    assert project.sql("select to_regclass('broken'), y from kept") == ["~|2"]
    assert "'fail' or 'drop'" in build(
        project, "{{ config(on_broken_view='yes') }} select 1 as y", fails=True
    )


def test_a_function_on_a_view_that_must_be_made_again_stops_the_rebuild(project):
    build(project, TABLE + "select 1 as x")
    project.sql("create view report as select x from app.t")
    project.sql("create function rows_of() returns setof report language sql as 'select * from report'")
    build(project, TABLE + "select 2 as x")
    assert "rows_of()" in build(project, TABLE + "select 'a' as x", fails=True)
    assert project.sql("select * from rows_of()") == ["2"]


def test_other_dependents_go_with_a_warning_unless_a_view_needs_them(project):
    keyed = "{{ config(materialized='table', post_hook='alter table {{ this }} add primary key (x)') }} select 1 as x"
    build(project, keyed)
    project.sql("""
        create table child (x int references app.t);
        create function rows_of() returns setof app.t language sql as 'select * from app.t';
        create view report as select * from rows_of()
    """)
    assert "child_x_fkey" in project.run("run")
    assert project.sql("select * from report") == ["1"]

    project.sql("alter table child add foreign key (x) references app.t")
    assert "report" in build(project, keyed.replace("select", "select 0 as first,"), fails=True)
    project.sql("drop view report")
    output = project.run("run")
    assert "child_x_fkey" in output
    assert "rows_of()" in output
    assert "pkey" not in output


def test_a_view_of_whole_rows_survives(project):
    build(project, TABLE + "select 1 as x")
    project.sql("create view report as select t from app.t; grant select on report to pg_monitor")
    build(project, TABLE + "select 2 as x")
    assert project.sql("select *, has_table_privilege('pg_monitor', 'report', 'select') from report") == [
        "(2)|t"
    ]


@pytest.mark.parametrize(
    "config",
    [
        "materialized='view'",
        "materialized='table', post_hook='alter table {{ this }} add constraint k primary key (x)'",
    ],
)
def test_a_view_that_the_role_does_not_own_is_served_by_the_old_relation(project, builder, analyst, config):
    config = f"{{{{ config({config}) }}}} "
    build(project, config + "select 1 as x")
    project.sql(f"grant usage on schema app to {analyst}; grant select on app.t to {analyst}, pg_monitor")
    project.sql(f"set role {analyst}; create view report as select x from app.t")
    build(project, config + "select 2 as x, 3 as added")
    assert project.sql(f"set role {analyst}; select * from report, app.t") == ["2|2|3"]
    assert project.sql("select has_table_privilege('pg_monitor', 'app.t', 'select')") == ["f"]
    assert project.sql(RELATIONS) == ["t"]

    output = build(project, config + "select 4 as first, 5 as x", fails=True)
    assert "report" in output
    assert analyst in output
    assert project.sql("select * from report, app.t") == ["2|2|3"]


def test_the_grants_config_decides_over_a_views_owner(project, analyst):
    build(project, TABLE + "select 1 as x")
    project.sql(f"grant select on app.t to {analyst}")
    project.sql(
        f"create materialized view report as select x from app.t; alter table report owner to {analyst}"
    )
    build(project, "{{ config(materialized='table', grants={'select': ['pg_monitor']}) }} select 2 as x")
    assert project.sql(f"select x, has_table_privilege('{analyst}', 'app.t', 'select') from report") == [
        "2|f"
    ]


def test_leftovers_of_dbt_are_cleared_once_no_view_reads_them(project):
    project.write({"models/v.sql": "select * from {{ ref('t') }}"})
    build(project, TABLE + "select 1 as x", "run")
    project.sql("""
        alter table app.t rename to t__dbt_backup;
        create table app.t as select 2 as x;
        create table app.t__dbt_tmp ();
        create view app.v__dbt_tmp as select * from app.t
    """)
    build(project, TABLE + "select 3 as y")
    assert project.sql("select * from app.v") == ["1"]
    project.run("run -s v")
    project.run("run -s t")
    assert project.sql(RELATIONS) == ["t", "v"]


def test_a_materialization_that_swaps_as_dbt_does_keeps_working(project):
    project.write(
        {
            "macros/swap.sql": """{% materialization swap, default %}
              {% set target = this.incorporate(type='table') %}
              {% set old, new = load_relation(this), make_intermediate_relation(target) %}
              {% set backup = make_backup_relation(target, 'table') %}
              {% call statement('main') %}{{ get_create_table_as_sql(false, new, sql) }}{% endcall %}
              {% if old %}{% do adapter.rename_relation(old, backup) %}{% endif %}
              {% do adapter.rename_relation(new, target) %}
              {% do adapter.commit() %}
              {% do drop_relation_if_exists(backup) %}
              {{ return({'relations': [target]}) }}
            {% endmaterialization %}""",
            "models/v.sql": "select * from {{ ref('t') }}",
        }
    )
    for n in (1, 2):
        build(project, f"{{{{ config(materialized='swap') }}}} select {n} as x", "run")
    assert project.sql("select * from app.v") == ["2"]
    assert project.sql(RELATIONS) == ["t", "v"]


def test_a_view_that_would_read_itself_is_refused(project):
    build(project, TABLE + "select 1 as x")
    assert "would read itself" in build(project, "select * from {{ this }}", fails=True)
    assert project.sql("select * from app.t") == ["1"]


def test_a_views_owner_keeps_a_grant_on_single_columns(project, analyst):
    hooked = "{{ config(materialized='table', post_hook='alter table {{ this }} add z int default 7') }} "
    build(project, hooked + "select 1 as x, 1 as secret, 1 as gone")
    project.sql(f"""
        grant usage on schema app to {analyst}; grant select (x, z, gone) on app.t to {analyst}; set role {analyst};
        create view report as select x, z from app.t; create materialized view stored as select x from app.t;
        grant select (x) on report, stored to pg_monitor
    """)
    build(project, hooked + "select 2::bigint as x, 2 as secret")
    assert project.sql("set role pg_monitor; select report.x, stored.x from report, stored") == ["2|2"]
    assert project.sql(
        f"select z, has_column_privilege('{analyst}', 'app.t', 'secret', 'select') from report"
    ) == ["7|f"]


def test_a_view_that_the_role_does_not_own_may_read_the_projects_materialized_view(project, builder, analyst):
    project.write(
        {"models/stored.sql": "{{ config(materialized='materialized_view') }} select x from {{ ref('t') }}"}
    )
    build(project, TABLE + "select 1 as x", "run")
    project.sql(f"grant usage on schema app to {analyst}; grant select on app.stored to {analyst}")
    project.sql(f"set role {analyst}; create view report as select x from app.stored")
    build(project, TABLE + "select 2 as x")
    assert project.sql("select * from report") == ["2"]
    assert '"report"' in build(project, TABLE + "select 3 as first, 3 as x", fails=True)
    assert project.sql("select * from report, app.t") == ["2|2"]
