"""`dbtlite deps` and `dbtlite clean`, against local repositories and a hub on loopback."""

import base64
import gzip
import json
import os
import shutil

import pytest
import yaml

from airflow_dbtlite.project.deps import download, git
from tests.support.hub import Repository, archive, package, serving

TOKEN = "s3cret-t0ken"
SECRET = "{{ env_var('DBT_ENV_SECRET_TOKEN') }}"


@pytest.fixture(autouse=True)
def hub(monkeypatch):
    with serving() as hub:
        monkeypatch.setenv("DBT_PACKAGE_HUB_URL", f"{hub.url}/")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("DBT_ENV_SECRET_TOKEN", TOKEN)
        monkeypatch.setattr(download, "PAUSES", (0, 0, 0))
        for version in ("1.2.0", "1.9.0", "1.10.0", "1.11.0-b1", "2.0.0-rc.1", "2.0.0"):
            hub.publish("acme/utils", version)
        hub.publish("acme/utils", "3.0.0", dbt=[">=2.0.0"])
        hub.publish(
            "acme/sales", "0.1.0", needs=[{"package": "acme/utils", "version": [">=1.0.0", "<1.10.0"]}]
        )
        yield hub


@pytest.fixture
def shop(duckdb_project):
    return duckdb_project


@pytest.fixture
def repository(tmp_path):
    return Repository(tmp_path / "repository")


def want(project, *packages):
    project.write({"packages.yml": json.dumps({"packages": packages})})


def installed(project, folder="dbt_packages"):
    files = (project.dir / folder).glob("*/macros/version.sql")
    return {file.parents[1].name: file.read_text().split("%}")[1].split("{%")[0] for file in files}


def lock(project):
    return (project.dir / "package-lock.yml").read_text()


@pytest.mark.parametrize(
    ("request_", "chosen"),
    [
        ({"version": "1.2.0"}, "1.2.0"),
        ({"version": "=1.9.0"}, "1.9.0"),
        ({"version": [">=1.0.0", "<2.0.0"]}, "1.10.0"),
        ({"version": [">1.2.0", "<=1.9.0"]}, "1.9.0"),
        ({"version": [">=1.0.0", "<2.0.0"], "install_prerelease": True}, "1.11.0-b1"),
        ({"version": "2.0.0-rc.1"}, "2.0.0-rc.1"),
        ({"version": ">=1.0.0"}, "2.0.0"),
    ],
)
def test_the_newest_release_that_fits_is_installed(shop, request_, chosen):
    want(shop, {"package": "acme/utils", **request_})
    (shop.dir / "profiles.yml").unlink()
    shop.run("deps")
    assert installed(shop) == {"utils": chosen}


def test_a_release_for_another_dbt_needs_a_flag(shop):
    want(shop, {"package": "acme/utils", "version": "3.0.0"})
    assert "--no-version-check" in shop.run("deps", fails=True)
    shop.run("deps --no-version-check")
    assert installed(shop) == {"utils": "3.0.0"}


def test_a_package_narrows_the_range_and_a_conflict_names_both_sides(shop):
    sales = {"package": "acme/sales", "version": "0.1.0"}
    want(shop, {"package": "acme/utils", "version": ">=1.0.0"}, sales)
    shop.run("deps")
    assert installed(shop) == {"sales": "0.1.0", "utils": "1.9.0"}

    want(shop, {"package": "acme/utils", "version": "2.0.0"}, sales)
    output = shop.run("deps", fails=True)
    assert "packages.yml:1 asks for 2.0.0; acme/sales 0.1.0 asks for ['>=1.0.0', '<1.10.0']" in output


def test_a_renamed_package_installs_with_a_warning(shop, hub):
    hub.publish("old/utils", "0.7.0", redirectnamespace="acme")
    want(shop, {"package": "old/utils", "version": "0.7.0"})
    assert "now called acme/utils" in shop.run("deps")
    assert installed(shop) == {"utils": "0.7.0"}


def test_the_lock_holds_until_an_upgrade_or_a_new_list(shop, hub, repository):
    repository.commit(package("tools", "first"))
    want(shop, {"package": "acme/utils", "version": ">=2.0.0"}, {"git": str(repository.dir)})
    assert "not pinned" in shop.run("deps --lock")
    assert not (shop.dir / "dbt_packages").exists()

    hub.publish("acme/utils", "2.1.0")
    repository.commit(package("tools", "second"))
    shop.run("deps")
    assert installed(shop) == {"utils": "2.0.0", "tools": "first"}
    shop.run("deps --upgrade")
    assert installed(shop) == {"utils": "2.1.0", "tools": "second"}

    want(shop, {"git": str(repository.dir), "warn-unpinned": False})
    assert "not pinned" not in shop.run("deps")
    assert installed(shop) == {"tools": "second"}


def test_a_revision_is_a_tag_a_branch_or_a_commit(shop, repository):
    first = repository.commit(package("tools", "first", "dbt/"), tag="v1")
    repository.commit(package("tools", "second", "dbt/"))
    for revision, version in {"v1": "first", "main": "second", first: "first", first[:9]: "first"}.items():
        want(shop, {"git": str(repository.dir), "revision": revision, "subdirectory": "dbt"})
        shop.run("deps")
        assert installed(shop) == {"tools": version}


def test_dbt_and_dbtlite_write_the_same_lock_and_follow_each_others(shop, hub, repository, dbt):
    repository.commit(package("tools") | package("nested", folder="sub/"), tag="v1")
    hub.pages[f"/{TOKEN}.tgz"] = archive(package("its_own_name", folder="packed-1/"))
    shop.write(package("domain", folder="vendor/domain/") | package("org", folder="vendor/org/"))
    shop.write({"vendor/domain/packages.yml": "packages: [{local: vendor/org}]"})
    want(
        shop,
        {"local": "vendor/domain/"},
        {"package": "acme/sales", "version": [">=0.1.0", "<0.2.0"], "install_prerelease": True},
        {"git": "{{ var('url') }}", "revision": "v1"},
        {"git": str(repository.dir), "subdirectory": "sub", "warn-unpinned": False},
        {"tarball": f"{hub.url}/{SECRET}.tgz", "name": "packed"},
    )
    command = f"deps --vars 'url: {repository.dir}'"
    process = shop.start(command, dbt[:1])
    output = process.communicate()[0]
    assert process.returncode == 0, output
    theirs, their_packages = lock(shop), installed(shop)
    assert len(their_packages) == 7

    (shop.dir / "package-lock.yml").unlink()
    shop.run(command)
    assert lock(shop) == theirs
    hub.publish("acme/sales", "0.1.1")
    shutil.rmtree(shop.dir / "dbt_packages")
    shop.run(command)
    assert installed(shop) == their_packages
    assert "dbtlite deps" not in shop.run(f"parse --vars 'url: {repository.dir}'")


def test_a_token_is_sent_but_never_shown_or_kept(shop, hub, repository):
    hub.pages["/private.tgz"] = archive(package("packed", folder="top/"))
    private = hub.url.replace("//", f"//me:{SECRET}@")
    copy = shutil.copytree(repository.dir, repository.dir.with_name(TOKEN))
    repository.dir = copy
    repository.commit(package("tools"), tag="v1")
    want(
        shop,
        {"tarball": f"{private}/private.tgz", "name": "packed"},
        {"git": f"{copy.parent}/{SECRET}", "revision": "v1"},
    )
    output = shop.run("deps")
    assert ("/private.tgz", "Basic " + base64.b64encode(f"me:{TOKEN}".encode()).decode()) in hub.requests
    assert installed(shop).keys() == {"packed", "tools"}
    assert not [
        path for path in shop.dir.rglob("*") if path.is_file() and TOKEN.encode() in path.read_bytes()
    ]

    hub.failures["/private.git/info/refs?service=git-upload-pack"] = [401] * 9
    for url in (private, hub.url.replace("//", "//literal-t0ken@"), hub.url):
        want(shop, {"git": f"{url}/private.git"})
        output += shop.run("deps", fails=True)
    assert "terminal prompts disabled" in output
    assert "t0ken" not in output


def test_local_packages_are_links_and_may_lead_back(shop):
    shop.write(package("parent", folder="../") | package("sibling", folder="../sibling/"))
    shop.write({"../packages.yml": "packages: [{local: sibling}]"})
    shop.write({"../sibling/packages.yml": "packages: [{local: ..}]"})
    shop.write(
        {"dependencies.yml": "packages: [{local: ../}]", "models/m.sql": "select '{{ sibling.version() }}'"}
    )
    shop.run("deps")
    shop.run("deps")
    assert (shop.dir / "dbt_packages/parent").resolve() == shop.dir.parent
    shop.run("run")
    assert shop.sql("select * from app.m") == ["1.0.0"]


def test_a_local_package_that_outgrows_the_lock_says_so(shop):
    shop.write(package("domain", folder="domain/"))
    want(shop, {"local": "domain"})
    shop.run("deps")
    shop.write({"domain/packages.yml": "packages: [{package: acme/utils, version: 1.2.0}]"})
    assert "acme/utils is not in package-lock.yml. Run `dbtlite deps --upgrade`" in shop.run("deps")


def test_a_failed_install_changes_nothing_and_retries_are_bounded(shop, hub):
    hub.failures["/acme/utils/tar.gz/1.2.0"] = [503, 429]
    want(shop, {"package": "acme/utils", "version": "1.2.0"})
    shop.run("deps")
    before = lock(shop)

    hub.failures["/acme/utils/tar.gz/1.9.0"] = failures = [503] * 10
    want(shop, {"package": "acme/sales", "version": "0.1.0"})
    assert "503" in shop.run("deps", fails=True)
    assert len(failures) == 6
    assert (installed(shop), lock(shop)) == ({"utils": "1.2.0"}, before)

    failures.clear()
    (shop.dir / "package-lock.yml").unlink()
    (shop.dir / "package-lock.yml").mkdir()
    shop.run("deps --upgrade", fails=True)
    assert installed(shop) == {"utils": "1.2.0"}


def test_a_reply_that_is_cut_short_or_of_another_shape_is_asked_for_again(shop, hub):
    listing, tarball = "/api/v1/acme/utils.json", "/acme/utils/tar.gz/1.2.0"
    hub.failures["/api/v1/index.json"] = [b"null", b"", b'["\xff"]']
    hub.failures[listing] = [b"{}", b"<html>Busy</html>", hub.pages[listing][:50]]
    hub.failures[tarball] = [b"", hub.pages[tarball][:100]]
    want(shop, {"package": "acme/utils", "version": "1.2.0"})
    shop.run("deps")
    assert installed(shop) == {"utils": "1.2.0"}

    hub.pages[listing] = b"null"
    assert "utils.json is not a package hub's answer" in shop.run("deps", fails=True)


@pytest.mark.parametrize("damage", ["cut between files", "wrong checksum"])
def test_an_archive_that_only_looks_whole_is_refused(shop, hub, damage):
    whole = archive(package("packed", folder="top/"))
    hub.pages["/p.tgz"] = {
        "cut between files": gzip.decompress(whole)[:1024],
        "wrong checksum": whole[:-8] + bytes(4) + whole[-4:],
    }[damage]
    want(shop, {"tarball": f"{hub.url}/p.tgz", "name": "packed"})
    assert "p.tgz is not a complete tar archive" in shop.run("deps", fails=True)


@pytest.mark.parametrize("place", ["url", "netrc"])
def test_credentials_follow_a_redirect_only_on_their_own_server(shop, hub, tmp_path, monkeypatch, place):
    (tmp_path / "netrc").write_text(
        f"machine 127.0.0.1 login me password {TOKEN}" if place == "netrc" else ""
    )
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    url = hub.url.replace("//", f"//me:{SECRET}@") if place == "url" else hub.url
    with serving() as store:
        hub.moved = {"/my%20latest.tgz": "/1.tgz", "/1.tgz": f"{store.url}/blob"}
        store.pages["/blob"] = archive(package("packed", folder="top/"))
        want(shop, {"tarball": f"{url}/my latest.tgz", "name": "packed"})
        shop.run("deps")
    basic = "Basic " + base64.b64encode(f"me:{TOKEN}".encode()).decode()
    assert hub.requests == [("/my%20latest.tgz", basic), ("/1.tgz", basic)]
    assert store.requests == [("/blob", basic if place == "netrc" else None)]  # .netrc names a whole host


def test_a_server_that_fails_is_named_without_the_token_in_its_address(shop, hub):
    # The server speaks no TLS, so the handshake fails.
    want(shop, {"tarball": f"{hub.url.replace('http', 'https')}/p.tgz?key={{{{ var('key') }}}}", "name": "p"})
    output = shop.run("deps --vars 'key: plain-word'", fails=True)
    assert "[SSL" in output
    assert "plain-" not in output


def test_git_that_hangs_is_stopped_with_its_helpers(shop, tmp_path, monkeypatch):
    # In place of ssh, a helper that holds this pipe open for as long as it lives.
    os.mkfifo(pipe := tmp_path / "pipe")
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    monkeypatch.setenv("GIT_SSH_COMMAND", f"exec 3>{pipe}; sleep 30; echo outlived >&3; true")
    monkeypatch.setenv("GIT_SSH_VARIANT", "simple")
    monkeypatch.setattr(git, "TIMEOUT_SECONDS", 1)
    want(shop, {"git": "ssh://127.0.0.1/tools.git"})
    assert "Git did not finish in 1 seconds" in shop.run("deps", fails=True)
    os.set_blocking(reader, True)
    with os.fdopen(reader) as stream:
        assert stream.read() == ""


@pytest.mark.parametrize("way", ["dots", "absolute", "link", "name"])
def test_an_archive_cannot_write_outside_its_folder(shop, hub, tmp_path, way):
    outside = tmp_path / "outside"
    outside.mkdir()
    files, links = {
        "dots": ({f"top/{'../' * 20}{outside}/file": "x"}, {}),
        "absolute": ({f"{outside}/file": "x"}, {}),
        "link": ({"top/link/file": "x"}, {"top/link": str(outside)}),
        "name": ({"top/dbt_project.yml": "name: ../../outside/file"}, {}),
    }[way]
    hub.pages["/bad.tgz"] = archive(package("bad", folder="top/") | files, links)
    want(shop, {"tarball": f"{hub.url}/bad.tgz", "name": "bad"})
    assert "bad.tgz" in shop.run("deps", fails=True)
    assert not list(outside.iterdir())


def test_only_links_that_stay_inside_an_archive_are_kept(shop, hub, tmp_path):
    links = {"top/in": "macros", "top/out": str(tmp_path)}
    hub.pages["/p.tgz"] = archive(package("packed", folder="top/"), links)
    want(shop, {"tarball": f"{hub.url}/p.tgz", "name": "packed"})
    assert "top/out" in shop.run("deps")
    assert {path.name for path in (shop.dir / "dbt_packages/packed").iterdir()} == {
        "dbt_project.yml",
        "macros",
        "in",
    }


@pytest.mark.parametrize(
    ("item", "says"),
    [
        ({"git": "--version"}, "not the address of a git repository"),
        ({"git": "../repository", "revision": "--all"}, "not a tag, a branch or a commit"),
        ({"git": "../repository", "revision": "v9"}, "revision 'v9'"),
        ({"git": "../repository", "subdirectory": "../.."}, "outside the repository"),
        ({"git": "../repository", "revison": "v1"}, "Did you mean 'revision'?"),
        ({"package": "acme/util", "version": "1.2.0"}, "Did you mean 'acme/utils'?"),
        ({"package": "acme/utils", "version": 1.2}, "three numbers"),
        ({"package": "acme/utils"}, "needs a `version`"),
        ({"tarball": "packed.tgz", "name": "packed"}, "http or https"),
        ({"tarball": "packed.tgz", "name": "../packed"}, "cannot be that of a package's folder"),
        ({"private": "acme/utils"}, "`private` packages"),
        ({"local": "nowhere"}, "no dbt_project.yml in nowhere"),
        ({"local": "."}, "the project itself"),
    ],
)
def test_a_bad_item_is_named(shop, repository, item, says):
    repository.commit(package("tools"))
    want(shop, item)
    output = shop.run("deps", fails=True)
    assert "packages.yml:1: " in output
    assert says in output


def test_what_is_not_supported_is_refused_by_name(shop):
    assert "--add-package is not supported" in shop.run("deps --add-package acme/utils@1.2.0", fails=True)


@pytest.mark.parametrize("path", [".", "..", "models", "models/packages", "vendor"])
def test_an_install_path_cannot_hold_the_users_own_files(shop, path):
    shop.write(package("org", folder="vendor/org/"))
    shop.configure(f"packages-install-path: {path}")
    want(shop, {"local": "vendor/org"})
    assert "install" in shop.run("deps", fails=True)
    assert installed(shop, "vendor") == {"org": "1.0.0"}


def test_a_shared_install_path_keeps_what_others_put_there(shop):
    shop.write(package("other", folder="../shared/other/") | {"../shared/notes.txt": "mine"})
    shop.configure("packages-install-path: ../shared")
    want(shop, {"package": "acme/sales", "version": "0.1.0"})
    shop.run("deps")
    want(shop, {"package": "acme/utils", "version": "1.2.0"})
    assert "left alone" in shop.run("deps")
    assert installed(shop, "../shared") == {"other": "1.0.0", "utils": "1.2.0"}
    assert (shop.dir / "../shared/notes.txt").exists()


def test_parsing_names_a_missing_package_and_installs_nothing(shop, hub):
    shop.write(package("org", folder="org/") | package("domain", folder="domain/"))
    shop.write({"domain/packages.yml": "packages: [{local: org}]"})
    want(shop, {"local": "domain"}, {"package": "acme/utils", "version": "1.2.0"})
    assert "Missing: domain, acme/utils. Run `dbtlite deps`" in shop.run("parse", fails=True)
    assert not hub.requests

    shop.run("deps")
    assert len(yaml.safe_load(lock(shop))["packages"]) == 3
    assert "deps" not in shop.run("parse")
    (shop.dir / "dbt_packages/org").unlink()
    assert "domain/packages.yml:1: org is not in dbt_packages/. Run `dbtlite deps`" in shop.run("parse")
    shutil.rmtree(shop.dir / "dbt_packages/utils")
    assert "Missing: acme/utils, org." in shop.run("parse", fails=True)


def test_clean_removes_its_targets_but_not_what_they_link_to(shop):
    shop.write(package("org", folder="org/") | {"target/run_results.json": "{}"})
    want(shop, {"local": "org"})
    shop.run("deps")
    shop.run("clean")
    assert not (shop.dir / "target").exists()
    assert installed(shop) == {"org": "1.0.0"}

    shop.configure("clean-targets: [target, dbt_packages]")
    shop.run("clean")
    assert not (shop.dir / "dbt_packages").exists()
    assert (shop.dir / "org/dbt_project.yml").exists()


@pytest.mark.parametrize("path", ["../outside", "link/kept", ".", "models"])
def test_clean_refuses_to_leave_the_project_or_remove_its_code(shop, path):
    files = {"../outside/kept": "x", "models/m.sql": "select 1", "target/old": "x"}
    shop.write(files)
    (shop.dir / "link").symlink_to("../outside")
    shop.configure(f"clean-targets: [target, {path}]")
    assert "Nothing was removed" in shop.run("clean", fails=True)
    assert all((shop.dir / name).exists() for name in files)
