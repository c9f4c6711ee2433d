import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

PROGRAMS = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")  # The first is the quickest.


@pytest.fixture(scope="package")
def browser():
    executable = next(filter(None, map(shutil.which, PROGRAMS)), None)
    if not executable:
        pytest.skip("Chromium is not on PATH")
    expect.set_options(timeout=20_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=executable, args=["--disable-background-networking", "--disable-gpu"]
        )


@pytest.fixture(scope="package")
def contexts(browser):
    """One for each set of options. Every server has a port, and so a storage, of its own."""
    return {}


@pytest.fixture
def visit(browser, contexts, serve):
    """Opens an agent's page, or another tab of `page`. Afterwards, checks that no script failed or left the server."""
    pages, faults = [], []

    def open_page(agent=None, path="/?token=test-token", *, beside=None, **options):
        if repr(options) not in contexts:
            contexts[repr(options)] = browser.new_context(**{"locale": "en-US", **options})
        pages.append(page := contexts[repr(options)].new_page())
        page.served = beside.served if beside else serve(agent)
        page.set_default_timeout(20_000)
        own = re.compile(rf"{page.served.url}/(\?|#|$|static/|api/)|blob:|data:")
        page.on("request", lambda request: own.match(request.url) or faults.append(request.url))
        page.on("pageerror", faults.append)
        page.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
        page.goto(beside.url if beside else page.served.url + path)
        return page

    yield open_page
    for page in pages:
        page.close()
    for context in contexts.values():
        context.clear_cookies()
    assert not faults
