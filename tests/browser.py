"""A real Chromium for the tests of the app and of report.html. `python -m tests.browser` installs one if need be."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit

import pytest

_INSTALL = "Install Chromium with your package manager, or run: python -m playwright install --with-deps chromium"


def find_chromium(playwright):
    """Return the system's Chromium or else Playwright's own, or None."""
    names = ("chromium", "google-chrome", playwright.chromium.executable_path)
    return next(filter(None, map(shutil.which, names)), None)


@pytest.fixture(scope="module")
def browser():
    """One browser a test module: Playwright holds this thread's event loop, which other tests need back."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        executable = find_chromium(playwright)
        if not executable:
            pytest.fail(f"There is no Chromium. {_INSTALL}")
        browser = playwright.chromium.launch(executable_path=executable, args=["--disable-background-networking"])
        yield browser
        browser.close()


@pytest.fixture
def new_page(browser):
    """Open a page in a browser of its own. Takes `new_context`'s options, such as `color_scheme` and `viewport`.

    The test fails if a page throws an error, or asks any other host for anything.
    """
    contexts, faults = [], []

    def is_foreign(url):
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and parts.hostname not in ("127.0.0.1", "localhost")

    def refuse(route):
        faults.append(f"The page asked another host for {route.request.url}")
        route.abort()

    def open_page(**options):
        context = browser.new_context(**{"viewport": {"width": 1280, "height": 900}} | options)
        contexts.append(context)
        context.route(is_foreign, refuse)
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(f"The page threw {error}"))
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not faults


@pytest.fixture
def page(new_page):
    return new_page()


def install():
    """Try Debian's package, which brings its libraries along, and then Playwright's download."""
    from playwright.sync_api import sync_playwright

    def present():
        with sync_playwright() as playwright:
            return find_chromium(playwright)

    if not present() and Path("/etc/debian_version").exists():
        apt = [*(["sudo", "--non-interactive"] if os.geteuid() and shutil.which("sudo") else []), "apt-get", "-qq"]
        subprocess.run([*apt, "update"], check=False)
        # Ubuntu has no such package, only a snap under another name, so this fails there.
        subprocess.run(
            [*apt, "install", "--no-install-recommends", "--no-remove", "^chromium$"],
            check=False,
            stdin=subprocess.DEVNULL,
        )
    if not present():
        subprocess.run([sys.executable, "-m", "playwright", "install", "chromium"], check=False)
    if not present():
        sys.exit(f"The browser tests need Chromium. {_INSTALL}")


if __name__ == "__main__":
    install()
