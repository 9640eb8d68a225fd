"""Who may read a reused relation: the same roles as after a build."""

import pytest

from tests.execution.reuse.shop import built, prepared

pytestmark = pytest.mark.slow


def test_a_revoked_grant_is_given_again_and_another_hooks_grant_is_no_change(project, analyst):
    files = {"models/m.sql": f"{{{{ config(grants={{'select': ['{analyst}']}}) }}}} select 1 as n"}
    files["models/hooked.sql"] = "{{ config(post_hook='create index on {{ this }} (n)') }} select 1 as n"
    shop = prepared(project, files, "on-run-end: grant select on app.hooked to public")
    built(shop)
    assert built(shop) == {}
    for change in (f"revoke select on app.m from {analyst}", "grant select on app.m to public"):
        shop.sql(change)
        assert built(shop).keys() == {"m"}
    shop.write(
        {
            "models/m.sql": f"{{{{ config(post_hook='revoke all on {{{{ this }}}} from {analyst}') }}}} select 1"
        }
    )
    built(shop)
    shop.sql(f"grant select on app.m to {analyst}")
    assert built(shop).keys() == {"m"}
    shop.sql("drop index app.hooked_n_idx")
    assert built(shop).keys() == {"hooked"}


def test_the_grants_of_a_versions_pointer_count(project, analyst):
    config = f"{{latest_version_pointer: {{enabled: true}}, grants: {{select: [{analyst}]}}}}"
    versions = f"models: [{{name: m, latest_version: 1, versions: [{{v: 1}}], config: {config}}}]"
    shop = prepared(project, {"models/m_v1.sql": "select 1 as n", "models/m.yml": versions})
    assert (built(shop).keys(), built(shop)) == ({"m"}, {})
    shop.sql("grant select on app.m to public")
    built(shop)
    assert shop.sql("select has_table_privilege('public', 'app.m', 'select')") == ["f"]


def test_row_security_that_a_hook_has_forced_is_forced_again(project):
    hook = "alter table {{ this }} enable row level security, force row level security"
    shop = prepared(project, {"models/m.sql": f"{{{{ config(post_hook='{hook}') }}}} select 1 as n"})
    built(shop)
    shop.sql("alter table app.m no force row level security")
    built(shop)
    assert shop.sql("select relforcerowsecurity from pg_class where relname = 'm'") == ["t"]


def test_a_role_that_the_end_of_the_run_no_longer_grants_to_loses_the_table(project, analyst):
    macro = "{% macro share() %}grant select on app.m to {{ var('reader') }}{% endmacro %}"
    files = {"models/m.sql": "select 1 as n", "macros/share.sql": macro}
    shop = prepared(project, files, "on-run-end: '{{ share() }}'")
    built(shop, "--vars 'reader: public'")
    assert built(shop, "--vars '{reader: public, other: 1}'") == {}
    built(shop, f"--vars 'reader: {analyst}'")
    assert shop.sql("select has_table_privilege('public', 'app.m', 'select')") == ["f"]
