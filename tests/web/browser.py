"""Headless Chromium, with a record of every console error and every request."""

import contextlib
from collections import defaultdict

from playwright.sync_api import expect, sync_playwright

from tests.support import needs
from tests.support.waiting import wait_for

expect.set_options(timeout=60_000)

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
    && ![...document.querySelectorAll('[aria-busy=true]')].some((view) => view.checkVisibility())"""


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


def traces(page, view, plot=0):
    """Return what Plotly has drawn in a view, by the trace's name."""
    found = page.evaluate(
        "([view, plot]) => (document.querySelectorAll(`#${view} .plot`)[plot]?.data ?? [])"
        ".map(({name, x, y}) => ({name, x, y}))",
        [view, plot],
    )
    return {trace["name"]: trace for trace in found}


def open_ui(project, page, *arguments, place="", **options):
    """Start `hpt ui`, and open its link. `place` is the rest of the address, as in `study=s`."""
    ui = project.start("ui", "--listen", "127.0.0.1:0", *arguments, **options)
    ui.link = ui.wait_for_output(r"http://\S+")[0]
    page.goto(f"{ui.link}&{place}")
    return ui


def confirm(page, label):
    """Press a button and agree. Return what its dialog said."""
    page.get_by_role("button", name=label, exact=True).click()
    said = page.locator("dialog").inner_text()
    page.locator("dialog").get_by_role("button", name=label).click()
    return said


def numbers(page):
    """Return the numbers in the table of trials."""
    return [int(text) for text in page.locator("#trials td:first-child a").all_inner_texts()]


def _cells(page, view):
    page.locator(f"#{view} tbody tr").first.wait_for()
    return page.evaluate(
        "(view) => [...document.querySelectorAll(`#${view} tr`)]"
        ".map((row) => [...row.cells].map((cell) => cell.innerText.trim()))",
        view,
    )


def rows(page, view):
    """Return a table's rows, each by its columns' names."""
    names, *found = _cells(page, view)
    return [dict(zip(names, row, strict=True)) for row in found]


def side_by_side(page):
    """Return the cells of each row of things side by side, by the row's name."""
    return {name: cells for name, *cells in _cells(page, "side-by-side") if cells}


def drawn(page, view, expected):
    """Bring a view into sight, so that it is redrawn, and wait for the `expected` traces."""
    page.locator(f"#{view}").scroll_into_view_if_needed()
    wait_for(lambda: expected(defaultdict(lambda: {"x": [], "y": []}, traces(page, view))))
