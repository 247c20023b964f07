"""Headless Chromium, with a record of every console error and every request."""

import contextlib

from playwright.sync_api import sync_playwright

from tests.support import needs

LAPTOP = {"width": 1366, "height": 800}
_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-proxy-server",
    # Whatever the browser or a page asks for, no name is looked up.
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
DRAWN = """() => document.querySelector('#curves')?.checkVisibility()
    && ![...document.querySelectorAll('[aria-busy=true]')].some((view) => !view.hidden)"""


@contextlib.contextmanager
def chromium():
    program = needs.program("chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=_FLAGS)
        yield browser
        browser.close()


def new_page(browser, **options):
    """Return a page of a fresh profile, with lists of its `errors` and of the URLs `asked` for."""
    page = browser.new_page(viewport=LAPTOP, **options)
    page.set_default_timeout(60_000)
    errors, requests = page.errors, page.asked = [], []
    page.on("console", lambda said: said.type == "error" and errors.append(said.text))
    page.on("pageerror", lambda error: errors.append(error.stack or error.message))
    page.on("request", lambda request: requests.append(request.url))
    return page


def wait_until(page, function, argument=None):
    """Playwright's own wait_for_function needs eval, which the page's policy forbids."""
    for _ in range(1200):
        if page.evaluate(function, argument):
            return
        assert not page.errors, page.errors
        page.wait_for_timeout(50)
    raise AssertionError(f"Still not true: {function}")


def traces(page, view):
    """Return what Plotly has drawn in a view, by the trace's name."""
    found = page.evaluate(
        "(view) => (document.querySelector(`#${view} .plot`).data ?? [])"
        ".map(({name, x, y}) => ({name, x, y}))",
        view,
    )
    return {trace["name"]: trace for trace in found}
