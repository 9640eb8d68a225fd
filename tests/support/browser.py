"""Debian's Chromium, or any on the PATH, kept from the network."""

import shutil
from contextlib import contextmanager

import pytest

QUIET = ["--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    if not (program := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("Chromium is not installed, so the tests in a browser were left out.")
    with sync_playwright() as driver, driver.chromium.launch(executable_path=program, args=QUIET) as browser:
        yield browser
