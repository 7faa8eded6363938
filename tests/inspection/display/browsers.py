"""Debian's Chromium, driven by Playwright."""

import re
import shutil
from contextlib import contextmanager, suppress

from playwright.sync_api import Error, expect, sync_playwright

from tests.inspection.display.stations import PASSWORD, PATIENCE_S

PANEL = {"width": 1920, "height": 1080}
TABLET = {"width": 1280, "height": 800}
_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-gpu"]


@contextmanager
def chromium():
    expect.set_options(timeout=1000 * PATIENCE_S)
    with sync_playwright() as playwright:
        path = shutil.which("chromium")
        assert path, "the display's tests need Debian's chromium package; ./run test installs it"
        browser = playwright.chromium.launch(executable_path=path, args=_QUIET)
        try:
            yield browser
        finally:
            browser.close()


@contextmanager
def tab(browser, url, user=None, viewport=TABLET):
    """A page that fails the test on a script error, a breach of the content policy or a request to anywhere else."""
    problems = []
    with browser.new_context(base_url=url, viewport=viewport, ignore_https_errors=True) as context:
        context.set_default_timeout(1000 * PATIENCE_S)
        if user:
            assert context.request.post("/sign-in", form={"name": user, "password": PASSWORD}).ok
        page = context.new_page()
        page.on("pageerror", problems.append)
        page.on("console", lambda line: "Content Security Policy" in line.text and problems.append(line.text))
        page.on("request", lambda request: request.url.startswith((url, "data:")) or problems.append(request.url))
        try:
            yield page
        finally:
            _leave(page)
    assert problems == []


def _leave(page):
    """Closing a page that is in the middle of a reload hangs Chromium. The reload may cut an attempt short."""
    for _ in range(10):
        with suppress(Error):
            page.goto("about:blank")
            return
        page.wait_for_timeout(300)


def press(page, name, confirm=False):
    page.get_by_role("button", name=name, exact=True).click()
    if confirm:
        page.get_by_role("button", name="Yes").click()


def expect_picture(locator):
    expect(locator).not_to_have_js_property("naturalWidth", 0)


def expect_painted(canvas):
    expect(canvas).to_have_attribute("height", re.compile("[1-9]"))
    assert canvas.evaluate("(canvas) => canvas.getContext('2d').getImageData(0, 0, 1, 1).data[3]") == 255
