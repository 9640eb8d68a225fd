"""The cache is reused when nothing changed, and never when something did."""

import os
import subprocess
import sys

import pytest

from airflow_dbtlite.compiler.load import load_manifest
from airflow_dbtlite.errors import CompileError
from airflow_dbtlite.manifest.cache import intact_entry, write_entry
from airflow_dbtlite.manifest.target import TargetProfile
from airflow_dbtlite.templating.invocation import Invocation

TARGET = TargetProfile(type="postgres", name="dev", database="db", schema="app", late_fields=("user",))


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("DBTLITE_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache" / f"dbtlite-{os.geteuid()}"


@pytest.fixture
def shop(duckdb_project, cache):
    duckdb_project.write({"models/m.sql": "{{ config(alias='one') }} select 1"})
    return duckdb_project


def alias(project, target=TARGET, **options):
    return load_manifest(project.dir, target, **options).node("model.shop.m").alias


def stored(cache):
    (path,) = cache.glob("manifest-*")
    return path


def test_an_unchanged_project_is_not_compiled_again_and_nothing_is_written_into_it(shop, cache):
    before = sorted(shop.dir.rglob("*"))
    alias(shop)
    first = stored(cache).stat().st_ino
    assert alias(shop) == "one"
    assert stored(cache).stat().st_ino == first
    assert sorted(shop.dir.rglob("*")) == before


def test_an_edit_is_seen_even_with_the_same_size_and_time(shop):
    path = shop.dir / "models/m.sql"
    alias(shop)
    status = path.stat()
    path.write_text(path.read_text().replace("one", "two"))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert alias(shop) == "two"


OWN_ALIAS = "{% macro default__generate_alias_name(custom, node) %}two{% endmacro %}"


@pytest.mark.parametrize(
    "files",
    [
        {"macros/new/alias.sql": OWN_ALIAS},
        {"dbt_packages/org/dbt_project.yml": "name: org", "dbt_packages/org/macros/alias.sql": OWN_ALIAS},
    ],
    ids=["macro", "package"],
)
def test_a_new_file_is_seen(shop, files):
    shop.configure("dispatch: [{macro_namespace: dbt, search_order: [shop, org, dbt]}]")
    assert alias(shop) == "one"
    shop.write(files)
    assert alias(shop) == "two"


def test_a_removed_or_ignored_file_is_seen(shop):
    shop.write({"models/a.sql": "select 1", "models/b.sql": "select 1"})
    assert len(load_manifest(shop.dir, TARGET).nodes) == 3
    (shop.dir / "models/a.sql").unlink()
    assert len(load_manifest(shop.dir, TARGET).nodes) == 2
    shop.write({".dbtignore": "b.*\n"})
    assert list(load_manifest(shop.dir, TARGET).nodes) == ["model.shop.m"]


def test_environment_vars_target_and_flags_are_part_of_the_key(shop, monkeypatch):
    name = "env_var('SUFFIX', 'e') ~ var('x', 'v') ~ target.name ~ flags.FULL_REFRESH"
    shop.write({"models/m.sql": f"{{{{ config(alias={name}) }}}} select 1"})
    assert alias(shop) == "evdevFalse"
    monkeypatch.setenv("SUFFIX", "E")
    assert alias(shop) == "EvdevFalse"
    assert alias(shop, vars={"x": "V"}) == "EVdevFalse"
    assert alias(shop, TargetProfile(type="postgres", name="prod", database="d", schema="s")) == "EvprodFalse"
    assert alias(shop, invocation=Invocation(which="run", full_refresh=True)) == "EvdevTrue"


def test_a_config_that_holds_the_invocation_id_is_compiled_for_each_invocation(shop):
    shop.write({"models/m.sql": "{{ config(alias='m_' ~ invocation_id) }} select 1"})
    assert alias(shop, invocation=Invocation(which="run", id="first")) == "m_first"
    assert alias(shop, invocation=Invocation(which="run", id="second")) == "m_second"


@pytest.mark.parametrize("damage", ["empty", "cut", "one byte"])
def test_a_damaged_cache_is_compiled_again(shop, cache, damage):
    alias(shop)
    for path in {path.stat().st_ino: path for path in cache.iterdir()}.values():
        content = bytearray(path.read_bytes())
        content[len(content) // 2] ^= 1
        path.write_bytes({"empty": b"", "cut": path.read_bytes()[:-5000], "one byte": content}[damage])
    assert alias(shop) == "one"


def test_a_large_file_that_was_written_to_is_checked_again(cache):
    write_entry("large", bytes(2 << 20))
    with intact_entry("large").open("r+b") as file:
        file.write(b"x")
    assert intact_entry("large") is None


def test_a_cache_that_cannot_be_written_costs_only_time(shop, tmp_path, monkeypatch):
    (tmp_path / "file").write_text("")
    monkeypatch.setenv("DBTLITE_CACHE_DIR", str(tmp_path / "file"))
    assert alias(shop) == "one"


def test_a_cache_that_others_can_write_to_is_refused(shop, cache):
    alias(shop)
    assert cache.stat().st_mode & 0o777 == 0o700
    cache.chmod(0o777)
    with pytest.raises(CompileError, match="not private"):
        alias(shop)


def test_values_from_outside_the_files_are_not_stored(shop, cache, monkeypatch):
    monkeypatch.setenv("API_KEY", "from-the-environment")
    shop.write({"models/m.sql": "select '{{ env_var('API_KEY') }}', '{{ var('key') }}'"})
    load_manifest(shop.dir, TARGET, {"key": "from-the-vars"})
    assert b"from-the-" not in stored(cache).read_bytes()


def test_racing_processes_all_get_the_manifest(shop):
    racers = [shop.start(f"ls --quiet --target-path target{number}") for number in range(4)]
    assert [racer.communicate()[0].strip() for racer in racers] == ["shop.m"] * 4


def test_a_warm_load_imports_neither_the_compiler_nor_heavy_libraries(shop):
    program = f"""
import pathlib, sys
from airflow_dbtlite.compiler.load import load_manifest, TargetProfile
import airflow_dbtlite.execution.runner
load_manifest(pathlib.Path({str(shop.dir)!r}), {TARGET!r})
print(sorted({{"networkx", "agate", "airflow_dbtlite.compiler.project"}} & set(sys.modules)))
"""
    cold, warm = (subprocess.check_output([sys.executable, "-c", program], text=True) for _ in range(2))
    assert "compiler.project" in cold
    assert warm == "[]\n"


def test_a_connection_s_member_cannot_shape_a_name_unless_the_target_gives_it(shop):
    shop.write({"models/m.sql": "{{ config(alias='one') }} select '{{ target.user }}'"})
    assert alias(shop) == "one"
    shop.write({"models/m.sql": "{{ config(alias=target.user) }} select 1"})
    with pytest.raises(CompileError, match=r"models/m.sql:1: .*Target\(user=\.\.\.\)"):
        alias(shop)


@pytest.mark.parametrize(
    "reading",
    [
        "invocation_args_dict.copy().full_refresh",
        "dict(invocation_args_dict).full_refresh",
        "dict(**flags).FULL_REFRESH",
        "fromjson(tojson(invocation_args_dict)).full_refresh",
        "(invocation_args_dict | items | selectattr(0, 'eq', 'full_refresh') | first)[1]",
        "\"'full_refresh': True\" in invocation_args_dict | string",
    ],
)
def test_a_template_that_copies_the_flags_is_compiled_again_when_one_changes(shop, reading):
    shop.write({"models/m.sql": f"{{{{ config(alias='full' if {reading} else 'usual') }}}} select 1"})
    for is_full in (False, True, False):
        assert alias(shop, invocation=Invocation(which="build", full_refresh=is_full)) == (
            "full" if is_full else "usual"
        )


def test_a_write_that_fails_leaves_no_file(cache):
    write_entry("kept", b"")
    (cache / "folder").mkdir()
    write_entry("folder", b"cannot replace a folder")
    with pytest.raises(TypeError):
        write_entry("half", b"written", None)
    assert sorted(path.name for path in cache.iterdir()) == ["folder", "kept"]
